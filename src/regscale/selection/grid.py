"""Risks over a grid of alphas that grows until it holds the minimum."""

from collections.abc import Callable
from math import ceil, log, sqrt
from typing import Literal, TypeAlias

import numpy as np

from regscale.data.types import Floats
from regscale.runtime.threads import single_threaded_blas
from regscale.runtime.warnings import GridEdgeWarning, warn
from regscale.selection.learner import StepsOf
from regscale.selection.path_learner import PathLearner
from regscale.solvers.base import Solver

End: TypeAlias = Literal["smallest", "largest"]
Evaluate: TypeAlias = Callable[[Floats], Floats]  # from alphas to risks, alphas on the last axis

_FLAT = 1e-4  # a smaller relative change of risk over `_STRETCH` is no reason to go on
_STRETCH = 3.0
_EXTENSION = 30.0  # factor in alpha that one extension covers
_MOST_EXTENSIONS = 12
_FIRST_SIZES = 32
_NEGLIGIBLE_CORRELATION = 0.03  # a column this weakly related to the residual saves under 0.1%
_EXACT_FIT = 1e-13


def search_grid(
    learner: PathLearner,
    alphas: int | Floats,
    eps: float | None = None,
    steps_of: StepsOf | None = None,
) -> tuple[Floats, Floats]:
    """Return the alphas, and their risks as `Learner.risks` gives them.

    A count of alphas makes a grid that is extended as needed; given values are kept, with a
    warning if they fall short.
    """
    if learner.model.penalty.counts_columns:
        return _search_sizes(learner, alphas, steps_of)
    power = learner.metric.power if learner.loss.is_of_residuals else None
    with single_threaded_blas():
        edges = Edges(learner.solver(), power)
        found = settle_grid(edges, alphas, eps, lambda grid: learner.risks(grid, steps_of))
    learner.warn_of_doubts()
    return found


def _search_sizes(
    learner: PathLearner, sizes: int | Floats, steps_of: StepsOf | None
) -> tuple[Floats, Floats]:
    """Score rising sizes. Given a count, double them until the best is in the first half."""
    possible = learner.solver().grid(learner.data.n_columns + 1)
    allowed = possible[:sizes] if isinstance(sizes, int) else np.sort(sizes)
    count = _FIRST_SIZES if isinstance(sizes, int) else len(sizes)
    while True:
        risks = learner.risks(allowed[:count], steps_of)
        best = risks.mean(axis=0).argmin(axis=1).max()
        if count >= len(allowed) or 2 * best < count:
            break
        count *= 2
    if allowed[0] < allowed[best] == allowed[-1] < possible[-1]:
        warn(f"the best size may lie beyond the largest tried, {allowed[-1]:.0f}", GridEdgeWarning)
    return allowed[:count], risks


def settle_grid(
    edges: "Edges", alphas: int | Floats, eps: float | None, evaluate: Evaluate
) -> tuple[Floats, Floats]:
    """Do the work of `search_grid` for any ``evaluate`` that returns risks of that shape."""
    if isinstance(alphas, int):
        grid, short = edges.solver.grid(alphas, eps), None
        risk = evaluate(grid)
        if grid[0] > grid[-1]:
            ratio = max(grid[0] / grid[1], _EXTENSION ** (1 / max(len(grid), 50)))
            factors = ratio ** np.arange(1, ceil(log(_EXTENSION) / log(ratio)) + 1)
            grid, risk, short = extend_grid(grid, risk, evaluate, edges.of_own_grid, factors)
    else:
        grid, risk = alphas, evaluate(alphas)
        short = edges.of_given_grid(grid, risk.mean(axis=0))
    if short:
        end = f"{short} alpha, {grid[0 if short == 'largest' else -1]:.4g}"
        warn(f"the best alpha may lie beyond the grid's {end}; extend alphas", GridEdgeWarning)
    return grid, risk


def extend_grid(
    alphas: Floats,
    risk: Floats,
    evaluate: Evaluate,
    short_end: Callable[[Floats, Floats], End | None],
    factors: Floats,
) -> tuple[Floats, Floats, End | None]:
    """Add alphas at the rising ``factors`` from an end, while ``short_end`` names one.

    That is given the alphas, and the mean of the risks over their first axis. Also returns the
    end that is still short, if the grid could not be settled.
    """
    for _ in range(_MOST_EXTENSIONS):
        short = short_end(alphas, risk.mean(axis=0))
        if short is None:
            return alphas, risk, None
        more = alphas[-1] / factors if short == "smallest" else alphas[0] * factors[::-1]
        place = len(alphas) if short == "smallest" else 0
        alphas = np.insert(alphas, place, more)
        risk = np.insert(risk, [place] * len(more), evaluate(more), axis=-1)
    return alphas, risk, short_end(alphas, risk.mean(axis=0))


