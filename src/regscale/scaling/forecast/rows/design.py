"""The pilot's columns, on the scale where the prior is stated."""

from functools import cached_property

import numpy as np
from scipy import sparse

from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Matrix
from regscale.scaling.forecast.rows.categories import Indicators


class Standardised:
    """``Z = (X[:, columns] - shift) / scale``, for the columns that vary.

    An indicator is scaled as if its two values were equally common: a level does not matter more
    for being rare. Mostly empty columns of a sparse matrix are not centred.
    """

    def __init__(self, pilot: Dataset, indicators: Indicators) -> None:
        statistics = column_statistics(pilot)
        self.columns = np.flatnonzero(statistics.variance > 0)
        deviation, step = np.sqrt(statistics.variance), indicators.step
        self.scale = np.where(step > 0, step / 2, deviation)[self.columns]
        self.shift = statistics.mean[self.columns]
        X, n_rows = pilot.X[:, self.columns], pilot.n_rows
        self.Z: Matrix
        self.csc: tuple[Floats, Indices, Indices]  # as the kernel reads it
        self.is_sparse = pilot.is_sparse
        if pilot.is_sparse:
            self.shift = self.shift * (4 * np.diff(X.indptr) > n_rows)
            X = X - sparse.csc_array(np.ones((n_rows, 1))) @ sparse.csc_array(self.shift[None])
            self.Z = sparse.csc_array(X @ sparse.diags_array(1 / self.scale))
            self.Z.sort_indices()
            self.csc = self.Z.data, self.Z.indices.astype(np.intp), self.Z.indptr.astype(np.intp)
        else:
            self.Z = np.asfortranarray((X - self.shift) / self.scale)
            starts = n_rows * np.arange(len(self.columns) + 1, dtype=np.intp)
            self.csc = self.Z.ravel(order="F"), np.empty(0, dtype=np.intp), starts

        groups = np.zeros(pilot.n_columns, dtype=np.intp)
        for number, category in enumerate(indicators.categories, 1):
            groups[category.columns] = number
        self.groups = groups[self.columns]

    def norms(self) -> Floats:
        """Return each row's squared length, over their mean."""
        squares = np.ravel((self.Z * self.Z).sum(axis=1))
        return np.asarray(squares / (squares.mean() or 1.0))

    @cached_property
    def kernel(self) -> Floats:
        """``Z Zᵀ``."""
        return _dense(self.Z @ self.Z.T)

    def weighted_kernel(self, weights: Floats) -> Floats:
        """Return `kernel` for rows centred on their weighted mean, times the weights' roots."""
        shares, roots = weights / weights.sum(), np.sqrt(weights)
        means = self.kernel @ shares
        centred = self.kernel - means - means[:, None] + means @ shares
        return np.asarray(roots[:, None] * centred * roots)

    def gram(self, weights: Floats) -> Floats:
        """Return the weighted scatter of the columns about their weighted means."""
        scaled, sums = self.Z * np.sqrt(weights)[:, None], weights @ self.Z
        return np.asarray(_dense(scaled.T @ scaled) - np.outer(sums, sums / weights.sum()))


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
