"""The rows of a problem, centred and weighted on the fly, and the columns now being worked on.

A design presents ``x_j = sqrt(share) (X_j - mean_j)`` and likewise y, so the loss is
``|y - X w|² / 2``. It never writes to the user's arrays.
"""

from abc import ABC, abstractmethod
from math import isqrt

import numpy as np
from scipy import sparse

from regscale._ext import dense
from regscale._ext.descent import DenseStorage, GramStorage, SparseStorage, Storage
from regscale.data.centring import (
    CANCELLATION_LIMIT,
    column_statistics,
    shift_full_columns,
    weighted_mean,
)
from regscale.data.dataset import Dataset
from regscale.data.threads import poll
from regscale.data.types import Floats, Indices

_BLOCK_ENTRIES = 2**16  # converted at a time, so that the product finds them in cache
_PRODUCTS_BETWEEN_POLLS = 2**32


class Design(ABC):
    """What the working-set method needs from the rows."""

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        statistics = column_statistics(data)
        shares = data.shares()
        self.data, self.weight = data, data.weight
        self.variance = statistics.variance
        self.mean = statistics.mean if fit_intercept else np.zeros(data.n_columns)
        self.curvature = self.variance + (statistics.mean - self.mean) ** 2
        self.target_mean = float(weighted_mean(data.y, shares)) if fit_intercept else 0.0
        self.roots = np.sqrt(shares)
        self.y = (data.y - self.target_mean) * self.roots
        self.target_square = float(self.y @ self.y)
        # A lasso has about as many non-zeros as rows, at most. The factor may always hold those,
        # within reason, and may be as large as X.
        self.largest_factor = max(512, min(2 * data.n_rows, 4096), isqrt(data.X.size))

    @abstractmethod
    def correlations(self, residuals: Floats) -> Floats:
        """Return the product of each residual, one to a row, with every column."""

    @abstractmethod
    def load(self, members: Indices, slots: Indices) -> Storage:
        """Work on the columns ``members``. Only those at ``slots`` differ from the last call."""

    @abstractmethod
    def residuals(self, coefs: Floats) -> Floats:
        """Return ``y - X w`` for each row of coefficients of the loaded columns."""


class DenseDesign(Design):
    """Keeps a copy of the working columns and, while it pays, their Gram matrix."""

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        super().__init__(data, fit_intercept)
        X = data.X
        # Residuals sum to zero, so a modest mean can stay in X while it is multiplied.
        modest = (self.mean**2 <= CANCELLATION_LIMIT**2 * self.variance) | (self.variance == 0)
        self._in_place = X.dtype == np.float64 and X.flags.forc and modest.all()
        self._rows = np.arange(data.n_rows)
        self._size = 0
        self._columns = np.empty((0, data.n_rows))
        self._gram: Floats | None = np.empty((0, 0))

    def correlations(self, residuals: Floats) -> Floats:
        """Return the product of each residual, one to a row, with every column."""
        X, (n, p) = self.data.X, self.data.X.shape
        weighted = residuals * self.roots
        out = np.zeros((len(residuals), p))
        if self._in_place:
            step = max(1, _PRODUCTS_BETWEEN_POLLS // (n * max(len(residuals), 16)))
            for start in range(0, p, step):
                poll()
                part = slice(start, start + step)
                np.matmul(weighted, X[:, part], out=out[:, part])
            return out
        height, width = min(n, 256), min(p, max(256, _BLOCK_ENTRIES // n))
        buffer = np.empty((height, width), order="F" if X.flags.f_contiguous else "C")
        for start in range(0, p, width):
            poll()
            part = slice(start, start + width)
            for top in range(0, n, height):
                block = X[top : top + height, part]
                centred = buffer[: block.shape[0], : block.shape[1]]
                np.subtract(block, self.mean[part], out=centred)
                out[:, part] += weighted[:, top : top + height] @ centred
        return out

    def load(self, members: Indices, slots: Indices) -> Storage:
        """Work on the columns ``members``. Only those at ``slots`` differ from the last call."""
        size, n = len(members), self.data.n_rows
        # A move costs `size` on the Gram matrix and 2 n on the rows.
        if size > max(2 * n, 256):
            self._gram = None
        self._reserve(size)
        self._size = min(self._size, size)
        columns = self._columns[:size]
        step = max(32, min(_PRODUCTS_BETWEEN_POLLS // (n * size), self.data.n_columns // 8))
        for start in range(0, len(slots), step):
            poll()
            self._fill(members, slots[start : start + step])
        if self._gram is None:
            return DenseStorage(columns, self.curvature[members], self.y)
        return GramStorage(self._gram, columns @ self.y, self.target_square)

    def residuals(self, coefs: Floats) -> Floats:
        """Return ``y - X w`` for each row of coefficients of the loaded columns."""
        return self.y - coefs @ self._columns[: self._size]

    def _fill(self, members: Indices, slots: Indices) -> None:
        fresh = np.empty((len(slots), self.data.n_rows))
        chosen = members[slots]
        dense.gather(self.data.X, self._rows, chosen, self.mean[chosen], self.roots, fresh.T)
        self._columns[slots] = fresh
        self._size = max(self._size, int(slots[-1]) + 1)
        if self._gram is not None:
            products = fresh @ self._columns[: self._size].T
            self._gram[slots, : self._size] = products
            self._gram[: self._size, slots] = products.T

    def _reserve(self, size: int) -> None:
        if size <= len(self._columns):
            return
        used, capacity = self._size, min(2 * size, self.data.n_columns)
        columns = np.empty((capacity, self.data.n_rows))
        columns[:used] = self._columns[:used]
        self._columns = columns
        if self._gram is not None:
            gram = np.empty((capacity, capacity))
            gram[:used, :used] = self._gram[:used, :used]
            self._gram = gram


class SparseDesign(Design):
    """Keeps X in CSC form with the weights folded in. Means are left to the kernel."""

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        X = data.X.tocsc()
        super().__init__(Dataset(X, data.y, data.weights), fit_intercept)
        self._offset = self.mean
        if fit_intercept and (self.mean**2 > CANCELLATION_LIMIT * self.variance).any():
            X = shift_full_columns(X, self.roots**2)[0].tocsc()
            self._offset = self.roots**2 @ X
        self._X = sparse.csc_array((X.data * self.roots[X.indices], X.indices, X.indptr), X.shape)

    def correlations(self, residuals: Floats) -> Floats:
        """Return the product of each residual, one to a row, with every column."""
        return np.asarray((self._X.T @ residuals.T).T)

    def load(self, members: Indices, slots: Indices) -> Storage:
        """Work on the columns ``members``."""
        self._loaded = loaded = self._X[:, members]
        self._loaded_offset = self._offset[members]
        return SparseStorage(
            loaded.data,
            loaded.indices.astype(np.intc, copy=False),
            loaded.indptr.astype(np.intp, copy=False),
            self._loaded_offset,
            self.curvature[members],
            self.y,
        )

    def residuals(self, coefs: Floats) -> Floats:
        """Return ``y - X w`` for each row of coefficients of the loaded columns."""
        residuals = np.outer(self.roots, coefs @ self._loaded_offset)
        residuals += self.y[:, None]
        residuals -= self._loaded @ coefs.T
        return residuals.T


def design_of(data: Dataset, fit_intercept: bool) -> Design:
    """Measure the columns, and choose the design for the way that X is stored."""
    return (SparseDesign if data.is_sparse else DenseDesign)(data, fit_intercept)
