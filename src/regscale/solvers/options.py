"""The options that every solver shares, and what every solver returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats, Indices, Mask
from regscale.data.validation import (
    check_count,
    check_flag,
    check_number,
    check_vector,
    require_non_negative,
)
from regscale.runtime.warnings import ConvergenceWarning, warn

DEFAULT_TOL = 1e-4
DEFAULT_MAX_ITER = 100_000


@dataclass(frozen=True, eq=False)
class FitOptions:
    """Validated settings of a fit, apart from the penalty's size."""

    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Floats | None = None
    positive: bool = False
    tol: float = DEFAULT_TOL
    max_iter: int = DEFAULT_MAX_ITER

    def penalty_weights(self, variance: Floats) -> tuple[Floats, Floats]:
        """Return each column's multipliers of l1 and of l2.

        Standardising a column is the same as multiplying its l1 by its standard deviation and
        its l2 by its variance, so no column is ever rescaled. A constant keeps a scale of one.
        """
        factor = np.ones(len(variance)) if self.penalty_factor is None else self.penalty_factor
        if not self.standardize:
            return factor, factor
        variance = np.where(variance > 0, variance, 1.0)
        return factor * np.sqrt(variance), factor * variance


def check_options(
    n_columns: int,
    *,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
) -> FitOptions:
    """Validate the shared options of a public function."""
    factor = None
    if penalty_factor is not None:
        factor = check_vector(penalty_factor, "penalty_factor", n_columns, "column")
        require_non_negative(factor, "penalty_factor")
    return FitOptions(
        check_flag(fit_intercept, "fit_intercept"),
        check_flag(standardize, "standardize"),
        factor,
        check_flag(positive, "positive"),
        check_number(tol, "tol", 0),
        min(check_count(max_iter, "max_iter"), np.iinfo(np.intp).max),
    )


@dataclass(frozen=True, eq=False)
class Fit:
    """Solutions for a sequence of penalties, one to a row, in the units of the columns given.

    Solvers never warn, since they run in worker threads: callers pass ``converged`` to
    `warn_unconverged`.
    """

    coefs: Floats
    intercepts: Floats
    gaps: Floats  # duality gaps of the one objective, RSS / (2n) + l1 |w|₁ + l2 |w|² / 2
    converged: Mask
    iterations: Indices


def warn_unconverged(converged: Mask | Sequence[Mask], options: FitOptions) -> None:
    """Give one warning for all the solutions that missed ``tol``."""
    flags = np.asarray(converged)
    if not flags.all():
        warn(
            f"{np.count_nonzero(~flags)} of {flags.size} solutions missed tol={options.tol:g} "
            f"(max_iter={options.max_iter}); raise max_iter, tol or the smallest alpha",
            ConvergenceWarning,
        )
