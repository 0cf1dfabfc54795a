"""The call into the descent kernel, and the judgement of what it returns."""

import numpy as np

from regscale._ext.descent import LeastSquaresPath, Storage
from regscale._ext.screening import Screen
from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.working_set import Run, Subproblem


def start_descent(
    storage: Storage,
    weights: tuple[Floats, Floats],
    columns: Indices | slice,
    start: Floats,
    options: FitOptions,
    largest_factor: int,
) -> LeastSquaresPath:
    """Set the kernel on some columns, at ``start``."""
    return LeastSquaresPath(
        storage,
        weights[0][columns],
        weights[1][columns],
        start,
        blocks=options.penalty.block_labels(columns),
        bounds=options.penalty.bounds_of(columns),
        tol=options.tol,
        max_iter=options.max_iter,
        largest_factor=largest_factor,
        poll=poll,
    )


def descend(descent: LeastSquaresPath, l1: Floats, l2: Floats) -> Run:
    """Solve each pair of penalties. The intercepts are zero."""
    coefs, figures, iterations = descent.run(l1, l2)
    gaps, objectives, allowed = figures[0], figures[1], figures[2]
    return Run(
        Fit(coefs, np.zeros(len(l1)), gaps, gaps <= allowed, iterations), objectives, allowed
    )


class LeastSquaresSubproblem(Subproblem):
    """Least squares on the columns that the design has loaded."""

    def __init__(self, design: Design, options: FitOptions) -> None:
        self.design, self.options = design, options
        self._last: tuple[LeastSquaresPath, Indices] | None = None  # a run's kernel and members
        self._at_its_end = False
        self.weights = options.penalty.weights(design.variance)
        if options.penalty.block_labels(slice(0)) is not None:
            design.largest_gram //= 3  # its exact steps are rare, as each needs a new factor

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
            descent = start_descent(
                storage, self.weights, members, coef, self.options, design.largest_factor
            )
            if self._last is not None:
                places = np.full(design.data.n_columns, -1, dtype=np.intp)
                places[members] = np.arange(len(members))
                descent.follow(self._last[0], places[self._last[1]], self._at_its_end)
            self._last = descent, members
            run = descend(descent, l1, l2)
        run.fit.intercepts[:] = design.target_mean
        return run

    def residuals(self, run: Run) -> Floats:
        """Return ``y - X w`` for each solution of the last run."""
        return self.design.residuals(run.fit.coefs)

    def resume(self, run: Run, place: int) -> None:
        """Go on from one of the last run's solutions."""
        self._at_its_end = place == len(run.objectives) - 1

    def yields_to_gram(self, size: int, screen: Screen, l1: Floats) -> bool:
        """Say whether the whole Gram matrix would finish the path at less cost."""
        p = self.design.data.n_columns
        if not self.design.may_form_gram or not (screen.has_trend or l1[-1] == 0):
            return False
        final = screen.entering(l1[-1]) if l1[-1] > 0 else p
        return self.design.rows_cost(size, final, len(l1)) > p / 2
