"""Column means and variances that survive large offsets, without centring X in memory."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from regscale._ext import dense, sparse_rows
from regscale.data.types import Floats, Indices, Matrix
from regscale.data.validation import require_finite

if TYPE_CHECKING:
    from regscale.data.dataset import Dataset

# Removing a mean after multiplying loses a factor of (mean² / variance) in accuracy. Up to this
# factor the loss is accepted; past it the mean is removed first.
CANCELLATION_LIMIT = 16.0

# Variances outside this range have lost digits to underflow, or will overflow in a product.
SMALLEST_VARIANCE, LARGEST_VARIANCE = 1e-280, 1e280
TINY_MAGNITUDE = 1e-120  # a column this small and without variance has underflowed, not a constant


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """Weighted mean and variance (1/n) of each column. A constant has a variance of exactly 0."""

    mean: Floats
    variance: Floats


def weighted_mean(values: Floats, shares: Floats) -> Floats:
    """Average over the first axis, exactly where the rows that have weight all agree."""
    anchor = values[np.argmax(shares)]
    return np.asarray(anchor + shares @ (values - anchor))


def column_statistics(data: "Dataset") -> ColumnStatistics:
    """Measure the columns of X in one pass, and refuse values that cannot be squared."""
    shares = data.shares()
    with np.errstate(over="ignore", invalid="ignore"):
        if data.is_sparse:
            first, second = _sparse_sums(data.X, shares)
            shift = np.zeros(data.n_columns)
            if _full_columns(first, second).size:
                X, shift = shift_full_columns(data.X, shares)
                first, second = _sparse_sums(X, shares)
        else:
            # The heaviest row is within sqrt(n) standard deviations of the mean.
            shift = data.X[np.argmax(shares)].astype(np.float64)
            first, second = np.zeros((2, data.n_columns))
            dense.column_sums(data.X, shares, shift, first, second)
        variance = np.maximum(second - first**2, 0)
        target = shares @ (data.y - weighted_mean(data.y, shares)) ** 2
    require_representable(data, np.append(variance, target))
    return ColumnStatistics(shift + first, variance)


def shift_full_columns(X: Matrix, shares: Floats) -> tuple[Matrix, Floats]:
    """Centre those columns of a sparse matrix whose mean dwarfs their spread.

    Such a column is non-zero on at least 16/17 of the weight, so this adds few entries. Returns
    the matrix and what was subtracted from each column.
    """
    full = _full_columns(*_sparse_sums(X, shares))
    shift = np.zeros(X.shape[1])
    if full.size == 0:
        return X, shift
    shift[full] = weighted_mean(X[:, full].toarray(), shares)
    counted = sparse.csr_array((shares > 0)[:, None].astype(np.float64))
    return X - counted @ sparse.csr_array(shift[None, :]), shift


def _sparse_sums(X: Matrix, shares: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the mean square of each column of a CSR or CSC matrix."""
    first, second = np.zeros((2, X.shape[1]))
    starts = X.indptr.astype(np.intp, copy=False)
    sparse_rows.column_sums(X.data, X.indices, starts, X.format == "csr", shares, first, second)
    return first, second


def _full_columns(mean: Floats, mean_square: Floats) -> Indices:
    return np.flatnonzero(mean**2 > CANCELLATION_LIMIT * (mean_square - mean**2))


def require_representable(data: "Dataset", variances: Floats) -> None:
    """Raise if the variances of (X, y) show NaN, infinity, overflow or underflow in the data."""
    if variances.min() > SMALLEST_VARIANCE and variances.max() < LARGEST_VARIANCE:
        return

    def refuse(column: int, size: str) -> ValueError:
        name = "y" if column == data.n_columns else f"column {column} of X"
        return ValueError(f"{name} has values too {size} to square in float64; rescale it")

    if not variances.max() < LARGEST_VARIANCE:
        if not data.is_sparse:
            require_finite(data.X, "X")
        raise refuse(int(np.argmin(variances < LARGEST_VARIANCE)), "large")
    # Most of these are constants. The rest are recognised by a tiny sum of magnitudes.
    flat = np.flatnonzero(variances[:-1] <= SMALLEST_VARIANCE)
    magnitude = np.append(abs(data.X[:, flat]).sum(axis=0), np.abs(data.y).sum())
    tiny = (magnitude > 0) & (magnitude < TINY_MAGNITUDE)
    tiny[-1] &= variances[-1] <= SMALLEST_VARIANCE
    if tiny.any():
        raise refuse(int(np.append(flat, data.n_columns)[np.argmax(tiny)]), "small")
