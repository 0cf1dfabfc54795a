"""Terms made of ramps. A ramp is ``clip(x, low, high) - centre``, for one column x.

A ramp from a knot to an end of the column is a hinge. One term is a ramp, or the product of two.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse

from regscale.data.types import Floats, Indices, Mask, Matrix

ALONE = -1  # the second ramp of a term that has only one
_BLOCK_ROWS = 4096
_DENSE_COLUMNS = 500  # up to here a sparse X is made dense, as its terms are


@dataclass(frozen=True, eq=False)
class Ramps:
    """An entry for each ramp."""

    column: Indices
    low: Floats
    high: Floats
    centre: Floats

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, kept: Indices | Mask) -> Self:
        return type(self)(*(values[kept] for values in vars(self).values()))

    @classmethod
    def join(cls, parts: "list[Ramps]") -> "Ramps":
        """Put several sets end to end."""
        parts = [cls(np.empty(0, np.intp), *np.empty((3, 0))), *parts]
        return cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))

    def values(self, X: Matrix) -> Floats:
        """Return a row for each ramp, with its value on each row of X."""
        used, places = np.unique(self.column, return_inverse=True)
        found = dense_columns(X, used)[places]
        np.clip(found, self.low[:, None], self.high[:, None], out=found)
        found -= self.centre[:, None]
        return found


@dataclass(frozen=True, eq=False)
class Terms:
    """For each term, its one or two places among ``ramps``, and its factor in the L1 penalty."""

    ramps: Ramps
    first: Indices
    second: Indices
    weight: Floats

    @classmethod
    def none(cls) -> "Terms":
        """Return no terms."""
        return cls(Ramps.join([]), np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, kept: Indices | Mask) -> "Terms":
        """Keep some terms, and only the ramps that they use."""
        first, second = self.first[kept], self.second[kept]
        used = np.setdiff1d(np.append(first, second), [ALONE]).astype(np.intp)
        places = np.where(second == ALONE, ALONE, np.searchsorted(used, second))
        return Terms(self.ramps[used], np.searchsorted(used, first), places, self.weight[kept])

    @property
    def is_pair(self) -> Mask:
        """Whether each term is a product."""
        return np.asarray(self.second != ALONE)

    @property
    def columns(self) -> Indices:
        """Each term's two columns of X. A curve has its one twice."""
        places = np.column_stack([self.first, np.where(self.is_pair, self.second, self.first)])
        return np.asarray(self.ramps.column[places])

    def values(self, X: Matrix, out: Floats | None = None) -> Floats:
        """Return a row for each term, with its value on each row of X."""
        ramps = self.ramps.values(X)
        out = np.empty((len(self), X.shape[0])) if out is None else out
        for row, first, second in zip(out, self.first, self.second, strict=True):
            np.multiply(ramps[first], 1 if second == ALONE else ramps[second], out=row)
        return out

    def dot(self, X: Matrix, coefs: Floats) -> Floats:
        """Return the terms' part of the linear predictor, a few rows of X at a time."""
        starts = range(0, max(X.shape[0], 1), _BLOCK_ROWS)
        return np.concatenate([coefs @ self.values(X[k : k + _BLOCK_ROWS]) for k in starts], -1)

    def append_to(self, X: Matrix) -> Matrix:
        """Return the columns of X, and then one for each term."""
        if not len(self):
            return X
        (n, p), X = X.shape, as_solved(X)
        if sparse.issparse(X):
            return sparse.hstack([X, sparse.csc_array(self.values(X).T)], "csc")
        design = np.empty((p + len(self), n))
        design[:p] = X.T
        self.values(X, design[p:])
        return design.T


def as_solved(X: Matrix) -> Matrix:
    """Lay X out by columns, as terms read it and as they are solved beside it."""
    if not sparse.issparse(X):
        return np.asfortranarray(X, dtype=np.float64)
    return X.toarray(order="F") if X.shape[1] <= _DENSE_COLUMNS else sparse.csc_array(X)


def dense_columns(X: Matrix, columns: Indices) -> Floats:
    """Return some columns of X, as the rows of a new array."""
    part = X[:, columns].T
    return np.ascontiguousarray(part.toarray() if sparse.issparse(part) else part, dtype=np.float64)
