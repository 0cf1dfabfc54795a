"""The solver for squared error: descent where there is an L1 term, closed forms elsewhere."""

from functools import cached_property

import numpy as np

from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.solvers.base import Scales, Solver
from regscale.solvers.designs import Design, design_of
from regscale.solvers.options import Fit, Start, concatenate
from regscale.solvers.quadratic.routes import (
    entry_penalty,
    gram_pays,
    scales_of,
    solve_elastic_net,
)
from regscale.solvers.ridge.problem import solve_ridge
from regscale.solvers.signal import has_spare_rows, least_squares_fits_better


class LeastSquaresSolver(Solver):
    """Works from moments, or from the rows where their Gram matrix would cost too much."""

    @cached_property
    def _measured(self) -> Moments | Design:
        if isinstance(self.data, Moments):
            return self.data
        # Ridge takes its own moments, and needs only the columns' scales from here.
        if self.options.penalty.l1_ratio > 0 and gram_pays(self.data, self.n_solutions):
            return Moments.of(self.data)
        return design_of(self.data, self.options.fit_intercept)

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        return scales_of(self._measured, self.options)

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        return entry_penalty(self._measured, self.options)

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Minimise ``RSS / (2n) + l1 |w|₁ + l2 |w|² / 2`` for each pair, strongest first."""
        with_l1, parts = int(np.count_nonzero(l1)), []
        if with_l1:
            guess = None if start is None else start.coef
            pairs = l1[:with_l1], l2[:with_l1]
            parts.append(solve_elastic_net(self._measured, *pairs, self.options, guess))
        if with_l1 < len(l1):
            parts.append(solve_ridge(self.data, l2[with_l1:], self.options))
        return concatenate(parts)

    def leaves_signal(self, alpha: float) -> bool:
        """Say whether least squares fits better than ``alpha`` does, by more than chance would."""
        if self._moments is None:
            return False
        solver = LeastSquaresSolver(self._moments, self.loss, self.options, 1)
        coef = solver.fit(np.array([alpha])).coefs[0]
        used = int(np.count_nonzero(coef))
        return least_squares_fits_better(self._moments, coef, self.options, used)

    @cached_property
    def _moments(self) -> Moments | None:
        """Those of the rows, where they are cheap and can tell signal from noise."""
        measured = self._measured
        if not has_spare_rows(self.data.n_rows, self.data.n_columns):
            return None
        if isinstance(measured, Design):
            return Moments.of(measured.data) if gram_pays(measured.data, self.n_solutions) else None
        return measured
