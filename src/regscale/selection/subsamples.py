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


def training_set(steps: list[Step]) -> Subset:
    """Return the rows of the last of some steps."""
    return union([*(added for added, _ in steps), Subset(rows=steps[-1][1])])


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
                rows = folds.rows(split.stripes[whole])
                shuffled = fair_order(
                    rows, folds.strata, folds.row_groups, rng, folds.fewest_of_a_class
                )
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


def fair_order(
    rows: Indices,
    strata: Indices | None,
    groups: Indices | None,
    rng: np.random.Generator,
    guaranteed: int,
) -> Indices:
    """Shuffle rows so that any first few are a fair subsample.

    Groups stay whole, since fewer rows would mean fewer groups. After ``guaranteed`` rows or
    groups of each class, the classes come in proportion.
    """
    rows = rng.permutation(rows)
    if groups is None:
        return rows if strata is None else rows[_interleave(strata[rows], guaranteed)]
    labels, group = np.unique(groups[rows], return_inverse=True)
    places = rng.permutation(len(labels))[group]
    if strata is not None:  # a group counts as its rarest class
        rarity = np.bincount(strata).argsort(kind="stable").argsort()
        rarest = np.full(len(labels), rarity.max())
        np.minimum.at(rarest, places, rarity[strata[rows]])
        places = _interleave(rarest, guaranteed).argsort()[places]
    return rows[np.argsort(places, kind="stable")]


def _interleave(strata: Indices, guaranteed: int) -> Indices:
    counts = np.bincount(strata)
    rank = np.empty(len(strata))
    rank[np.argsort(strata, kind="stable")] = np.arange(len(strata))
    rank -= (np.cumsum(counts) - counts)[strata]
    places = np.where(rank < guaranteed, rank - guaranteed, rank / counts[strata])
    return np.argsort(places, kind="stable")
