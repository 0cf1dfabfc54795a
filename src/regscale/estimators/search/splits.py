"""The rows that a search may use, their folds, and the nested training sets within each fold."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from regscale.data.types import Indices, Mask, Matrix
from regscale.data.validation import check_count
from regscale.estimators.search.trials import Split, count_rows

_REPEATS = 2
_MAX_SIZES = 4
_MIN_SIZE = 20
# Subsamples take whole groups if the search's rows hold at least this many of them.
_MIN_WHOLE_GROUPS = 50


@dataclass(frozen=True)
class SearchSplits:
    """``folds`` index into ``rows``. The first ``size`` of a training set are its subsample."""

    rows: Indices
    folds: list[Split]
    sizes: Indices

    def subsample(self, split: int, step: int) -> Split:
        """Return a split with ``sizes[step]`` training rows, in the order that they have in X."""
        train, test = self.folds[split]
        return np.sort(train[: self.sizes[step]]), test


@dataclass(frozen=True)
class _Shuffler:
    """Orders rows at random so that every prefix is a fair subsample.

    A unit is a row, or a group that stays whole. ``labels`` number the classes, rarest first.
    """

    labels: Indices
    units: Indices
    rng: np.random.Generator

    def __call__(self, rows: Indices, guaranteed: int) -> Indices:
        """Keep the classes in proportion, after starting with ``guaranteed`` units of each."""
        units, unit_of_row = np.unique(self.units[rows], return_inverse=True)
        labels = np.full(len(units), self.labels.max())
        np.minimum.at(labels, unit_of_row, self.labels[rows])
        counts = np.bincount(labels)
        rank = np.empty(len(units))
        rank[np.lexsort((self.rng.random(len(units)), labels))] = np.arange(len(units))
        rank -= (np.cumsum(counts) - counts)[labels]
        rank += self.rng.random(len(units))
        place = np.where(rank < guaranteed, rank - guaranteed, rank / counts[labels])
        return rows[np.argsort(place[unit_of_row], kind="stable")]


def draw_splits(
    X: Matrix,
    y: Matrix,
    cv: Any,
    split_params: dict[str, Any],
    *,
    search_rows: int,
    stratify: bool,
    rng: np.random.Generator,
) -> SearchSplits:
    """Draw at most ``search_rows`` rows, split them, and choose the training sizes."""
    everything = np.arange(count_rows(X) or 0, dtype=np.intp)
    budget = min(search_rows, len(everything))
    labels = _number_by_rarity(y, "y") if stratify else np.zeros_like(everything)
    groups = split_params.get("groups")
    if groups is not None:
        groups = _number_by_rarity(groups, "groups")
    units = everything
    if groups is not None and np.bincount(groups)[groups].mean() * _MIN_WHOLE_GROUPS <= budget:
        units = groups
    shuffle = _Shuffler(labels, units, rng)
    n_classes = int(labels.max()) + 1

    folds = check_count(cv, "cv", 2) if isinstance(cv, Integral) else 5
    # A rare class gets a row for each fold, unless that would upset the classes' proportions.
    guaranteed = min(folds, max(budget // (4 * n_classes), 1))
    rows = np.sort(shuffle(everything, guaranteed)[:budget])
    if cv is None or isinstance(cv, Integral):
        apart = None if groups is None else groups[rows]
        splits = [
            (rows[train], rows[test])
            for _ in range(_REPEATS)
            for train, test in _draw_folds(folds, labels[rows], apart, rng)
        ]
    else:
        # A splitter may depend on the rows' positions, so it sees all of them.
        chosen = np.isin(everything, rows)
        given = check_cv(cv).split(X, y, **split_params)
        splits = [(_among(chosen, train), _among(chosen, test)) for train, test in given]
    splits = [
        (np.searchsorted(rows, shuffle(train, 2)), np.searchsorted(rows, test))
        for train, test in splits
        if len(train) and len(test)
    ]
    if not splits:
        raise ValueError(f"cv has no split with training and test rows among the {budget} searched")
    return SearchSplits(rows, splits, _choose_sizes(splits, max(_MIN_SIZE, 4 * n_classes)))


def _number_by_rarity(values: Matrix, name: str) -> Indices:
    try:
        _, codes, counts = np.unique(np.ravel(values), return_inverse=True, return_counts=True)
    except TypeError as error:
        raise TypeError(f"{name} must hold labels of one type, none missing: {error}") from None
    return np.argsort(np.argsort(counts, kind="stable"))[codes]


def _among(chosen: Mask, part: Any) -> Indices:
    try:
        rows = np.arange(len(chosen))[np.asarray(part)] if len(part) else np.arange(0)
    except IndexError as error:
        raise ValueError(f"cv must give positions of rows of X: {error}") from None
    return np.asarray(rows[chosen[rows]])


def _draw_folds(
    folds: int, labels: Indices, groups: Indices | None, rng: np.random.Generator
) -> list[Split]:
    count = len(labels) if groups is None else len(np.unique(groups))
    if count < folds:
        found = f"n_samples={count}" if groups is None else f"{count} groups"
        raise ValueError(f"cv={folds} is more folds than X and search_rows allow: {found}")
    if groups is not None:
        kind = StratifiedGroupKFold if labels.any() else GroupKFold
        splitter = kind(folds, shuffle=True, random_state=int(rng.integers(2**31)))
        return list(splitter.split(labels, labels, groups))
    # Dealing the rows out class by class stratifies, however rare a class is.
    fold = np.empty(count, dtype=np.intp)
    fold[np.lexsort((rng.random(count), labels))] = np.arange(count) % folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def _choose_sizes(splits: list[Split], smallest: int) -> Indices:
    """Halve from the largest size that the splits reach, leaving aside unusually short ones."""
    lengths = np.array([len(train) for train, _ in splits])
    largest = lengths[lengths >= 0.8 * np.median(lengths)].min()
    sizes = largest // 2 ** np.arange(_MAX_SIZES)[::-1]
    return np.asarray(sizes[sizes >= min(smallest, largest)])
