"""Validated rows: a design matrix, a target, and what else a row may carry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from regscale.data.base import Data
from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.columns import Names, column_names, require_numeric_columns
from regscale.data.labels import encode_labels
from regscale.data.row_order import require_same_order
from regscale.data.types import Floats, Indices, Matrix
from regscale.data.validation import (
    check_vector,
    finite_array,
    not_finite,
    real_array,
    require_finite,
    require_non_negative,
)


@dataclass(frozen=True, eq=False)
class Dataset(Data):
    """Rows to fit. The arrays may be the user's own, so nothing writes to them.

    ``X`` is a float32 or float64 array with any strides, or a float64 CSR or CSC array without
    duplicate entries. ``y``, ``weights`` and ``offset`` are contiguous float64.
    """

    X: Matrix
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None  # added to the linear predictor; the rows are on its last axis
    columns: Names | None = None
    classes: NDArray[Any] | None = None  # sorted labels, if y holds places among them
    follow_up: Floats | None = None  # if y is a survival time: rows of starts, events and strata

    @property
    def n_rows(self) -> int:
        """Number of rows, those of weight zero included."""
        return len(self.y)

    @property
    def n_columns(self) -> int:
        """Number of columns of X."""
        return int(self.X.shape[1])

    @property
    def weight(self) -> float:
        """Sum of the weights: the n of the objective."""
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def is_sparse(self) -> bool:
        """Whether X is a SciPy sparse array."""
        return not isinstance(self.X, np.ndarray)

    @property
    def has_shares(self) -> bool:
        """Whether y is the share of a row that is of the second class, and not just a label."""
        return self.classes is not None and bool((self.y % 1).any())

    def kinds(self) -> Indices | None:
        """Return each row's class, or whether it has an event: what folds should share evenly."""
        if self.follow_up is not None:
            return np.asarray(self.follow_up[1], dtype=np.intp)
        return None if self.classes is None else self.y.astype(np.intp)

    def shares(self) -> Floats:
        """Return the weights scaled to sum to one."""
        if self.weights is None:
            return np.full(self.n_rows, 1 / self.n_rows)
        return self.weights / self.weight

    def deviations(self) -> Floats:
        """Return the standard deviation of each column, and last that of y."""
        shares = self.shares()
        target = shares @ (self.y - weighted_mean(self.y, shares)) ** 2
        return np.sqrt(np.append(column_statistics(self).variance, target))

    def rows(self, reason: str) -> "Dataset":
        """Return these rows."""
        return self

    def select(self, columns: Indices) -> "Dataset":
        """Copy the given columns."""
        return replace(self, X=_columns_of(self.X, columns), columns=None)

    def take(self, rows: Indices, columns: Indices | None = None) -> "Dataset":
        """Copy the given rows, of the given columns or of all."""
        if self.is_sparse:
            X = self.X[rows] if columns is None else _columns_of(self.X[rows], columns)
        elif self.X.flags.f_contiguous:
            X = _take_by_columns(self.X, rows, columns)
        else:
            X = self.X[rows] if columns is None else self.X[np.ix_(rows, columns)]
        return replace(
            self,
            X=X,
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset.take(rows, axis=-1),
            follow_up=None if self.follow_up is None else self.follow_up.take(rows, axis=-1),
            columns=self.columns if columns is None else None,
        )


def join_rows(parts: Sequence[Dataset]) -> Dataset:
    """Put sets of dense rows end to end."""
    weights = [np.ones(each.n_rows) if each.weights is None else each.weights for each in parts]

    def joined(arrays: list[Floats | None]) -> Floats | None:
        given = [each for each in arrays if each is not None]
        return np.concatenate(given, axis=-1) if given else None

    return replace(
        parts[0],
        X=np.concatenate([each.X for each in parts]),
        y=np.concatenate([each.y for each in parts]),
        weights=np.concatenate(weights),
        offset=joined([each.offset for each in parts]),
        follow_up=joined([each.follow_up for each in parts]),
    )


