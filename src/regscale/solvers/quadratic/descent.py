"""The call into the descent kernel, and the judgement of what it returns."""

from dataclasses import dataclass

import numpy as np

from regscale._ext.descent import Descent, Storage
from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll
from regscale.solvers.options import FitOptions

# A gap within rounding counts as met, or an exact fit, whose objective is zero, never would. But
# huge coefficients that cancel make rounding coarse, and past this share of y'y that is a miss.
_COARSEST_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Run:
    """The kernel's solutions for a run of penalties, on the columns of one storage."""

    coefs: Floats
    gaps: Floats
    objectives: Floats
    allowed: Floats  # the largest gaps that count as converged
    iterations: Indices
    hardness: float  # passed to the next run, which then need not learn it again


def descend(
    storage: Storage,
    l1: Floats,
    l2: Floats,
    weights: tuple[Floats, Floats],
    start: Floats,
    options: FitOptions,
    largest_factor: int,
    hardness: float = 0.0,
) -> Run:
    """Solve each pair of penalties in turn, from ``start``."""
    descent = Descent(
        storage,
        *weights,
        start,
        positive=options.penalty.positive,
        tol=options.tol,
        max_iter=options.max_iter,
        largest_factor=largest_factor,
        hardness=hardness,
        poll=poll,
    )
    coefs = np.empty((len(l1), len(start)))
    gaps, objectives, roundings = np.empty((3, len(l1)))
    iterations = np.empty(len(l1), dtype=np.intp)
    descent.run(l1, l2, coefs, gaps, objectives, roundings, iterations)
    roundings = np.minimum(roundings, _COARSEST_ROUNDING * storage.target_square)
    allowed = np.maximum(options.tol * objectives, roundings)
    return Run(coefs, gaps, objectives, allowed, iterations, descent.hardness)


def feasible_start(start: Floats | None, curvature: Floats, positive: bool) -> Floats:
    """Return coefficients to start from, zero where a column is empty or a sign is not allowed."""
    if start is None:
        return np.zeros(len(curvature))
    return np.where((curvature > 0) & ((start > 0) | (not positive)), start, 0.0)
