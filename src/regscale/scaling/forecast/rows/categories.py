"""One-hot blocks of columns, and the levels that the pilot has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regscale.data.types import Floats, Indices, Matrix

_FEWEST_LEVELS = 4
_CHANCE_OVERLAPS = 5  # columns that would overlap this often by chance, and never do, are a block
_UNSEEN_A_SINGLETON = 4  # levels that stand for all the unseen, for each that was seen once


@dataclass(frozen=True, eq=False)
class Category:
    """Neighbouring columns of two values, of which no row has more than one at its higher."""

    columns: Indices
    codes: Indices  # each pilot row's place in `columns`, or -1

    @property
    def counts(self) -> Indices:
        """Rows of each level."""
        return np.bincount(self.codes + 1, minlength=len(self.columns) + 1)[1:]

    @property
    def singletons(self) -> Indices:
        """The pilot's rows that are alone in their level."""
        return np.flatnonzero(np.append(self.counts, 0)[self.codes] == 1)

    @property
    def models(self) -> Indices:
        """For each unseen level, the pilot's row that its rows are like.

        Levels seen once are the best sample there is of those not seen. So each stands for a few
        of them, which get its effect, and its values in the other columns.
        """
        return np.tile(self.singletons, _UNSEEN_A_SINGLETON)

    @property
    def twins(self) -> Indices:
        """For each unseen level, the column of the level that it acts like."""
        return self.columns[self.codes[self.models]]

    def draw_unseen(self, origins: Indices, rng: np.random.Generator) -> Indices:
        """Choose a new level for some copies of the pilot's rows. The others get -1.

        This is the Pitman-Yor process. Each level gives up the same fraction of one row, set so
        that new levels have Good and Turing's share: that of the levels seen once. The same
        fraction sets how slowly their frequencies fall.
        """
        counts, n_unseen = self.counts, len(self.models)
        discount = np.mean(counts == 1)
        chances = np.append(discount / counts, 0)[self.codes[origins]]
        shares = (1 + np.arange(n_unseen) / len(counts)) ** (-1 / discount)
        levels = rng.choice(n_unseen, len(origins), p=shares / shares.sum())
        return np.where(rng.random(len(origins)) < chances, levels, -1)


@dataclass(frozen=True, eq=False)
class Indicators:
    """Each column's lowest value, and its step to the only other one, or zero if there is none."""

    low: Floats
    step: Floats
    categories: list[Category]

    @property
    def twins(self) -> Indices:
        """The columns that those added for unseen levels act like."""
        return np.concatenate(
            [np.empty(0, dtype=np.intp), *(each.twins for each in self.categories)]
        )

    @classmethod
    def of(cls, X: Matrix) -> "Indicators":
        """Read an array or a CSC matrix."""
        n_rows, n_columns = X.shape
        if sparse.issparse(X):
            low, high = (np.ravel(end.toarray()) for end in (X.min(axis=0), X.max(axis=0)))
            column = np.repeat(np.arange(n_columns), np.diff(X.indptr))
            inner = np.bincount(column, X.data != high[column], n_columns)
            two_valued = (inner == 0) & (low == 0)
        else:
            low, high = X.min(axis=0), X.max(axis=0)
            two_valued = np.all((low == X) | (high == X), axis=0)
        step = (high - low) * two_valued

        def active(j: int) -> Indices:
            if sparse.issparse(X):
                return np.asarray(X.indices[X.indptr[j] : X.indptr[j + 1]])
            return np.flatnonzero(X[:, j] == high[j])

        categories, columns, codes = [], list[int](), np.full(n_rows, -1, dtype=np.intp)
        for j in [*np.flatnonzero(high > low), None]:
            rows = None if j is None or not step[j] else active(j)
            if columns and (rows is None or (codes[rows] >= 0).any()):
                run = Category(np.array(columns), codes)
                if len(columns) >= _FEWEST_LEVELS and _is_exclusive(run.counts, n_rows):
                    categories.append(run)
                columns, codes = [], np.full(n_rows, -1, dtype=np.intp)
            if j is not None and rows is not None:
                codes[rows] = len(columns)
                columns.append(j)
        return cls(low, step, categories)


def _is_exclusive(counts: Indices, n_rows: int) -> bool:
    return bool((counts.sum() ** 2.0 - counts @ (1.0 * counts)) / 2 > _CHANCE_OVERLAPS * n_rows)
