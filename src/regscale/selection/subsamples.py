"""Nested random subsamples of a split's training rows."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np

from regscale.data.types import Indices
from regscale.selection.folds import Folds, Split, Subset, union

# A training set is the union of every `added` so far, plus its own `partial` rows.
Step = tuple[Subset, Indices]


def whole_training_set(split: Split) -> list[Step]:
    """Return the one step that takes every training row."""
    return [(union(split.stripes), Subset().rows)]


def exact_steps(folds: Folds, split: Split, sizes: Indices, rng: np.random.Generator) -> list[Step]:
    """Reach each rising size with whole stripes, then the first rows of the next, shuffled."""
    ends = [0, *accumulate(map(folds.size, split.stripes))]
    steps, taken, shuffled = [], 0, None
    for size in sizes:
        whole = bisect_right(ends, size) - 1
        if whole > taken:
            shuffled = None
        partial = Subset().rows
        if size > ends[whole]:
            if shuffled is None:
                shuffled = _shuffle(folds, split.stripes[whole], rng)
            partial = shuffled[: size - ends[whole]]
        steps.append((union(split.stripes[taken:whole]), partial))
        taken = whole
    return steps


def nearest_steps(folds: Folds, split: Split, sizes: Indices, every_row: int) -> list[Step]:
    """Come as near to each rising size as whole stripes allow. ``every_row`` takes them all."""
    ends = np.cumsum([folds.size(stripe) for stripe in split.stripes])
    distance = np.where(ends > 0, np.abs(ends - sizes[:, None]), np.inf)
    counts = np.where(sizes >= every_row, len(ends), distance.argmin(axis=1) + 1)
    return [
        (union(split.stripes[start:stop]), Subset().rows)
        for start, stop in zip([0, *counts[:-1]], counts, strict=True)
    ]


def _shuffle(folds: Folds, stripe: Subset, rng: np.random.Generator) -> Indices:
    """Order the rows at random, a group at a time: fewer rows would mean fewer groups."""
    rows = rng.permutation(folds.rows(stripe))
    if folds.row_groups is None:
        return rows if folds.strata is None else rows[_interleave(folds.strata[rows])]
    labels, group = np.unique(folds.row_groups[rows], return_inverse=True)
    return rows[np.argsort(rng.permutation(len(labels))[group], kind="stable")]


def _interleave(strata: Indices) -> Indices:
    """Order rows so that any first few hold each class in proportion, rounded up."""
    counts = np.bincount(strata)
    rank = np.empty(len(strata))
    rank[np.argsort(strata, kind="stable")] = np.arange(len(strata))
    rank -= (np.cumsum(counts) - counts)[strata]
    return np.argsort(rank / counts[strata], kind="stable")
