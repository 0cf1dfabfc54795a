"""Splits that test on rows later than those trained on."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats, Indices


def forward_splits(
    times: Floats, n_folds: int, groups: NDArray[Any] | None = None, seed: int = 0
) -> list[tuple[Indices, Indices]]:
    """Test each row of the later half once. Rows of one time are never parted.

    Each stretch of time is trained on all that came before. With ``groups``, each fold of groups is
    instead trained on the earlier half of the others. A split that lacks either side is left out.
    """
    starts = np.quantile(
        times[times > -np.inf], np.linspace(0.5, 1, n_folds + 1)[:-1], method="higher"
    )
    edges = [*np.unique(np.maximum(starts, np.unique(times)[1])), np.inf]
    sides = [(times < start, (start <= times) & (times < end)) for start, end in pairwise(edges)]
    if groups is not None:
        distinct, codes = np.unique(groups, return_inverse=True)
        fold = np.random.default_rng(seed).permutation(len(distinct))[codes] % n_folds
        is_early = sides[0][0]
        sides = [(is_early & (fold != k), ~is_early & (fold == k)) for k in range(n_folds)]
    return [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in sides if a.any() and b.any()]
