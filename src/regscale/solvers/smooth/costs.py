"""Whether quasi-Newton steps beat Newton's. Costs count multiply-adds read from memory."""

from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.solvers.designs import Design

_BLOCKED, _SCATTERED = 0.15, 2.5  # a multiply-add in a float64 matrix product; through an index
_PACKING = 6  # of an entry, into a block for a symmetric product
_ROW = 20  # a loss's derivatives
_EIGEN = 1.5  # for the cube of a matrix's order
_CALLS = 3e5  # from Python, in one pass
_HISTORY = 40  # for each variable, in one step
_ROWS_FOR_A_COLUMN, _FEWEST_ROWS, _LARGEST_ORDER = 8, 1000, 2000  # of a sampled covariance
# For the first solution, and for each further one on a path.
_QUASI_PASSES, _NEWTON_PASSES, _HESSIANS = (11, 4), (7, 2), (3, 0.15)
_INTERPOLATING = 3  # times those passes, where the penalty leaves enough freedom to fit every row


class Budget(NamedTuple):
    """What quasi-Newton steps may spend."""

    passes: float  # that cost as much as Newton's method would
    sampled_rows: int  # for the preconditioner


def quasi_newton_budget(
    design: Design, stiffness: Floats, outputs: int, n_solutions: int
) -> Budget | None:
    """Return None if Newton's method looks cheaper.

    ``stiffness`` is each column's least penalty, over the loss's mean curvature.
    """
    data, (n, p) = design.data, design.data.X.shape

    def total(counts: tuple[float, float]) -> float:
        return counts[0] + counts[1] * (n_solutions - 1)

    entries, width, setup = data.X.size, p, 0.0
    if data.is_sparse:
        one_pass = 2 * entries * (_SCATTERED + outputs - 1)
        gram = _SCATTERED * (entries / n * outputs) ** 2 * n
    else:
        one_pass = 2 * entries * max(1, _BLOCKED * outputs)
        if p > n:  # Newton's method first turns the columns into as many as there are rows
            width, setup = n, _BLOCKED * n * n * p + _EIGEN * n**3
        gram = n * width * outputs * (_PACKING + _BLOCKED * width * outputs / 4)
    one_pass += _ROW * n * outputs
    hessian = gram + _BLOCKED * (width * outputs) ** 3 / 3
    newton = setup + total(_HESSIANS) * hessian + total(_NEWTON_PASSES) * one_pass * width / p
    rows = int(min(n, max(_ROWS_FOR_A_COLUMN * p, _FEWEST_ROWS)))
    sampling = rows * p * (_PACKING + _BLOCKED * p / 4) + _EIGEN * p**3
    # This bounds the condition number under a diagonal preconditioner. Passes go as its root.
    condition = 1 + np.sum(design.curvature / (design.curvature + stiffness))
    if (
        data.is_sparse
        or p > min(n, _LARGEST_ORDER)
        or sampling > np.sqrt(condition) * one_pass * n_solutions
    ):
        rows, sampling = 0, 0
    passes = (newton - sampling) / (one_pass + _HISTORY * p * outputs + _CALLS)
    expected = total(_QUASI_PASSES) * (_INTERPOLATING if condition > n else 1)
    return Budget(passes, rows) if passes > expected else None
