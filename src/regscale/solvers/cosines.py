"""The angles between every column and a few residuals, quickly and to within a known margin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscale._ext.screening import TILE_SHAPE, QuantisedColumns, sparse_cosines
from regscale.data.types import Floats, Matrix
from regscale.runtime.threads import poll

_ENTRIES_BETWEEN_POLLS = 2**26
_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)


class Cosines(NamedTuple):
    """Column j's correlation with residual r is ``values[r, j] * lengths[r] * norm[j]``."""

    values: NDArray[np.float32]  # may run on past the last column
    lengths: Floats
    margin: float = _SINGLE_ROUNDING  # no value is further than this from the truth

    @classmethod
    def of_correlations(cls, correlations: Floats, residuals: Floats, norms: Floats) -> "Cosines":
        """Round exact correlations, given as (column, residual)."""
        lengths = _lengths(residuals)
        values = correlations.T * inverse(norms) * inverse(lengths)[:, None]
        return cls(values.astype(np.float32, order="C"), lengths)

    @classmethod
    def of_sparse(cls, X: Matrix, residuals: Floats, inverse_norms: Floats) -> "Cosines":
        """Multiply by the columns of a CSC matrix."""
        lengths = _lengths(residuals)
        values = np.empty((len(residuals), X.shape[1]), dtype=np.float32)
        if X.nnz == 0:
            return cls(np.zeros_like(values), lengths)
        starts = X.indptr.astype(X.indices.dtype, copy=False)
        sparse_cosines(
            X.data, X.indices, starts, inverse_norms, residuals, inverse(lengths), values
        )
        return cls(values, lengths)


class QuantisedCosines:
    """Holds ``roots * (X - mean)`` in 16 bits. The next call overwrites a result."""

    def __init__(self, X: Matrix, mean: Floats, norms: Floats, roots: Floats) -> None:
        n, p = X.shape
        self._columns, self._ones = QuantisedColumns(n, p), np.ones(n)
        self._values = np.empty((0, _round_up(p, TILE_SHAPE[1])), dtype=np.float32)
        self._step = _round_up(1 + _ENTRIES_BETWEEN_POLLS // n, TILE_SHAPE[1])
        scale = inverse(norms)
        for first in range(0, p, self._step):
            poll()
            self._columns.fill(X, mean, scale, roots, first, min(first + self._step, p))

    def __call__(self, residuals: Floats) -> Cosines:
        """Multiply every column by each row of ``residuals``."""
        (count, n), width, lengths = residuals.shape, self._values.shape[1], _lengths(residuals)
        rounded = QuantisedColumns(n, count)
        rounded.fill(residuals.T, np.zeros(count), inverse(lengths), self._ones, 0, count)
        if count > len(self._values):
            self._values = np.empty((_round_up(count, TILE_SHAPE[0]), width), dtype=np.float32)
        for first in range(0, width, self._step):
            poll()
            self._columns.cosines(rounded, first, min(first + self._step, width), self._values)
        return Cosines(self._values[:count], lengths, self._columns.margin)


def inverse(values: Floats) -> Floats:
    """Return one over each value, or zero for a zero."""
    return np.asarray(1 / np.where(values > 0, values, np.inf))


def _lengths(residuals: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", residuals, residuals)))


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