def _columns_of(X: Matrix, columns: Indices) -> Matrix:
    """Copy some columns. SciPy would visit every one, and hashed columns outnumber the entries."""
    is_hashed = sparse.issparse(X) and X.format == "csr" and X.nnz < X.shape[1]
    if not (is_hashed and len(columns) and (np.diff(columns) > 0).all()):
        return X[:, columns]
    places = np.searchsorted(columns[:-1], X.indices)
    kept = np.flatnonzero(columns[places] == X.indices)
    indices = (each.astype(X.indices.dtype) for each in (places[kept], kept.searchsorted(X.indptr)))
    return sparse.csr_array((X.data[kept], *indices), (X.shape[0], len(columns)))


def _take_by_columns(X: Matrix, rows: Indices, columns: Indices | None) -> Matrix:
    if columns is None or np.array_equal(columns, np.arange(X.shape[1])):
        return X.T.take(rows, axis=1).T
    return X.T[np.ix_(columns, rows)].T


def check_dataset(
    X: Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    *,
    labels: bool = False,
    scan: bool = True,
) -> Dataset:
    """Validate the user's arrays. With ``labels``, y holds classes.

    ``scan=False`` saves the pass that looks for NaN in a dense X. It is for callers that go on
    to take moments or column statistics of all the rows, which make the same check for free.
    """
    require_same_order(X, y=y, sample_weight=sample_weight, offset=offset)
    columns, X = column_names(X), check_matrix(X, scan=scan)
    n = X.shape[0]
    target, classes = encode_labels(y, n) if labels else (check_vector(y, "y", n, "row"), None)
    weights = None if sample_weight is None else _check_weights(sample_weight, n)
    return Dataset(X, target, weights, check_offset(offset, n, None), columns, classes)


def check_offset(
    offset: ArrayLike | None, n_rows: int, outputs: tuple[int, ...] | None
) -> Floats | None:
    """Return an offset for each output and row. Without ``outputs``, there may be any number."""
    if offset is None:
        return None
    values = finite_array(offset, "offset")
    if outputs is None:
        outputs = values.shape[1:] if values.ndim == 2 and values.shape[1] > 1 else ()
    if not outputs:
        return check_vector(values, "offset", n_rows, "row")
    if values.shape != (n_rows, *outputs):
        raise ValueError(f"offset must have shape {(n_rows, *outputs)}, got {values.shape}")
    return np.ascontiguousarray(values.T)


def _check_weights(sample_weight: ArrayLike, n_rows: int) -> Floats:
    weights = check_vector(sample_weight, "sample_weight", n_rows, "row")
    require_non_negative(weights, "sample_weight")
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError("sample_weight is zero for every row")
    if not np.isfinite(total):
        raise ValueError("sample_weight is too large to sum; rescale it")
    return weights


def check_matrix(X: Matrix, *, scan: bool = True) -> Matrix:
    """Return X in one of the forms that `Dataset` allows."""
    if not sparse.issparse(X):
        require_numeric_columns(X, "X")
        X = real_array(X, "X")
    if X.ndim != 2:
        hint = "; for one column, pass X.reshape(-1, 1)" if X.ndim == 1 else ""
        raise ValueError(f"X must have two dimensions, got shape {X.shape}{hint}")
    if 0 in X.shape:
        raise ValueError(f"X has no {'rows' if X.shape[0] == 0 else 'columns'}: shape {X.shape}")
    if sparse.issparse(X):
        return _check_sparse(X)
    if scan:
        require_finite(X, "X")
    return X


def _check_sparse(X: Matrix) -> Matrix:
    if X.dtype.kind not in "biuf":
        raise TypeError(f"X must hold real numbers, got dtype {X.dtype}")
    try:
        if X.format not in ("csr", "csc"):
            X = (X if X.dtype.kind == "b" else X.astype(np.float64, copy=False)).tocsc()
        # A new wrapper, because SciPy's checks replace attributes and cache flags.
        layout = sparse.csr_array if X.format == "csr" else sparse.csc_array
        values = np.ascontiguousarray(X.data, dtype=np.float64)
        X = layout((values, *map(np.ascontiguousarray, (X.indices, X.indptr))), shape=X.shape)
        X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}") from None
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    if not np.isfinite(X.data).all():
        entries = X.tocoo()
        first = np.argmin(np.isfinite(entries.data))
        raise not_finite("X", entries.data[first], [int(axis[first]) for axis in entries.coords])
    return X
