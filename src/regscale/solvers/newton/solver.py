"""The solver for losses that need each row."""

from functools import cached_property

from regscale.data.source import require_rows
from regscale.data.types import Floats
from regscale.solvers.base import Scales, Solver
from regscale.solvers.huber import huber_working_data, solve_huber
from regscale.solvers.least_squares import LeastSquaresSolver
from regscale.solvers.options import Fit, Start


class NewtonSolver(Solver):
    """Fits Huber's loss."""

    @cached_property
    def _linearised(self) -> Solver:
        rows = huber_working_data(
            require_rows(self.data, ""), self.options, vars(self.loss)["delta"]
        )
        return LeastSquaresSolver(rows, self.loss, self.options, 1)

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        return self._linearised.scales

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        return self._linearised.entry_penalty

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Solve each pair of penalties, strongest first."""
        rows = require_rows(self.data, "")
        return solve_huber(rows, l1, l2, self.options, vars(self.loss)["delta"])
