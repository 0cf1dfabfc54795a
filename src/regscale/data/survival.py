"""Survival times, as columns of a target, and who is at risk when."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.data.validation import finite_array, number_labels

_SHAPES = "columns of (time, event) or (start, stop, event), or a structured (event, time)"


def check_survival(y: Any, strata: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return each row's time, and `Dataset.follow_up`."""
    if fields := getattr(getattr(y, "dtype", None), "names", None):  # as scikit-survival has it
        events_last = sorted(fields, key=lambda name: y.dtype[name].kind == "b")
        y = np.column_stack([y[name] for name in events_last])
    if np.ndim(y) != 2 or np.shape(y)[1] not in (2, 3):
        raise ValueError(f"for family='cox', y must have {_SHAPES}; got shape {np.shape(y)}")
    *times, events = finite_array(np.asarray(y, dtype=np.float64), "y").T
    if (negative := (np.array(times) < 0).any(axis=0)).any():
        raise ValueError(f"y has a negative time, at row {negative.argmax()}")
    if (odd := (events != 0) & (events != 1)).any():
        raise ValueError(
            f"y has an event of {events[odd][0]:g}, at row {odd.argmax()}; an event is yes or no "
            "(1 or 0), and is the last column"
        )
    starts = times[0] if len(times) == 2 else np.full(len(events), -np.inf)
    if (empty := starts >= times[-1]).any():
        raise ValueError(f"y has a start that is not before its stop, at row {empty.argmax()}")
    if strata is not None and np.shape(strata) != events.shape:
        raise ValueError(f"strata must have one label for each row, got shape {np.shape(strata)}")
    labels = np.zeros(len(events)) if strata is None else number_labels(strata, "strata")
    return times[-1].copy(), np.array([starts, events, labels], dtype=np.float64)


class RiskSets(NamedTuple):
    """Row i is at risk at the event times from ``first[i]`` to ``last[i] - 1``."""

    events: Floats
    first: Indices
    last: Indices
    times: Floats  # rising within each stratum
    strata: Floats  # of each time

    @property
    def opens(self) -> Mask:
        """Whether each time is the first of its stratum."""
        return np.asarray(np.diff(self.strata, prepend=np.nan) != 0)

    @classmethod
    def of(cls, data: Dataset) -> "RiskSets":
        """Sort the times. An event without weight counts as none."""
        assert data.follow_up is not None
        starts, events, strata = data.follow_up
        events = events * (data.shares() > 0)
        labels, codes = np.unique(strata, return_inverse=True)
        times = np.unique(data.y[events > 0])
        # One whole number orders the rows by stratum, and then by the times that have passed.
        base = codes.astype(np.int64) * (len(times) + 1)
        begun, ended = (base + np.searchsorted(times, each, "right") for each in (starts, data.y))
        keys = np.unique(ended[events > 0])
        first, last = (np.searchsorted(keys, each, "right") for each in (begun, ended))
        stratum, passed = np.divmod(keys, len(times) + 1)
        return cls(events, first, last, times[passed - 1], labels[stratum])
