"""Which rows train and which are held out.

Rows are grouped into *cells*, and every training or held-out set is some whole cells plus a few
loose rows. On tall data each cell is then measured once, however many folds, repeats and sizes
use it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isqrt
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.limits import require_room
from regscale.data.summary import Summary
from regscale.data.types import Indices
from regscale.data.validation import check_count, number_labels

NOTHING: Indices = np.empty(0, dtype=np.intp)
_FEWEST_CELLS_A_FOLD = 4  # with fewer, dealing them anew would hardly change the folds
_MOST_ATOMS = 256
_STRIPES_OF_DEFAULT_SIZES = 128


@dataclass(frozen=True, eq=False)
class Subset:
    """Some whole cells, and loose rows."""

    cells: Indices = field(default_factory=lambda: NOTHING)
    rows: Indices = field(default_factory=lambda: NOTHING)


@dataclass(frozen=True, eq=False)
class Split:
    """Held-out rows, and the training rows in the order that subsamples take them.

    Each stripe is a fair sample of the training rows.
    """

    test: Subset
    stripes: list[Subset]


@dataclass(frozen=True, eq=False)
class Folds:
    """The splits of every repeat, one repeat after another."""

    splits: list[Split]
    cell_sizes: Indices
    cells: list[Indices]  # the rows of each; a summary has none to list
    loose: Indices = field(default_factory=lambda: NOTHING)  # rows in no cell
    row_groups: Indices | None = None
    strata: Indices | None = None  # each row's class, whose shares subsamples keep
    fewest_of_a_class: int = 1  # in a subsample
    fold_cells: int = 1  # if splits list their cells a fold at a time, the cells of a fold

    @property
    def most_training_rows(self) -> int:
        """The size of the largest training set."""
        return max(self.size(union(split.stripes)) for split in self.splits)

    def size(self, subset: Subset) -> int:
        """Count the rows of a subset."""
        return sum(self.cell_sizes[subset.cells].tolist(), len(subset.rows))

    def rows(self, subset: Subset) -> Indices:
        """List the rows of a subset."""
        return np.concatenate([*(self.cells[cell] for cell in subset.cells), subset.rows])

    def sorted_rows(self, subset: Subset) -> Indices:
        """List the rows of a subset, rising."""
        return np.sort(self.rows(subset))

    def round_up(self, rows: Indices) -> tuple[Subset, Indices]:
        """Complete the cells of which these are most of the rows. Returns the rows added too."""
        owners = self._owners[rows]
        is_most = 2 * np.bincount(owners, minlength=len(self.cells) + 1)[:-1] > self.cell_sizes
        cells, inside = np.flatnonzero(is_most), np.append(is_most, False)[owners]
        added = np.setxor1d(self.rows(Subset(cells)), rows[inside], assume_unique=True)
        return Subset(cells, rows[~inside]), added

    @cached_property
    def _owners(self) -> Indices:
        """Each row's cell, or the number of cells for a loose row."""
        owners = np.full(self.cell_sizes.sum() + len(self.loose), len(self.cells))
        for number, rows in enumerate(self.cells):
            owners[rows] = number
        return owners


def union(subsets: list[Subset]) -> Subset:
    """Join disjoint subsets."""
    return Subset(
        np.concatenate([NOTHING, *(subset.cells for subset in subsets)]),
        np.concatenate([NOTHING, *(subset.rows for subset in subsets)]),
    )


def make_folds(
    source: Data,
    cv: Any,
    groups: ArrayLike | None,
    rng: np.random.Generator,
    repeats: int | None = None,
) -> Folds:
    """Split the rows. ``repeats=None`` means one set of folds that will not be subsampled.

    A count of folds gives each its share of every class.
    """
    if isinstance(source, Summary):
        if groups is not None or not isinstance(cv, Integral):
            name = "groups" if groups is not None else "cv other than a count"
            raise ValueError(f"{name} cannot be used with a summary, whose rows are shuffled")
        return _deal_summary(source, check_count(cv, "cv", 2), repeats or 1, rng)
    source = source.rows("folds are made of rows")
    if groups is not None and np.shape(groups) != (source.n_rows,):
        raise ValueError(
            f"groups must have one label for each row of X ({source.n_rows}), "
            f"got shape {np.shape(groups)}"
        )
    strata = source.kinds()
    return replace(_split_rows(source, cv, groups, strata, rng, repeats), strata=strata)


