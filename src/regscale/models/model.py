"""A model: a loss, a penalty with the unit of its alpha, and the solver that fits them."""

from dataclasses import dataclass, replace
from typing import Any

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.stream import RowStream
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.models.table import Family
from regscale.penalties import Penalty
from regscale.solvers.base import Solver
from regscale.solvers.newton.streamed import StreamedSolver
from regscale.solvers.occupied import OccupiedSolver, occupied_columns
from regscale.solvers.options import Fit, FitOptions, Start
from regscale.solvers.relaxed import RelaxedSolver


@dataclass(frozen=True, eq=False)
class Model:
    """Everything about a fit but the data and alpha.

    ``name`` and ``family`` are for reports. Code asks the loss and the penalty what they can do.
    """

    name: str
    family: Family
    loss: Loss
    options: FitOptions
    solver_type: type[Solver]
    relax: tuple[float, ...] = (0.0,)  # several only where cross-validation is to choose

    @property
    def penalty(self) -> Penalty:
        """The penalty, which solvers receive among their options."""
        return self.options.penalty

    def with_options(self, **changes: Any) -> "Model":
        """Return this model with some fields of its `FitOptions` changed."""
        return replace(self, options=replace(self.options, **changes))

    def variant(self, place: int) -> "Model":
        """Return this model with one of its values of ``relax``."""
        return replace(self, relax=(self.relax[place],))

    def solver(self, data: Dataset | Moments | RowStream, n_solutions: int) -> Solver:
        """Bind the model to training rows, for about ``n_solutions`` solutions."""
        if isinstance(data, RowStream):
            return StreamedSolver(data, self.loss, self.options)

        def bind(rows: Dataset | Moments, options: FitOptions) -> Solver:
            solver = self.solver_type(rows, self.loss, options, n_solutions)
            return RelaxedSolver(solver, self.relax) if any(self.relax) else solver

        solver, columns = bind(data, self.options), occupied_columns(data, self.options)
        return solver if columns is None else OccupiedSolver(solver, columns, bind)

    def fit(self, data: Dataset | Moments, alphas: Floats, start: Start | None = None) -> Fit:
        """Solve for each of the falling alphas."""
        return self.solver(data, len(alphas)).fit(alphas, start)
