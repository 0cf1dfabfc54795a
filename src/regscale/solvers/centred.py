"""Products with the centred, weighted design matrix, which is never stored."""

from collections.abc import Iterator

import numpy as np

from regscale.data.centring import CANCELLATION_LIMIT, ColumnStatistics, shift_full_columns
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.runtime.threads import poll

_BLOCK_ENTRIES = 2**18


class CentredRows:
    """The matrix ``A = diag(√shares) (X - mean)``, so that ``AᵀA`` is the Gram matrix over n.

    Without an intercept ``mean`` is zero. Operands are vectors, or matrices with one to a column.
    """

    def __init__(self, data: Dataset, statistics: ColumnStatistics, fit_intercept: bool) -> None:
        self.data = data
        self.fit_intercept = fit_intercept
        self.variance = statistics.variance
        self.mean = statistics.mean if fit_intercept else np.zeros(data.n_columns)
        self.curvature = self.variance + (statistics.mean - self.mean) ** 2
        shares = data.shares()
        self.roots = np.sqrt(shares)
        # X - mean is stored - stored_mean, which is small enough to remove after a product.
        self.stored, self.stored_mean = data.X, self.mean
        if data.is_sparse and (self.mean**2 > CANCELLATION_LIMIT * self.variance).any():
            self.stored, _ = shift_full_columns(data.X, shares)
            self.stored_mean = shares @ self.stored
        large = self.mean**2 > CANCELLATION_LIMIT**2 * self.variance
        self.has_large_mean = bool((large & (self.curvature > 0)).any())
        self._by_blocks = not data.is_sparse and (
            data.X.dtype != np.float64 or not data.X.flags.forc or self.has_large_mean
        )

    def rows(self, part: slice | Indices) -> Floats:
        """Return some rows of A as a new dense array."""
        block = self.stored[part]
        block = (block.toarray() if self.data.is_sparse else block) - self.stored_mean
        block *= self.roots[part, None]
        return np.asarray(block)

    def columns(self, part: slice | Indices) -> Floats:
        """Return some columns of A as a new dense array."""
        block = self.stored[:, part]
        block = (block.toarray() if self.data.is_sparse else block) - self.stored_mean[part]
        block *= self.roots[:, None]
        return np.asarray(block)

    def blocks(self, least_rows: int = 256) -> Iterator[tuple[slice, Floats]]:
        """Yield all the rows of A, a few at a time."""
        step = max(least_rows, _BLOCK_ENTRIES // self.data.n_columns)
        if self.data.is_sparse:
            self.stored = self.stored.tocsr()
        for start in range(0, self.data.n_rows, step):
            poll()
            part = slice(start, start + step)
            yield part, self.rows(part)

    def dot(self, coefs: Floats) -> Floats:
        """Return ``A @ coefs``."""
        if self._by_blocks:
            return np.concatenate([block @ coefs for _, block in self.blocks(least_rows=8)])
        coefs = _scale_rows(coefs, self.curvature > 0)
        return _scale_rows(self.stored @ coefs - self.stored_mean @ coefs, self.roots)

    def predict(self, coef: Floats) -> Floats:
        """Return ``(X - mean) @ coef``, with zeros for the rows of weight zero."""
        return _scale_rows(self.dot(coef), 1 / np.where(self.roots > 0, self.roots, 1.0))

    def transpose_dot(self, values: Floats) -> Floats:
        """Return ``Aᵀ @ values``."""
        if self._by_blocks:
            return np.asarray(sum(block.T @ values[part] for part, block in self.blocks()))
        values = _scale_rows(values, self.roots)
        products = self.stored.T @ values - np.multiply.outer(self.stored_mean, values.sum(axis=0))
        return _scale_rows(products, self.curvature > 0)

    def without_intercept(self, values: Floats) -> Floats:
        """Project out the intercept's column. This removes what rounding left of a large mean."""
        if not self.fit_intercept:
            return values
        return np.asarray(values - np.multiply.outer(self.roots, self.roots @ values))


def _scale_rows(values: Floats, scale: Floats | Mask) -> Floats:
    return np.asarray((values.T * scale).T)
