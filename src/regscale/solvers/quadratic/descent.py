"""The call into the descent kernel, and the judgement of what it returns."""

import numpy as np

from regscale._ext.descent import LeastSquaresPath, Storage
from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.screening import Screen
from regscale.solvers.working_set import Run, Subproblem

# A gap within rounding counts as met, or an exact fit, whose objective is zero, never would. But
# huge coefficients that cancel make rounding coarse, and past this share of y'y that is a miss.
_COARSEST_ROUNDING = 1e-9


def descend(
    storage: Storage,
    l1: Floats,
    l2: Floats,
    weights: tuple[Floats, Floats],
    columns: Indices | slice,
    start: Floats,
    options: FitOptions,
    largest_factor: int,
    hardness: float = 0.0,
) -> tuple[Run, float]:
    """Solve each pair of penalties on some columns, from ``start``. The intercepts are zero.

    Also returns the hardness, which a later run need not learn again.
    """
    descent = LeastSquaresPath(
        storage,
        weights[0][columns],
        weights[1][columns],
        start,
        blocks=options.penalty.block_labels(columns),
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
    fit = Fit(coefs, np.zeros(len(l1)), gaps, gaps <= allowed, iterations)
    return Run(fit, objectives, allowed), descent.hardness


class LeastSquaresSubproblem(Subproblem):
    """Least squares on the columns that the design has loaded."""

    def __init__(self, design: Design, options: FitOptions) -> None:
        self.design, self.options, self.hardness = design, options, 0.0
        self.weights = options.penalty.weights(design.variance)
        if options.penalty.block_labels(slice(0)) is not None:
            design.largest_gram //= 3  # it would serve passes alone, and no exact step

    def first_residuals(self, members: Indices, coef: Floats) -> Floats:
        """Return ``y - X w`` at the start."""
        if len(members) == 0:
            return self.design.y[None]
        self.design.load(members, np.arange(len(members), dtype=np.intp))
        return self.design.residuals(coef[None])

    def solve(
        self, members: Indices, slots: Indices, coef: Floats, l1: Floats, l2: Floats, checked: bool
    ) -> Run:
        """Solve from ``coef``. Only the members at ``slots`` differ from the last call's."""
        design, count = self.design, len(l1)
        if len(members) == 0:  # every column is constant
            zeros, steps = np.zeros(count), np.zeros(count, dtype=np.intp)
            run = Run(
                Fit(np.empty((count, 0)), zeros.copy(), zeros, zeros == 0, steps), zeros, zeros
            )
        else:
            storage = design.load(members, slots)
            run, self.hardness = descend(
                storage,
                l1,
                l2,
                self.weights,
                members,
                coef,
                self.options,
                design.largest_factor,
                self.hardness,
            )
        run.fit.intercepts[:] = design.target_mean
        return run

    def residuals(self, run: Run) -> Floats:
        """Return ``y - X w`` for each solution of the last run."""
        return self.design.residuals(run.fit.coefs)

    def yields_to_gram(self, size: int, screen: Screen, l1: Floats) -> bool:
        """Say whether the whole Gram matrix would finish the path at less cost."""
        p = self.design.data.n_columns
        if not self.design.may_form_gram or not (screen.has_trend or l1[-1] == 0):
            return False
        final = screen.entering(l1[-1]) if l1[-1] > 0 else p
        return self.design.rows_cost(size, final, len(l1)) > p / 2
