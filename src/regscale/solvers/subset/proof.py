"""Branch and bound, within a budget, to prove or improve the subsets of a local search."""

import numpy as np
from scipy.linalg import lapack

from regscale._ext.subset_tree import Tree
from regscale.data.types import Floats, Indices, Mask
from regscale.runtime.threads import poll
from regscale.solvers.ridge.orthogonal import triangle_of
from regscale.solvers.subset.gram_rows import WholeGram
from regscale.solvers.subset.local_search import SLACK, LocalSearch

# One node costs a sixth of the cube of this, so a wider tree could not get far.
MOST_COLUMNS = 256
_NO_VARIANCE = 1e-13  # a column with less of its own is, to rounding, a sum of the others
_ROUNDING = 1e-9  # by which two ways to compute a residual sum may differ, as a share of y's


def prove(search: LocalSearch, wanted: Mask, max_work: float) -> Mask:
    """Say which sizes are proved best, having tried the wanted ones. Improves ``search``.

    Sizes count the columns beside the forced ones, and ``wanted`` has an entry for each from 0.
    """
    proved = _plainly_best(search, len(wanted))
    gram, sizes = search.gram, np.arange(len(wanted), dtype=np.intp)
    wanted = wanted & ~proved & (sizes < len(search.best))
    free = np.setdiff1d(np.flatnonzero(gram.diagonal), search.forced)
    if not (wanted.any() and max_work and isinstance(gram, WholeGram)) or len(free) > MOST_COLUMNS:
        return proved
    count = len(search.best)
    known = np.array([search.best[size].residual for size in range(count)])
    least, members = known.copy(), np.zeros((count, count), dtype=np.intp)
    tree = Tree(_root(gram.matrix, search.forced, free), least, members, SLACK, poll)
    proved[:count] |= _spend(tree, wanted[:count], max_work)
    improved = np.flatnonzero(least < known)
    search.improve([np.append(search.forced, free[members[size, :size]]) for size in improved])
    for size in improved.tolist():
        # The search refuses columns so nearly dependent that their fit would be inaccurate.
        proved[size] &= search.best[size].residual <= least[size] + _ROUNDING
    return proved


def _plainly_best(search: LocalSearch, count: int) -> Mask:
    """Find the sizes that need no tree: none or one column, an exact fit, or the full rank."""
    proved, largest = np.zeros(count, dtype=bool), len(search.best) - 1
    proved[:2] = True
    for size in range(count):
        proved[size] |= search.best[min(size, largest)].residual <= SLACK
    if largest < search.most and isinstance(search.gram, WholeGram):
        # Columns that are only nearly dependent stop the search too, and then the choice matters.
        rank = lapack.dpstrf(search.gram.matrix[:-1, :-1], tol=_NO_VARIANCE)[2]
        proved[largest:] |= rank <= len(search.best[largest].support)
    return proved


def _spend(tree: Tree, wanted: Mask, max_work: float) -> Mask:
    """Try all sizes at once, which shares the work. Failing that, take the cheap ends singly."""
    proved = tree.prove(wanted, 0.7 * max_work)
    for direction, share in ((1, 0.85), (-1, 1.0)):
        for size in np.flatnonzero(wanted & ~proved)[::direction] if wanted.sum() > 1 else ():
            if not tree.prove(np.arange(len(wanted)) == size, share * max_work)[size]:
                break
            proved[size] = True
    return proved


def _root(matrix: Floats, forced: Indices, free: Indices) -> Floats:
    """Return a triangular factor of the free columns and y, with the forced ones projected out."""
    order = np.concatenate([forced, free, [len(matrix) - 1]])
    # Pivoting makes the factor of dependent columns a true root. QR restores their order.
    upper, pivots, rank, _ = lapack.dpstrf(matrix[np.ix_(order, order)], tol=_NO_VARIANCE)
    root = np.zeros((len(order),) * 2)
    root[:rank, pivots - 1] = np.triu(upper[:rank])
    return np.ascontiguousarray(triangle_of(root)[len(forced) :, len(forced) :])
