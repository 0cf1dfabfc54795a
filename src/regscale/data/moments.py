"""Centred second moments of a block of rows. Those of disjoint blocks merge exactly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
from regscale.runtime.threads import map_threads, poll

_BUFFER_ROWS = 256  # deep enough for syrk to reach full speed, small enough to stay in cache
_FEWEST_BUFFER_ROWS, _BUFFER_ENTRIES = 128, 2**21
_PRODUCTS_BETWEEN_POLLS = 2**32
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
        if rows is not None:
            return measure_sets(data, [rows])[0]
        (whole,) = _measure(data, [np.arange(data.n_rows, dtype=np.intp)], 1, checked=True)
        return whole

    def select(self, columns: Indices) -> "Moments":
        """Keep some columns of X, and the target."""
        kept = np.append(columns, self.n_columns)
        return Moments(self.n_rows, self.weight, self.mean[kept], self.scatter[np.ix_(kept, kept)])

    def without(self, part: "Moments") -> "Moments | None":
        """Take out some of the rows, unless that would cancel most of some column's variance."""
        if part.weight == 0:
            return replace(self, n_rows=self.n_rows - part.n_rows)
        weight = self.weight - part.weight
        if not self.weight <= CANCELLATION_LIMIT * weight:
            return None
        mean, scatter = _combine([self, part], [self.weight, -part.weight])
        if not (self.scatter.diagonal() <= CANCELLATION_LIMIT * scatter.diagonal()).all():
            return None
        return Moments(self.n_rows - part.n_rows, weight, mean, scatter)

    def second_moments(self, *, centred: bool) -> Floats:
        """Return ``ZᵀZ / n`` for ``Z = (X, y)``, about the mean or about zero."""
        covariance = self.scatter / self.weight
        return covariance if centred else covariance + np.outer(self.mean, self.mean)

    def mean_squared_error(self, coefs: Floats, intercepts: Floats) -> Floats:
        """Score each row of ``coefs``, with its intercept, on these rows."""
        scatter, coefs = np.ascontiguousarray(self.scatter), np.ascontiguousarray(coefs)
        spread = dense.residual_scatters(scatter, coefs) / self.weight
        bias = self.mean[-1] - coefs @ self.mean[:-1] - intercepts
        return np.asarray(np.maximum(spread, 0) + bias**2)


def merge(blocks: Iterable[Moments]) -> Moments:
    """Combine the moments of one or more disjoint blocks of rows."""
    blocks = list(blocks)
    n_rows = sum(block.n_rows for block in blocks)
    filled = [block for block in blocks if block.weight > 0]
    if len(filled) <= 1:
        only = (filled or blocks)[0]
        return Moments(n_rows, only.weight, only.mean, only.scatter)
    weights = [float(block.weight) for block in filled]
    return Moments(n_rows, sum(weights), *_combine(filled, weights))


def _combine(blocks: list[Moments], weights: list[float]) -> tuple[Floats, Floats]:
    scatters = [np.ascontiguousarray(block.scatter) for block in blocks]
    mean, scatter = dense.merge(weights, [block.mean for block in blocks], scatters)
    return mean, scatter


def measure_sets(data: Dataset, sets: Sequence[Indices], threads: int = 1) -> list[Moments]:
    """Measure each set of rows. Rising rows are read fastest."""
    if len(sets) == 1:
        return _measure(data, sets, 1)
    # Sets that are measured together share their reading of X, but each needs a buffer.
    height = dense.short_batch(data.n_columns) or _FEWEST_BUFFER_ROWS
    most = 1 if data.is_sparse else _BUFFER_ENTRIES // (height * (data.n_columns + 2))
    together = min(max(most, 1), len(sets))
    step = min(together, -(-len(sets) // threads))
    groups = [sets[start : start + step] for start in range(0, len(sets), step)]
    found = map_threads(lambda group: _measure(data, group, together), groups, threads)
    return [moments for group in found for moments in group]


def _measure(
    data: Dataset, sets: Sequence[Indices], together: int, checked: bool = False
) -> list[Moments]:
    """Size the buffers for ``together`` sets, so that rounding does not depend on the grouping."""
    weights, found = data.weights, dict[int, Moments]()
    totals = [float(len(rows) if weights is None else weights[rows].sum()) for rows in sets]
    filled = [k for k, total in enumerate(totals) if total > 0]
    measure = _of_sparse_sets if data.is_sparse else _of_dense_sets
    parts = measure(data, [sets[k] for k in filled], [totals[k] for k in filled], together)
    for k, (mean, variances, scatter) in zip(filled, parts, strict=True):
        if checked or not np.isfinite(variances).all():
            require_representable(data, variances)
        found[k] = Moments(len(sets[k]), totals[k], mean, scatter)
    return [found.get(k) or Moments.empty(data.n_columns, len(sets[k])) for k in range(len(sets))]


def _of_dense_sets(
    data: Dataset, sets: list[Indices], totals: list[float], together: int
) -> list[tuple[Floats, Floats, Floats]]:
    """Return the mean, the variances and the scatter of each set."""
    if not sets:
        return []
    size = data.n_columns + 1
    room = max(_BUFFER_ENTRIES // (together * size), _FEWEST_BUFFER_ROWS)
    height = min(max(_BUFFER_ROWS, 2**14 // size), room)
    if together > 1 or len(sets[0]) < data.n_rows:  # scattered rows are best used while in cache
        height = dense.short_batch(data.n_columns) or height
    height = min(height, max(map(len, sets)))
    sets = [np.ascontiguousarray(rows, dtype=np.intp) for rows in sets]
    means, variances, sums = dense.measure(
        data.X, data.y, data.weights, sets, totals, height, CANCELLATION_LIMIT, poll
    )
    return [(means[k], variances[k], _matrix_in(sums[k], size)) for k in range(len(sets))]


def _matrix_in(sums: Floats, size: int) -> Floats:
    """Find the matrix that the kernel has left at the start of its flattened sums."""
    return sums[: size * size].reshape(size, size)


def _of_sparse_sets(
    data: Dataset, sets: list[Indices], totals: list[float], together: int
) -> list[tuple[Floats, Floats, Floats]]:
    found = []
    for rows, total in zip(sets, totals, strict=True):
        part = data if _is_every_row(rows, data) else data.take(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            mean, matrix = _of_sparse(part, part.shares())
        found.append((mean, matrix.diagonal().copy(), np.multiply(matrix, total, out=matrix)))
    return found


def _is_every_row(rows: Indices, data: Dataset) -> bool:
    return len(rows) == data.n_rows and bool((np.diff(rows) == 1).all())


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
    offset = np.zeros(data.n_columns + 1)
    dense.centre_sums(sums, offset)
    return offset, _matrix_in(sums.ravel(), len(offset))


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
