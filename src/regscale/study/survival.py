"""A table's events and strata, and the baseline hazards that turn a hazard ratio into a chance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.encoding.doubts import UNSEEN, Doubt, Tally
from regscale.encoding.levels import loose_key
from regscale.losses.cox import CoxLoss, survival
from regscale.readers.cells import Cells

_EVENTS = dict.fromkeys(("1", "yes", "y", "true", "t"), 1.0)
_EVENTS |= dict.fromkeys(("0", "no", "n", "false", "f"), 0.0)


class Baseline(NamedTuple):
    """A stratum's event times, and by each the log cumulative hazard of a row whose eta is zero."""

    stratum: str
    times: tuple[float, ...]
    log_hazards: tuple[float, ...]


def read_events(cells: Cells) -> Floats:
    """Return 1 for an event, 0 for a censored row and NaN for a gap. Refuse anything else."""
    texts = cells.distinct.without_missing()
    keys = [loose_key(text) for text in texts.texts]
    if (odd := texts.rows([key not in _EVENTS for key in keys])).any():
        raise ValueError(
            f"{cells.locate(int(odd.argmax()))} is not yes or no; write an event as 1, yes or "
            "true, and a censored row as 0, no or false"
        )
    return np.array([*map(_EVENTS.__getitem__, keys), np.nan])[texts.codes]


def read_strata(cells: Cells) -> NDArray[np.object_]:
    """Return each row's label, which for a gap is empty."""
    texts = cells.distinct.without_missing()
    return np.array([*map(loose_key, texts.texts), ""], dtype=np.object_)[texts.codes]


def learn_baselines(rows: Dataset, eta: Floats, strata: Any) -> tuple[Baseline, ...]:
    """Estimate the baseline of each stratum that has an event."""
    labels = [""] if strata is None else np.unique(strata)
    return tuple(
        Baseline(labels[int(code)], tuple(times.tolist()), tuple(logs.tolist()))
        for code, (times, logs) in CoxLoss().baselines(rows, eta).items()
    )


def survival_chances(
    baselines: Sequence[Baseline], eta: Floats, strata: Cells | None, at: Floats, tally: Tally
) -> Floats:
    """Return each row's chance of outlasting each time. A row of an unknown stratum has NaN."""
    if strata is None:
        return survival(*baselines[0][1:], eta, at)
    labels, codes = np.unique(read_strata(strata), return_inverse=True)
    known, chances = (
        {each.stratum: each for each in baselines},
        np.full((len(eta), len(at)), np.nan),
    )
    members = np.split(np.argsort(codes), np.bincount(codes).cumsum())
    for label, rows in zip(labels, members, strict=False):
        if label in known:
            chances[rows] = survival(*known[label][1:], eta[rows], at)
    doubt = Doubt(UNSEEN, "is no stratum that had an event in training", "it has no prediction")
    tally.add(doubt, strata, np.isnan(chances[:, 0]))
    return chances
