"""Centred second moments of a block of rows. Those of disjoint blocks merge exactly."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regscale._ext import dense, sparse_rows
from regscale.data.centring import (
    CANCELLATION_LIMIT,
    require_representable,
    shift_full_columns,
    weighted_mean,
)
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll

_BUFFER_ROWS = 256  # deep enough for syrk to reach full speed, small enough to stay in cache
_PRODUCTS_BETWEEN_POLLS = 2**32
_SHIFT_SAMPLE = 32
_CHEAP_PRODUCTS = 10**6  # quicker to multiply twice, at worst, than to take that sample
# A product costs about this many times more in a sparse multiplication than in syrk.
SPARSE_PRODUCT_COST = 50


@dataclass(frozen=True, eq=False)
class Moments:
    """All that a squared-loss fit needs to know about some rows.

    The target is the last column: ``mean`` has p + 1 entries, and ``scatter`` is the symmetric
    matrix ``Σ weight_i (z_i - mean)(z_i - mean)ᵀ`` over the rows ``z = (x, y)``.
    """

    n_rows: int
    weight: float
    mean: Floats
    scatter: Floats

    @property
    def n_columns(self) -> int:
        """Number of columns of X."""
        return len(self.mean) - 1

    @classmethod
    def empty(cls, n_columns: int, n_rows: int = 0) -> "Moments":
        """Return the moments of no rows, or of rows without weight."""
        return cls(n_rows, 0.0, np.zeros(n_columns + 1), np.zeros((n_columns + 1,) * 2))

    @classmethod
    def of(cls, data: Dataset, rows: Indices | None = None) -> "Moments":
        """Measure the given rows (all by default), reading each once."""
        count = data.n_rows if rows is None else len(rows)
        weights = data.weights if rows is None or data.weights is None else data.weights[rows]
        weight = float(count if weights is None else weights.sum())
        if weight == 0:
            return cls.empty(data.n_columns, count)
        shares = np.full(count, 1 / count) if weights is None else weights / weight
        with np.errstate(over="ignore", invalid="ignore"):
            if data.is_sparse:
                mean, covariance = _of_sparse(data if rows is None else data.take(rows), shares)
            else:
                mean, covariance = _of_dense(
                    data, np.arange(count, dtype=np.intp) if rows is None else rows, shares
                )
        variances = covariance.diagonal()
        if rows is None or not np.isfinite(variances).all():
            require_representable(data, variances)
        covariance *= weight
        return cls(count, weight, mean, covariance)

    def select(self, columns: Indices) -> "Moments":
        """Keep some columns of X, and the target."""
        kept = np.append(columns, self.n_columns)
        return Moments(self.n_rows, self.weight, self.mean[kept], self.scatter[np.ix_(kept, kept)])

    def second_moments(self, *, centred: bool) -> Floats:
        """Return ``ZᵀZ / n`` for ``Z = (X, y)``, about the mean or about zero."""
        covariance = self.scatter / self.weight
        return covariance if centred else covariance + np.outer(self.mean, self.mean)

    def mean_squared_error(self, coefs: Floats, intercepts: Floats) -> Floats:
        """Score each row of ``coefs``, with its intercept, on these rows."""
        directions = np.column_stack([-coefs, np.ones(len(coefs))])
        spread = np.einsum("ij,ij->i", directions @ self.scatter, directions) / self.weight
        bias = directions @ self.mean - intercepts
        return np.asarray(np.maximum(spread, 0) + bias**2)


def merge(blocks: Iterable[Moments]) -> Moments:
    """Combine the moments of one or more disjoint blocks of rows."""
    blocks = list(blocks)
    n_rows = sum(block.n_rows for block in blocks)
    filled = [block for block in blocks if block.weight > 0]
    if len(filled) <= 1:
        only = (filled or blocks)[0]
        return Moments(n_rows, only.weight, only.mean, only.scatter)
    weights = np.array([block.weight for block in filled])
    means = np.array([block.mean for block in filled])
    mean = weighted_mean(means, weights / weights.sum())
    offsets = (means - mean) * np.sqrt(weights)[:, None]
    scatter = offsets.T @ offsets
    for block in filled:
        scatter += block.scatter
    return Moments(n_rows, float(weights.sum()), mean, scatter)


def _of_dense(data: Dataset, rows: Indices, shares: Floats) -> tuple[Floats, Floats]:
    """Multiply about the mean of a few rows, and again about the true mean if that was far off."""
    shift = _rough_mean(data, rows, shares)
    offset, covariance = _about(shift, data, rows, shares)
    if (offset**2 > CANCELLATION_LIMIT * covariance.diagonal()).any():
        shift = shift + offset
        offset, covariance = _about(shift, data, rows, shares)
    return shift + offset, covariance


def _rough_mean(data: Dataset, rows: Indices, shares: Floats) -> Floats:
    heaviest = shares.argmax()
    if len(rows) * data.n_columns**2 < _CHEAP_PRODUCTS:
        return np.concatenate([data.X[rows[heaviest]], data.y[rows[heaviest], None]])
    sample = np.append(
        np.arange(0, len(rows), 1 + len(rows) // _SHIFT_SAMPLE, dtype=np.intp), heaviest
    )
    sampled = np.column_stack([data.X[rows[sample]], data.y[rows[sample]]])
    return weighted_mean(sampled, shares[sample] / shares[sample].sum())


def _about(shift: Floats, data: Dataset, rows: Indices, shares: Floats) -> tuple[Floats, Floats]:
    """Return the mean less ``shift``, and the covariance."""
    width = data.n_columns + 2
    height = min(len(rows), max(_BUFFER_ROWS, 2**14 // width))
    sums = np.zeros((width, width))
    roots = np.sqrt(shares)
    step = max(_BUFFER_ROWS, _PRODUCTS_BETWEEN_POLLS // width**2)
    for start in range(0, len(rows), step):
        poll()
        part = slice(start, start + step)
        dense.add_scatter(data.X, data.y, rows[part], roots[part], shift, height, sums)
    return _centre(sums)


def _centre(sums: Floats) -> tuple[Floats, Floats]:
    covariance = np.empty((len(sums) - 1,) * 2)
    dense.centre_scatter(sums, covariance)
    return sums[:-1, -1], covariance


def _of_sparse(data: Dataset, shares: Floats) -> tuple[Floats, Floats]:
    X, shift = shift_full_columns(data.X.tocsr(), shares)
    target_mean = weighted_mean(data.y, shares)
    near_zero = Dataset(X, data.y - target_mean, shares)
    products = np.square(np.diff(X.indptr), dtype=np.float64).sum()
    if SPARSE_PRODUCT_COST * products > data.n_rows * data.n_columns**2:
        offset, covariance = _by_dense_blocks(near_zero)
    else:
        offset, covariance = _by_non_zeros(near_zero, shares, products)
    return np.append(shift, target_mean) + offset, covariance


def _by_non_zeros(data: Dataset, shares: Floats, products: float) -> tuple[Floats, Floats]:
    X = data.X if data.X.has_sorted_indices else data.X.sorted_indices()
    starts = X.indptr.astype(np.intp, copy=False)
    sums = np.zeros((data.n_columns + 2,) * 2)
    step = 1 + int(data.n_rows * _PRODUCTS_BETWEEN_POLLS / (SPARSE_PRODUCT_COST * products + 1))
    for start in range(0, data.n_rows, step):
        poll()
        part = slice(start, start + step)
        sparse_rows.add_scatter(X.data, X.indices, starts[start:], data.y[part], shares[part], sums)
    return _centre(sums)


def _by_dense_blocks(data: Dataset) -> tuple[Floats, Floats]:
    """Expand a few rows at a time, for a sparse matrix so full that syrk wins."""
    total = Moments.empty(data.n_columns)
    shares = data.shares()
    step = max(_BUFFER_ROWS, min(data.n_rows // 16, 2**20 // data.n_columns))
    for start in range(0, data.n_rows, step):
        part = slice(start, start + step)
        block = Dataset(data.X[part].toarray(), data.y[part], shares[part])
        total = merge([total, Moments.of(block, np.arange(block.n_rows, dtype=np.intp))])
    return total.mean, total.second_moments(centred=True)