class Edges:
    """Judges whether a better alpha could lie beyond an end of the grid.

    ``solver`` is on all the rows. ``power`` is that of the `Metric`, if it measures the
    residuals that columns enter against. ``leaves_signal`` takes the place of the solver's.
    """

    def __init__(
        self,
        solver: Solver,
        power: int | None,
        leaves_signal: Callable[[float], bool] | None = None,
    ) -> None:
        self.solver, self.power = solver, power
        self.leaves_signal = leaves_signal or solver.leaves_signal
        self.penalty = solver.options.penalty
        variance, mean_square, self.residual_square, _ = solver.scales
        weight = self.penalty.weights(variance)[0]
        entering = (weight > 0) & (mean_square > 0)
        self.least_scale = np.min(np.sqrt(mean_square[entering]) / weight[entering], initial=np.inf)

    def of_own_grid(self, alphas: Floats, risk: Floats) -> End | None:
        """Name the end to extend. ``risk`` has a row for each training size."""
        risk = risk[self._unexplained(risk) > _EXACT_FIT * self.residual_square]
        noise_level = max(_NEGLIGIBLE_CORRELATION, 1 / sqrt(self.solver.n_rows))
        if self._still_falling(alphas, risk) or self._hides_column(alphas, risk, noise_level):
            return "smallest"
        if len(risk) and self.leaves_signal(alphas[-1]):
            return "smallest"
        return "largest" if self._still_falling(1 / alphas[::-1], risk[:, ::-1]) else None

    def of_given_grid(self, alphas: Floats, risk: Floats) -> End | None:
        """Name the end to warn of."""
        if alphas[0] == alphas[-1] or self.residual_square == 0:
            return None
        best = alphas[risk.argmin(axis=1)]
        if alphas[-1] > 0 and (best.min() == alphas[-1] or self._hides_column(alphas, risk, 1)):
            return "smallest"
        if best.max() < alphas[0]:
            return None
        if self.penalty.l1_ratio and self._l1(alphas[0]) >= 0.999 * self.solver.entry_penalty:
            return None  # every coefficient is already zero
        return "largest"

    def _l1(self, alpha: float) -> float:
        return float(self.penalty.strengths(np.array(alpha), self.solver.data.weight)[0])

    def _unexplained(self, risk: Floats) -> Floats:
        """Estimate, from each row of risks, the mean square of the best fit's residuals."""
        if self.power:
            return np.asarray(risk.min(axis=1) ** (2 / self.power))
        return np.asarray(self.residual_square * risk.min(axis=1) / (risk.max() or 1.0))

    def _hides_column(self, alphas: Floats, risk: Floats, correlation: float) -> bool:
        """Say whether some column is on too small a scale to have entered at that correlation.

        The risk can then be flat, or have a shallow minimum, well above the best alpha.
        """
        if len(risk) == 0:
            return False
        if (
            self.solver.n_rows <= self.solver.data.n_columns
            and risk[-1, -1] > 1.05 * risk[-1].min()
        ):
            return False  # the rows are already overfitted, and smaller alphas only fit them closer
        # A column enters against the residuals of its time, which only a risk in units of y gives.
        square = self._unexplained(risk)[-1] if self.power else self.residual_square
        if square <= _EXACT_FIT * self.residual_square:
            return False
        return bool(self._l1(alphas[-1]) > correlation * self.least_scale * sqrt(square))

    def _still_falling(self, alphas: Floats, risk: Floats) -> bool:
        """Say whether some row of ``risk`` is least at the last alpha, and not flat there."""
        inside = max(int(np.count_nonzero(alphas >= _STRETCH * alphas[-1])) - 1, 0)
        last = risk[:, -1]
        # On separable classes the risk falls toward zero for ever, so it is set against the worst.
        scale = last if self.power else risk.max(axis=1, initial=0)
        return bool(np.any((last == risk.min(axis=1)) & (risk[:, inside] - last > _FLAT * scale)))
