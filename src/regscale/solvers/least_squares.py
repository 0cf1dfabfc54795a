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

_LEAST_SIGNAL = 1e-3  # a smaller share of the error is not worth a longer grid
_EXACT_FIT = 1e-13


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
        """Say whether least squares fits better than ``alpha`` does, by more than chance would.

        The difference of two near-duplicate columns can matter, yet enter only far below a
        minimum of the risk. The test is Mallows's Cp.
        """
        if self._unpenalised is None:
            return False
        solver, moments, least = self._unpenalised
        fit, p = solver.fit(np.array([alpha])), moments.n_columns
        unused = p - (np.count_nonzero(fit.coefs) if self.options.penalty.l1_ratio else 0)
        chance = max(2 * (unused + 4) / (moments.n_rows - p), _LEAST_SIGNAL)
        return bool(moments.mean_squared_error(fit.coefs, fit.intercepts)[0] > least * (1 + chance))

    @cached_property
    def _unpenalised(self) -> tuple[Solver, Moments, float] | None:
        """A solver on moments, and its least training error, where cheap and meaningful."""
        moments = self._measured
        if isinstance(moments, Design):
            if not gram_pays(moments.data, self.n_solutions):
                return None
            moments = Moments.of(moments.data)
        if moments.n_rows < 2 * moments.n_columns:
            return None
        solver = LeastSquaresSolver(moments, self.loss, self.options, 1)
        fit = solver.fit(np.zeros(1))
        least = float(moments.mean_squared_error(fit.coefs, fit.intercepts)[0])
        least += _EXACT_FIT * self.scales.residual_square
        return (solver, moments, least) if fit.converged[0] else None