def _split_rows(
    source: Dataset,
    cv: Any,
    groups: ArrayLike | None,
    strata: Indices | None,
    rng: np.random.Generator,
    repeats: int | None,
) -> Folds:
    n = source.n_rows
    # A cell costs memory and merging; a subsample that ends inside a stripe costs a read of its
    # rows. The root balances the two. The stripes of given splits hold several cells each.
    cell_rows = isqrt(10 * n if isinstance(cv, Integral) else n)
    # Cells are for moments, which classes never use.
    one_cell = repeats is None or strata is not None
    fewest_rows = 2 * source.n_columns  # or a cell's moments would rival its rows in size
    most_cells = 1 if one_cell else n // max(fewest_rows, cell_rows)
    if not isinstance(cv, Integral):
        return _follow_splits(_list_splits(cv, source, groups), n, repeats or 1, most_cells, rng)
    n_folds = check_count(cv, "cv", 2)
    if groups is not None:
        return _deal_groups(
            number_labels(groups, "groups"), strata, n_folds, repeats or 1, most_cells, rng
        )
    if n_folds > n:
        raise ValueError(f"cv={n_folds} is more folds than the {n} rows of X")
    if repeats is None and strata is None:
        return _deal_cells(n, n_folds, 1, 1, rng)
    if repeats is None or most_cells < _FEWEST_CELLS_A_FOLD * n_folds:
        return _deal_rows(n, strata, n_folds, repeats or 1, rng)
    per_fold = _power_of_two(most_cells // n_folds)
    # The smallest size would end inside a cell, and every split would read those rows again.
    too_few = per_fold * (n_folds - 1) < _STRIPES_OF_DEFAULT_SIZES
    if too_few and n // (2 * per_fold * n_folds) >= fewest_rows:
        per_fold *= 2
    return _deal_cells(n, n_folds, repeats, per_fold, rng)


def _power_of_two(most: int) -> int:
    """Round a count of stripes down, so that the default sizes, which halve, end between them."""
    return 1 << max(most.bit_length() - 1, 0)


def _folds(splits: list[Split], cells: list[Indices], **rest: Any) -> Folds:
    return Folds(splits, np.array([len(cell) for cell in cells], dtype=np.intp), cells, **rest)


def listed_folds(
    pairs: list[tuple[Indices, Indices]],
    n: int,
    strata: Indices | None = None,
    groups: Indices | None = None,
) -> Folds:
    """Make folds without cells, from the training and the held-out rows of each split."""
    splits = [Split(Subset(rows=test), [Subset(rows=train)]) for train, test in pairs]
    return _folds(splits, [], loose=np.arange(n, dtype=np.intp), row_groups=groups, strata=strata)


def _one_by_one(cells: Indices) -> list[Subset]:
    return [Subset(cell) for cell in cells[:, None]]


def _deal_rows(
    n: int, strata: Indices | None, n_folds: int, repeats: int, rng: np.random.Generator
) -> Folds:
    require_room(n * n_folds * repeats, "the rows of every fold", "use fewer repeats or folds")
    pairs = []
    for _ in range(repeats):
        places = rng.permutation(n)
        if strata is not None:  # one class is dealt after another
            places[np.lexsort((places, strata))] = np.arange(n, dtype=np.intp)
        fold = places % n_folds
        pairs += [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]
    return listed_folds(pairs, n)


def _deal_cells(
    n: int, n_folds: int, repeats: int, per_fold: int, rng: np.random.Generator
) -> Folds:
    """Cut shuffled rows into equal cells, and deal the cells into new folds for each repeat.

    A fold is as fair a sample as any, so subsamples take the folds after the held-out one in turn.
    """
    count = n_folds * per_fold
    shuffled = rng.permutation(n)
    loose = shuffled[: n % count]
    cells = list(np.sort(shuffled[n % count :].reshape(count, -1), axis=1))
    loose_fold = np.arange(len(loose), dtype=np.intp) % n_folds
    splits, stripes = [], _one_by_one(np.arange(count, dtype=np.intp))
    for _ in range(repeats):
        dealt = np.argsort(rng.permutation(count)).reshape(n_folds, per_fold)
        for k in range(n_folds):
            order = np.roll(dealt, -k, axis=0)[1:].ravel()
            train = [stripes[cell] for cell in order]
            test = Subset(dealt[k], loose[loose_fold == k])
            splits.append(Split(test, [*train, Subset(rows=loose[loose_fold != k])]))
    return _folds(splits, cells, loose=loose, fold_cells=per_fold)


def _deal_groups(
    groups: Indices,
    strata: Indices | None,
    n_folds: int,
    repeats: int,
    most_cells: int,
    rng: np.random.Generator,
) -> Folds:
    """Make cells of whole groups, and deal each to the fold that has least of what it holds."""
    n_groups = int(groups.max()) + 1
    if n_folds > n_groups:
        raise ValueError(f"cv={n_folds} is more folds than the {n_groups} distinct groups")
    groups = rng.permutation(n_groups)[groups]
    cells = _rows_by_label(groups % max(most_cells, 8 * n_folds))
    strata = np.zeros(len(groups), dtype=np.intp) if strata is None else strata
    totals = np.maximum(np.bincount(strata), 1)
    counts = np.array([np.bincount(strata[cell], minlength=len(totals)) for cell in cells])
    splits = []
    for _ in range(repeats):
        fold, filled = np.empty(len(cells), dtype=np.intp), np.zeros((n_folds, len(totals)))
        for cell in rng.permutation(len(cells)):
            # This adds least to the squares of the folds' shares of each class.
            fold[cell] = np.lexsort((filled.sum(axis=1), filled @ (counts[cell] / totals**2.0)))[0]
            filled[fold[cell]] += counts[cell]
        for k in range(n_folds):
            stripes = _one_by_one(rng.permutation(np.flatnonzero(fold != k)))
            splits.append(Split(Subset(np.flatnonzero(fold == k)), stripes))
    return _folds(splits, cells, row_groups=groups)


def _deal_summary(summary: Summary, n_folds: int, repeats: int, rng: np.random.Generator) -> Folds:
    """Deal each level's blocks into folds. Subsamples take the smallest blocks first."""
    sizes = np.array([[block.n_rows for block in level] for level in summary.blocks], dtype=np.intp)
    if n_folds > sizes.shape[1]:
        raise ValueError(f"cv={n_folds} is more than the {sizes.shape[1]} folds a summary allows")
    numbers = np.arange(sizes.size, dtype=np.intp).reshape(sizes.shape)
    fold = np.arange(sizes.shape[1], dtype=np.intp) % n_folds
    splits = []
    for _ in range(repeats):
        dealt = rng.permuted(numbers, axis=1)
        for k in range(n_folds):
            train = rng.permuted(dealt[:, fold != k], axis=1).ravel()
            splits.append(Split(Subset(dealt[:, fold == k].ravel()), _one_by_one(train)))
    return Folds(splits, sizes.ravel(), [])


def _rows_by_label(labels: Indices) -> list[Indices]:
    """List the rows of each label that occurs."""
    counts = np.bincount(labels)
    narrow = labels.astype(np.min_scalar_type(len(counts)))  # which NumPy sorts in linear time
    return np.split(np.argsort(narrow, kind="stable"), np.cumsum(counts[counts > 0])[:-1])


def _list_splits(cv: Any, data: Dataset, groups: ArrayLike | None) -> list[tuple[Indices, Indices]]:
    if hasattr(cv, "split") and not isinstance(cv, (str, bytes)):
        try:
            y = data.y if data.classes is None else data.y.astype(np.intp)
            cv = list(cv.split(data.X, y, groups))
        except ValueError as error:
            raise ValueError(f"cv could not split the rows: {error}") from None
    try:
        pairs = [(train, test) for train, test in cv]
    except (TypeError, ValueError):
        raise TypeError("cv must be a count, a splitter or a list of (train, test) pairs") from None
    if not pairs:
        raise ValueError("cv has no splits")
    return [(_check_rows(a, data.n_rows), _check_rows(b, data.n_rows)) for a, b in pairs]


def _check_rows(part: ArrayLike, n: int) -> Indices:
    rows = np.asarray(part)
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError("cv has a split with no training rows or no held-out rows")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n:
        raise ValueError(f"cv must give rows as integers from 0 to {n - 1}, or as masks")
    return rows.astype(np.intp, copy=False)


def _atoms(pairs: list[tuple[Indices, Indices]], n: int) -> Indices | None:
    """Label alike the rows that every split treats alike, unless that makes too many kinds."""
    atoms: Indices | None = np.zeros(n, dtype=np.intp)
    for train, test in pairs:
        role = np.zeros(n, dtype=np.intp)
        role[train] = 1
        if role[test].any():
            raise ValueError("cv has a split whose held-out rows are among its training rows")
        role[test] = 2
        if atoms is not None and np.count_nonzero(role) == len(train) + len(test):
            kinds = 3 * atoms + role
            number = np.cumsum(np.bincount(kinds) > 0) - 1
            atoms = number[kinds] if number[-1] < _MOST_ATOMS else None
        else:
            atoms = None  # a bootstrap, whose repeated rows no cell could count twice
    return atoms


def _follow_splits(
    pairs: list[tuple[Indices, Indices]],
    n: int,
    repeats: int,
    most_cells: int,
    rng: np.random.Generator,
) -> Folds:
    """Keep the given splits in every repeat. Only the order of subsampling changes."""
    atoms = _atoms(pairs, n)
    if atoms is None:
        return listed_folds(pairs * repeats, n)
    # Atoms may differ in kind, as the folds of sorted rows do, so every stripe cuts across all.
    # What does not divide evenly goes to one last stripe.
    n_stripes = _power_of_two(most_cells // (int(atoms.max()) + 1))
    stripe = np.zeros(n, dtype=np.intp)
    for rows in _rows_by_label(atoms) if n_stripes > 1 else []:
        places = rng.permutation(len(rows))
        stripe[rows] = np.where(places < len(rows) % n_stripes, n_stripes, places % n_stripes)
    cells = _rows_by_label(atoms * (n_stripes + 1) + stripe)
    first = np.array([cell[0] for cell in cells])
    splits = []
    for _ in range(repeats):
        for train, test in pairs:
            trains, tests = (np.isin(first, rows, kind="table") for rows in (train, test))
            stripes = [
                Subset(np.flatnonzero(trains & (stripe[first] == s)))
                for s in [*rng.permutation(n_stripes), n_stripes]
            ]
            splits.append(Split(Subset(np.flatnonzero(tests)), stripes))
    return _folds(splits, cells)
