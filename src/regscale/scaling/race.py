"""Which of several models will be the best at another size."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.source import SCENARIOS, Source
from regscale.scaling.learning_curve import interval
from regscale.selection.comparison import Trial

_LEVEL, _STEPS = 0.9, 25


class Prospect(NamedTuple):
    """One model at the size asked for."""

    risk_at_n: float
    interval_at_n: tuple[float, float]
    probability: float  # of having the least risk
    crosses_at: int | None  # the winner's curve, between today's size and that one


def race(models: Mapping[str, tuple[Trial, Source]], n: float) -> dict[str, Prospect]:
    """Carry risks that were measured on the same folds along their curves. The winner is first."""
    rng = np.random.default_rng(0)
    trials, sources = zip(*models.values(), strict=True)
    folds = np.array([trial.fold_risk for trial in trials]) + TINY
    # Every model gets the same luck of the folds, so that what they share cancels.
    luck = rng.normal(size=(folds.shape[1], SCENARIOS)) / max(folds.shape[1] - 1, 1)
    errors = (folds / folds.mean(axis=1, keepdims=True) - 1) @ luck
    today = folds.mean(axis=1) * [
        (s.risk_today + TINY) / (s.measured[1, -1] + TINY) for s in sources
    ]
    changes = np.array([source.changes(n) for source in sources])
    for own, source in zip(changes, sources, strict=True):
        if source.method == "sweep":  # simulations of one table share their errors; these do not
            rng.shuffle(own[1:])
    risks = today[:, None] * np.exp(changes + np.insert(errors, 0, 0, axis=1))
    wins = np.bincount(risks[:, 1:].argmin(axis=0), minlength=len(risks)) / SCENARIOS

    sizes = np.geomspace(sources[0].n_today, min(n, 1e15), _STEPS)
    paths = np.log(today)[:, None] + [[s.changes(size)[0] for size in sizes] for s in sources]
    order, names = np.argsort(risks[:, 0], kind="stable"), list(models)
    return {
        names[k]: Prospect(
            float(risks[k, 0]),
            tuple(interval(risks[k, 1:], risks[k, 0], _LEVEL).tolist()),
            float(wins[k]),
            _crossing(sizes, paths[k] - paths[order[0]]),
        )
        for k in order
    }


def _crossing(sizes: Floats, gaps: Floats) -> int | None:
    """Return the last size at which a gap that ends above zero changes its sign."""
    if not len(ahead := np.flatnonzero(gaps[:-1] < 0)):
        return None
    pair = slice(ahead[-1], ahead[-1] + 2)
    return round(float(np.exp(np.interp(0, gaps[pair], np.log(sizes[pair])))))
