"""What one pass over a stream measures: the loss and gradient of many fits, and a few Hessians."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy import sparse

from regscale.data.centring import shift_full_columns
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.losses import Loss

_BLOCK_ENTRIES, _SPARSE_BLOCK_ENTRIES = 2**19, 2**22
_SPARSE_COST = 16  # of a product of two entries, over that in BLAS
_LEAST_CURVATURE = 1e-14  # of the mean


class _DenseRows:
    """The columns ``X - mean``, and then one of ones."""

    def __init__(self, data: Dataset, mean: Floats) -> None:
        self._X = np.ones((data.n_rows, len(mean) + 1))
        np.subtract(data.X.toarray() if data.is_sparse else data.X, mean, out=self._X[:, :-1])

    def times(self, points: Floats) -> Floats:
        return np.asarray(points @ self._X.T)

    def correlate(self, residuals: Floats) -> Floats:
        return np.asarray(residuals @ self._X)

    def grams(self, weights: Floats) -> Iterator[Floats]:
        """Yield ``Xᵀ diag(w) X`` for each w, whose entries are of one sign."""
        for own in weights:
            rows = np.flatnonzero(own)
            scaled = self._X[rows]
            scaled *= np.sqrt(np.abs(own[rows, None]))
            yield np.sign(own.sum()) * (scaled.T @ scaled)


class _SparseRows:
    """The same, with the means taken off after multiplying."""

    def __init__(self, data: Dataset, mean: Floats) -> None:
        X, shift = shift_full_columns(data.X, data.shares())
        self._X = sparse.csr_array(sparse.hstack([X, np.ones((data.n_rows, 1))], "csr"))
        self._X.sort_indices()
        self._mean = np.append(mean - shift, 0)

    def times(self, points: Floats) -> Floats:
        shifted = points.T.copy()
        shifted[-1] -= points @ self._mean
        return np.ascontiguousarray((self._X @ shifted).T)

    def correlate(self, residuals: Floats) -> Floats:
        return self._centred(residuals @ self._X)

    def grams(self, weights: Floats) -> Iterator[Floats]:
        """List the products of each row's entries once, and weigh them in one product."""
        X, width = self._X, self._X.shape[1]
        lengths, entries = np.diff(X.indptr).astype(np.intp), np.arange(X.nnz)
        later = np.repeat(X.indptr[1:], lengths) - entries
        first = np.repeat(entries, later)
        second = np.arange(len(first)) - np.repeat(later.cumsum() - later - entries, later)
        pairs = sparse.csr_array(
            (
                X.data[first] * X.data[second],
                X.indices[first] * width + X.indices[second],
                np.append(0, np.cumsum(lengths * (lengths + 1) // 2)),
            ),
            (X.shape[0], width**2),
        )
        for upper in (weights @ pairs).reshape(-1, width, width):
            yield self._centred(self._centred(upper + np.triu(upper, 1).T).T)

    def _centred(self, sums: Floats) -> Floats:
        return np.asarray(sums - sums[:, -1:] * self._mean)


@dataclass(frozen=True, eq=False)
class Pass:
    """Sums over a chunk, for `RowStream.total`.

    ``points`` are (fit, output, column) on the columns ``X - mean`` and then one of ones. Each
    sums over the cells that its row of ``training`` marks. Hessians are at ``anchors``, and over
    those cells too, unless they are ``shared`` by fits of other rows and so take them all.
    """

    loss: Loss
    mean: Floats
    points: Floats
    training: Mask
    anchors: Indices
    shared: bool = False

    def __call__(self, data: Dataset, cells: Indices) -> tuple[Floats, Floats, Floats]:
        """Return the sums of `LossKernel.summarise`, the gradients and the Hessians."""
        with np.errstate(over="ignore", invalid="ignore"):  # a trial that overflows is cut back
            return *self._gradients(data, cells), self._hessians(data, cells)

    def _gradients(self, data: Dataset, cells: Indices) -> tuple[Floats, Floats]:
        count, outputs, width = self.points.shape
        sums, gradients = np.zeros((count, 3)), np.zeros(self.points.shape)
        changes = 1 + np.flatnonzero(np.diff(self.training, axis=0).any(axis=1))
        per_row = outputs * count + (0 if _n_pairs(data) else width)
        for rows, block, X in self._blocks(data, _BLOCK_ENTRIES // per_row):
            kernel, eta = self.loss.kernel(block), _predict(X, self.points, block)
            for first, end in pairwise([0, *changes, count]):
                weights = _weights(block) * self.training[first, cells[rows]]
                sums[first:end] += kernel.summarise(eta[first:end], weights)
            gradients += X.correlate(eta.reshape(count * outputs, -1)).reshape(gradients.shape)
        return sums, gradients

    def _hessians(self, data: Dataset, cells: Indices) -> Floats:
        count, (_, outputs, width) = len(self.anchors), self.points.shape
        hessians = np.zeros((count, outputs, width, outputs, width))
        parts = list(combinations_with_replacement(range(outputs), 2))
        size = _BLOCK_ENTRIES // (width + count * len(parts))
        if pairs := _n_pairs(data):
            size = _SPARSE_BLOCK_ENTRIES // (3 * pairs + count * len(parts))
        for rows, block, X in self._blocks(data, size) if count else ():
            kernel, weights = self.loss.kernel(block), []
            etas = _predict(X, self.points[self.anchors], block)
            for anchor, eta in zip(self.anchors, etas, strict=True):
                own, coupling = kernel.derivatives(eta)[2:]
                own = np.maximum(own, _LEAST_CURVATURE * own.mean())
                counted = _weights(block) * (self.training[anchor, cells[rows]] | self.shared)
                weights += [
                    counted * (own[j] if j == k else -coupling[j] * coupling[k]) for j, k in parts
                ]
            places = ((a, j, k) for a in range(count) for j, k in parts)
            for (a, j, k), gram in zip(places, X.grams(np.array(weights)), strict=True):
                hessians[a, j, :, k] += gram
        for j, k in parts:
            hessians[:, k, :, j] = hessians[:, j, :, k]
        return hessians.reshape(count, outputs * width, outputs * width)

    def _blocks(
        self, data: Dataset, size: int
    ) -> Iterator[tuple[Indices, Dataset, _DenseRows | _SparseRows]]:
        kept, layout = np.flatnonzero(_weights(data)), _SparseRows if _n_pairs(data) else _DenseRows
        for rows in np.array_split(kept, -(-len(kept) // max(size, 1))):
            block = data.take(rows)
            yield rows, block, layout(block, self.mean)


def _n_pairs(data: Dataset) -> int:
    """Return the mean number of pairs among a row's entries, or zero if dense rows are quicker."""
    if not data.is_sparse:
        return 0
    pairs = int(np.mean((np.diff(data.X.tocsr().indptr) + 1.0) ** 2))
    return pairs if _SPARSE_COST * pairs < data.n_columns**2 else 0


def _weights(data: Dataset) -> Floats:
    return np.ones(data.n_rows) if data.weights is None else data.weights


def _predict(X: _DenseRows | _SparseRows, points: Floats, block: Dataset) -> Floats:
    eta = X.times(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:2], -1)
    if block.offset is not None:
        eta += block.offset
    return eta
