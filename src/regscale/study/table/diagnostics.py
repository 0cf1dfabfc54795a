"""Signs of a leak, or of a row of totals, which only the user can confirm."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.values import read_values
from regscale.readers.cells import Cells

_FEWEST_ROWS = 20  # below this, chance alone gives these patterns
_NEARLY_ALL = 0.98
_RANKED_ROWS = 5000  # enough to tell a correlation of 0.99 from one of 0.98


@dataclass
class Totals:
    """Notices a last row that is the sum of the others."""

    earlier: float = 0.0
    largest: float = 0.0
    last: float = 0.0

    def add(self, y: Floats) -> None:
        """Take note of some targets."""
        if len(y):
            rest = y[:-1]
            self.update(Totals(rest.sum(), np.abs(rest).max(initial=0), y[-1]))

    def update(self, later: "Totals") -> None:
        """Add what was noted of later rows."""
        self.earlier += self.last + later.earlier
        self.largest = max(self.largest, abs(self.last), later.largest)
        self.last = later.last

    def found(self) -> bool:
        """Whether the last target stands out, and is the sum to within rounding."""
        return abs(self.last) > self.largest and math.isclose(self.last, self.earlier, rel_tol=1e-3)


def leaks(columns: Sequence[Column], sample: Mapping[str, Cells], y: Floats) -> dict[str, float]:
    """Return the columns that alone explain nearly all of ``y``, with the share of its variance."""
    if len(y) < _FEWEST_ROWS:
        return {}
    y = y / (np.abs(y).max() or 1)
    some = slice(None, None, 1 + len(y) // _RANKED_ROWS)
    shares = {}
    for column in columns:
        if column.kind == "category":
            shares[column.name] = _explained_by_levels(sample[column.name].distinct.codes + 1, y)
            continue
        x = read_values(column, sample[column.name], Tally())
        known = ~np.isnan(x)
        if 2 * np.count_nonzero(known) >= len(x):
            by_ranks = _explained_by_ranks(x[some][known[some]], y[some][known[some]])
            shares[column.name] = max(_explained(x[known], y[known]), by_ranks)
    return {name: share for name, share in shares.items() if share > _NEARLY_ALL}


def _explained_by_ranks(x: Floats, y: Floats) -> float:
    """Return the squared rank correlation, or zero where a glance shows it far below one."""
    half = len(x) // 2
    pairs = np.sign(x[:half] - x[half : 2 * half]) * np.sign(y[:half] - y[half : 2 * half])
    if min(np.count_nonzero(pairs > 0), np.count_nonzero(pairs < 0)) > half / 3:
        return 0.0
    return _explained(_ranks(x), _ranks(y))


def _ranks(values: Floats) -> Floats:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[codes])


def _explained_by_levels(codes: Indices, y: Floats) -> float:
    """Return the adjusted R² of the levels' means: a level of one row explains nothing."""
    counts = np.bincount(codes)
    spare_rows = len(y) - np.count_nonzero(counts)
    if spare_rows < _FEWEST_ROWS / 2 or y.min() == y.max():
        return 0.0
    residuals = y - (np.bincount(codes, y) / np.maximum(counts, 1))[codes]
    return float(1 - residuals @ residuals / spare_rows / y.var(ddof=1))


def _explained(x: Floats, y: Floats) -> float:
    """Return the squared correlation, or zero if there is none to speak of."""
    if len(x) < 2:
        return 0.0
    x, y = x - x.sum() / len(x), y - y.sum() / len(y)
    scale = float(x @ x) * float(y @ y)
    return min(float(x @ y) ** 2 / scale, 1.0) if scale else 0.0
