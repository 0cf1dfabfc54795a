"""Choosing how to hold out the rows of a table that came with no instructions."""

from collections.abc import Sequence

import numpy as np

from regscale.data.types import Floats
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.matrix import encode
from regscale.readers.batch import Batch
from regscale.readers.cells import cells_of
from regscale.study.dependence.copies import counts_outcomes, has_copies
from regscale.study.dependence.series import find_clocks, find_series
from regscale.study.dependence.split import DefaultSplit
from regscale.study.outcome import Outcome

_FEWEST_GROUPS = 5  # one for each fold


def split_rows(
    predictors: Sequence[Column],
    columns: Sequence[Column],
    sample: Batch,
    outcome: Outcome,
    y: Floats,
    exposure: Floats | None,
    is_weighted: bool,
) -> DefaultSplit | None:
    """Look for counted rows, shared errors in time, and copies. ``columns`` has the unused too."""
    cells = cells_of(sample)
    rows = encode(predictors, cells, len(sample), Tally())
    is_varied = len(np.unique(rows.hashes())) >= _FEWEST_GROUPS
    if is_weighted and is_varied and counts_outcomes(rows, y):
        return DefaultSplit("counts")
    copied = is_varied and has_copies(rows, y)
    if clocks := find_clocks(columns, cells):
        # A copy is its own nearest neighbour, which says nothing of time.
        own = np.sort(np.unique(rows.hashes(), return_index=True)[1]) if copied else None
        own = np.arange(len(y)) if own is None else own
        linear = _on_linear_scale(outcome, y, exposure)[own]
        if clock := find_series(clocks, columns, sample.take(own), rows[own], linear):
            return DefaultSplit("time", clock)
    return DefaultSplit("copies") if copied else None


def _on_linear_scale(outcome: Outcome, y: Floats, exposure: Floats | None) -> Floats:
    """Return a number whose least-squares fit leaves about the errors of the model itself."""
    if outcome.classes:
        return np.asarray(y == np.bincount(y.astype(np.intp)).argmax(), dtype=np.float64)
    if outcome.log_target or not outcome.is_exponential:
        return y
    return np.asarray(
        np.log((y + y[y > 0].min(initial=1) / 2) / (1 if exposure is None else exposure))
    )
