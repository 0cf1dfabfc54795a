"""The angles between every column and a few residuals, quickly and to within a known margin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscale._ext.screening import QuantisedColumns, row_lengths, sparse_cosines
from regscale.data.types import Floats, Matrix
from regscale.runtime import pages
from regscale.runtime.threads import poll

_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)


class Cosines(NamedTuple):
    """Column j's correlation with residual r is ``values[r, j] * lengths[r] * norm[j]``."""

    values: NDArray[np.float32]  # may run on past the last column
    lengths: Floats
    margin: float = _SINGLE_ROUNDING  # no value is further than this from the truth

    @classmethod
    def of_minus_gradient(
        cls, minus_gradient: Floats, residuals: Floats, norms: Floats
    ) -> "Cosines":
        """Round exact correlations, given as (column, residual)."""
        lengths, inverses = row_lengths(residuals)
        values = minus_gradient.T * inverse(norms) * inverses[:, None]
        return cls(values.astype(np.float32, order="C"), lengths)

    @classmethod
    def of_sparse(cls, X: Matrix, residuals: Floats, inverse_norms: Floats) -> "Cosines":
        """Multiply by the columns of a CSC matrix."""
        lengths, inverses = row_lengths(residuals)
        values = pages.empty((len(residuals), X.shape[1]), dtype=np.float32)
        if X.nnz == 0:
            return cls(np.zeros_like(values), lengths)
        starts = X.indptr.astype(X.indices.dtype, copy=False)
        sparse_cosines(X.data, X.indices, starts, inverse_norms, residuals, inverses, values)
        return cls(values, lengths)


class QuantisedCosines:
    """Holds ``roots * (X - mean)`` in 16 bits. The next call overwrites a result."""

    def __init__(self, X: Matrix, mean: Floats, norms: Floats, roots: Floats) -> None:
        self._columns = QuantisedColumns(*X.shape)
        self._columns.fill(X, mean, inverse(norms), roots, poll)

    def __call__(self, residuals: Floats) -> Cosines:
        """Multiply every column by each row of ``residuals``."""
        return Cosines(*self._columns.cosines(residuals, poll), self._columns.margin)


def inverse(values: Floats) -> Floats:
    """Return one over each value, or zero for a zero."""
    return np.asarray(1 / np.where(values > 0, values, np.inf))
