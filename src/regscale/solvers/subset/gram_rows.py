"""The Gram matrix of the columns scaled to unit norm: whole, or a few rows at a time."""

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.limits import require_room
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.solvers.designs import design_of

_ROWS_A_PASS = 8  # reading X takes about as long as multiplying it by this many columns
# A column whose spread is this small beside its mean is a constant with rounding errors.
_ROUNDING = 4 * np.finfo(np.float64).eps


class GramRows:
    """``rows[slots(columns)]`` holds the Gram rows of some columns, and ``cross`` that of y.

    ``norms`` and ``means`` are those of (X, y), as root mean squares and zero without an
    intercept. A constant column has a norm of 1 here, and a ``diagonal`` of 0.
    """

    rows: Floats
    cross: Floats

    def __init__(self, means: Floats, squares: Floats) -> None:
        varies = squares > (_ROUNDING * means) ** 2
        self.means, self.norms = means, np.sqrt(np.where(varies, squares, 1.0))
        self._scales = varies / self.norms
        self.diagonal, self.total = varies[:-1].astype(np.float64), float(varies[-1])

    def slots(self, columns: Indices, promise: Floats | None = None) -> Indices:
        """Return where the rows of these columns are. ``promise`` ranks those to come."""
        return columns


class WholeGram(GramRows):
    """All the rows, from moments. ``matrix`` has y's as well, last."""

    def __init__(self, moments: Moments, fit_intercept: bool) -> None:
        second = moments.second_moments(centred=fit_intercept)
        super().__init__(moments.mean * fit_intercept, second.diagonal().copy())
        self.matrix = self.rows = second * self._scales
        self.matrix *= self._scales[:, None]
        self.cross = self.matrix[-1, :-1]


class LazyGram(GramRows):
    """Computes the rows that a search of subsets of up to ``size`` columns asks for."""

    def __init__(self, data: Dataset, fit_intercept: bool, size: int) -> None:
        p = data.n_columns
        capacity = min(3 * size + 4 * _ROWS_A_PASS, p)
        require_room(capacity * p, f"subsets of {size:,} of {p:,} columns", "use a smaller size")
        self._design = design = design_of(data, fit_intercept)
        super().__init__(
            np.append(design.mean, design.target_mean),
            np.append(design.curvature, design.target_square),
        )
        self.cross = self._products(design.y[:, None] * self._scales[-1])[0]
        self.rows = np.empty((capacity, p))
        self._slot_of = np.full(p, -1, dtype=np.intp)
        self._last_use, self._clock = np.zeros(capacity), 0

    def slots(self, columns: Indices, promise: Floats | None = None) -> Indices:
        """Return where the rows of these columns are, computing any that are missing.

        The same pass over X computes the rows of the most promising other columns.
        """
        self._clock += 1
        slots = self._slot_of[columns]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = columns[slots < 0]
        if missing.size:
            rank = np.where(self._slot_of < 0, -1 if promise is None else promise.clip(-1), -np.inf)
            rank[missing] = np.inf
            count = min(missing.size + -missing.size % _ROWS_A_PASS, int(np.sum(self._slot_of < 0)))
            self._load(np.argpartition(rank, -count)[-count:])
        return np.asarray(self._slot_of[columns])

    def _load(self, columns: Indices) -> None:
        slots = np.argsort(self._last_use, kind="stable")[: len(columns)]
        self._slot_of[np.isin(self._slot_of, slots)] = -1
        self._slot_of[columns], self._last_use[slots] = slots, self._clock
        self.rows[slots] = self._products(self._design.columns(columns) * self._scales[columns])

    def _products(self, vectors: Floats) -> Floats:
        vectors = self._design.without_intercept(vectors)
        products = self._design.minus_gradient(np.ascontiguousarray(vectors.T))
        return np.asarray(products[:, : vectors.shape[1]].T * self._scales[:-1])
