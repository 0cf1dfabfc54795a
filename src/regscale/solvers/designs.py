"""The rows of a problem, centred and weighted on the fly, and the columns now being worked on.

A design presents ``x_j = sqrt(share) (X_j - mean_j)`` and likewise y, so the loss is
``|y - X w|² / 2``. It never writes to the user's arrays.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale._ext import dense, panels
from regscale._ext.descent import DenseStorage, GramStorage, SparseStorage, Storage
from regscale.data.centring import (
    column_statistics,
    weighted_mean,
)
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.runtime import pages
from regscale.runtime.threads import poll
from regscale.solvers.centred import CentredRows
from regscale.solvers.cosines import Cosines, QuantisedCosines, inverse
from regscale.solvers.products import TransposedProduct

# Costs, in multiply-adds of a matrix product: of the bookkeeping of a run, of reading an entry
# of X from memory, and of copying one to the working set.
_RUN_OVERHEAD, _READ_COST, _GATHER_COST = 4e6, 8, 100
_QUANTISING_COST = 24  # of rounding an entry to 16 bits
_IDLE_COST = 1e4  # of carrying a column that stays at zero through a run
_BATCH_ENTRIES = 2**20


class Design(CentredRows, ABC):
    """What the working-set method needs from the rows."""

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        super().__init__(data, column_statistics(data), fit_intercept)
        self.weight, self.norms = data.weight, np.sqrt(self.curvature)
        self.target_mean = float(weighted_mean(data.y, data.shares())) if fit_intercept else 0.0
        self.y = (data.y - self.target_mean) * self.roots
        self.target_square = float(self.y @ self.y)
        # A lasso has about as many non-zeros as rows, at most. The factor may always hold those,
        # within reason, and may be as large as X.
        self.largest_factor = max(512, min(2 * data.n_rows, 4096), isqrt(data.X.size))
        # A move costs the set's size on the Gram matrix, and 2 n on the rows, where an exact step
        # and the gap cost more too.
        self.largest_gram = max(3 * data.n_rows, 256)
        # Forming the whole of it takes a few p x p arrays, which must not outgrow X.
        self.may_form_gram = not data.is_sparse and data.n_rows >= 4 * data.n_columns

    def rows_cost(self, size: int, final_size: int, n_penalties: int) -> float:
        """Estimate the work, for each entry of a dense X, of finishing a path on working sets."""
        p, final_size = self.data.n_columns, max(size, final_size)
        growth = (final_size - size) * (_GATHER_COST + 0.75 * (final_size + size))
        return growth / p + n_penalties * (1 + _READ_COST / 8) * (1 + final_size / p)

    @abstractmethod
    def minus_gradient(self, residuals: Floats) -> Floats:
        """Multiply every column by each row of ``residuals``.

        The result has a row for each column of X and a column for each residual, perhaps with
        columns of zeros after those. The next call may overwrite it.
        """

    @abstractmethod
    def minus_gradient_of(self, columns: Indices, residuals: Floats) -> Floats:
        """Multiply some columns by each row of ``residuals``, giving (column, residual)."""

    @abstractmethod
    def cosines(self, residuals: Floats) -> Cosines:
        """Estimate `correlations`, at less cost. The next call may overwrite the result."""

    def expect(self, n_residuals: int) -> None:
        """Prepare for `cosines` of about this many residuals."""

    @abstractmethod
    def spare_columns(self, size: int) -> int:
        """Count the newcomers to a set of ``size`` that cost as much as one more run would."""

    def best_order(self, members: Indices) -> Indices | None:
        """Return the order in which passes over these columns are quickest, if it matters."""
        return None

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
        # Residuals sum to zero, so a modest mean can stay in X while it is multiplied.
        self._product = TransposedProduct(data.X, self.mean if self.has_large_mean else None)
        self._quantised: QuantisedCosines | None = None
        self._size = 0
        self._columns = np.empty((0, data.n_rows))
        self._gram: Floats | None = np.empty((0, 0))
        self._target = np.empty(min(self.largest_gram, data.n_columns))

    def minus_gradient(self, residuals: Floats) -> Floats:
        """Multiply every column by each row of ``residuals``."""
        return self._product(residuals, self.roots)

    def minus_gradient_of(self, columns: Indices, residuals: Floats) -> Floats:
        """Multiply some columns by each row of ``residuals``, giving (column, residual)."""
        products = np.empty((len(columns), len(residuals)))
        step = max(8, _BATCH_ENTRIES // (8 * self.data.n_rows))
        for start in range(0, len(columns), step):
            part = columns[start : start + step]
            batch = self._read(part, np.empty((len(part), self.data.n_rows)))
            products[start : start + step] = batch @ residuals.T
        return products

    def cosines(self, residuals: Floats) -> Cosines:
        """Estimate `correlations`, at less cost. The next call may overwrite the result."""
        if self._quantised is not None:
            return self._quantised(residuals)
        exact = self.minus_gradient(residuals)[:, : len(residuals)]
        return Cosines.of_minus_gradient(exact, residuals, self.norms)

    def expect(self, n_residuals: int) -> None:
        """Prepare for `cosines` of about this many residuals."""
        # Tall X soon has all its columns in the working set, and is then no longer checked.
        pays = n_residuals >= _QUANTISING_COST and not self.may_form_gram
        if pays and panels.HAS_PANELS and self._quantised is None:
            self._quantised = QuantisedCosines(self.data.X, self.mean, self.norms, self.roots)

    def spare_columns(self, size: int) -> int:
        """Count the newcomers that cost as much as one more run would."""
        n, p = self.data.X.shape
        reading = _READ_COST if self._quantised is None else _READ_COST / 4
        return int((_RUN_OVERHEAD + reading * n * p) / (n * (size + _GATHER_COST) + _IDLE_COST))

    def load(self, members: Indices, slots: Indices) -> Storage:
        """Work on the columns ``members``. Only those at ``slots`` differ from the last call."""
        size, kept = len(members), min(self._size, len(members))
        self._size = kept
        if size > len(self._columns):
            capacity = self._capacity(size, self.data.n_columns)
            self._columns = _grown(self._columns[:kept], capacity, self.data.n_rows)
        if size > self.largest_gram:
            self._gram = None
        elif self._gram is None:
            self._gram, self._size, slots = np.empty((0, 0)), 0, np.arange(size, dtype=np.intp)
        if self._gram is not None and size > len(self._gram):
            capacity = self._capacity(size, self.largest_gram)
            self._gram = _grown(self._gram[: self._size, : self._size], capacity, capacity)
        step = max(32, min(_BATCH_ENTRIES // self.data.n_rows, 256))
        refilled = int(slots.searchsorted(self._size))
        for start in range(0, refilled, step):
            self._refill(members, slots[start : min(start + step, refilled)])
        for start in range(self._size, size, step):
            self._append(members[start : start + step])
        columns = self._columns[:size]
        if self._gram is None:
            return DenseStorage(columns, self.curvature[members], self.y)
        return GramStorage(self._gram, self._target[:size], self.target_square)

    def residuals(self, coefs: Floats) -> Floats:
        """Return ``y - X w`` for each row of coefficients of the loaded columns."""
        fitted: Floats = coefs @ self._columns[: self._size]
        np.subtract(self.y, fitted, out=fitted)
        return fitted

    def _capacity(self, size: int, most: int) -> int:
        """Leave room to grow, which is nearly free until it is written to."""
        p = self.data.n_columns
        return min(max(2 * size, min(max(4 * size, 256), p // 4)), most, p)

    def _read(self, columns: Indices, out: Floats) -> Floats:
        poll()
        dense.gather(self.data.X, columns, self.mean[columns], self.roots, out)
        return out

    def _refill(self, members: Indices, slots: Indices) -> None:
        fresh = self._read(members[slots], np.empty((len(slots), self.data.n_rows)))
        self._columns[slots] = fresh
        self._multiply(slots, fresh)

    def _append(self, columns: Indices) -> None:
        slots = slice(self._size, self._size + len(columns))
        fresh = self._read(columns, self._columns[slots])
        self._multiply(slots, fresh)
        if self._gram is not None:
            self._gram[slots, slots] = fresh @ fresh.T  # symmetric, and so half the work
        self._size = slots.stop

    def _multiply(self, slots: Indices | slice, fresh: Floats) -> None:
        """Enter the products of fresh columns with y, and with the columns loaded so far."""
        if self._gram is not None:
            self._target[slots] = fresh @ self.y
            products = fresh @ self._columns[: self._size].T
            self._gram[slots, : self._size] = products
            self._gram[: self._size, slots] = products.T


def _grown(used: Floats, height: int, width: int) -> Floats:
    grown = pages.empty((height, width))
    grown[: used.shape[0], : used.shape[1]] = used
    return grown


class SparseDesign(Design):
    """Keeps X in CSC form with the weights folded in, once needed. Means are left to the kernel."""

    def __init__(self, data: Dataset, fit_intercept: bool) -> None:
        super().__init__(data, fit_intercept)
        self._inverse_norms = inverse(self.norms)

    @cached_property
    def _by_columns(self) -> sparse.csc_array:
        return self.stored.tocsc()

    @cached_property
    def _X(self) -> sparse.csc_array:
        X = self._by_columns
        return sparse.csc_array((X.data * self.roots[X.indices], X.indices, X.indptr), X.shape)

    @cached_property
    def _lengths(self) -> NDArray[np.uint8]:
        lengths = np.diff(self._by_columns.indptr)
        return np.array(np.minimum(lengths, 255), np.uint8)  # sorts in linear time

    def stored_columns(self, members: Indices) -> sparse.csc_array:
        """Return some columns without their weights."""
        if len(members) == 0:
            return sparse.csc_array((self.data.n_rows, 0))
        return self._by_columns[:, members]

    def minus_gradient(self, residuals: Floats) -> Floats:
        """Multiply every column by each row of ``residuals``."""
        return np.asarray(self._X.T @ residuals.T)

    def minus_gradient_of(self, columns: Indices, residuals: Floats) -> Floats:
        """Multiply some columns by each row of ``residuals``, giving (column, residual)."""
        return np.asarray(self._X[:, columns].T @ residuals.T)

    def cosines(self, residuals: Floats) -> Cosines:
        """Estimate `correlations`, at less cost."""
        return Cosines.of_sparse(self._X, residuals, self._inverse_norms)

    def spare_columns(self, size: int) -> int:
        """Count the newcomers that cost as much as one more run would."""
        return self.data.n_columns // 16 + 64

    def best_order(self, members: Indices) -> Indices:
        """Sort by length, so that the processor can predict where each column's loop ends."""
        return np.argsort(self._lengths[members], kind="stable")

    def load(self, members: Indices, slots: Indices) -> Storage:
        """Work on the columns ``members``."""
        loaded = self._X[:, members]
        self._storage = SparseStorage(
            loaded.data,
            loaded.indices.astype(np.intc, copy=False),
            loaded.indptr.astype(np.intp, copy=False),
            self.stored_mean[members],
            self.curvature[members],
            self.y,
        )
        return self._storage

    def residuals(self, coefs: Floats) -> Floats:
        """Return ``y - X w`` for each row of coefficients of the loaded columns."""
        return self._storage.residuals(np.ascontiguousarray(coefs), self.roots)


def design_of(data: Dataset, fit_intercept: bool) -> Design:
    """Measure the columns, and choose the design for the way that X is stored."""
    return (SparseDesign if data.is_sparse else DenseDesign)(data, fit_intercept)
