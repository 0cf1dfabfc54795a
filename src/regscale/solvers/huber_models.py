"""The quadratic model of a Huber step: weighted least squares, handed to the other solvers.

Around the current fit, with scores ψ and curvatures h, moving row i's fit by e_i changes the loss
by about ``Σ share_i (h_i e_i² / 2 - ψ_i e_i)``: least squares with weights h on the target ψ / h.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.penalties import Penalty
from regscale.solvers.centred import CentredRows
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.quadratic.routes import solve_elastic_net
from regscale.solvers.ridge.problem import solve_ridge

_STALE = 4.0  # a row's curvature in the Gram matrix may be off by this factor
_CANCELLATION = 1e4


@dataclass(frozen=True, eq=False)
class FixedWeights(FitOptions):
    """Options whose penalty weights stay those of the data, however the rows are reweighted."""

    weights: tuple[Floats, Floats] = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class _Fixed(Penalty):
    fixed: tuple[Floats, Floats] = field(kw_only=True)

    def weights(self, variance: Floats) -> tuple[Floats, Floats]:
        """Return each column's multipliers of l1 and of l2."""
        return self.fixed


class RowModel:
    """Solves each model from the rows. For wide, large sparse or ill-conditioned data."""

    def __init__(self, design: CentredRows) -> None:
        self.design = design
        self.shares = design.roots**2
        self.curvature = np.zeros(design.data.n_rows)

    def reweight(self, curvature: Floats) -> None:
        """Set the rows' curvatures."""
        self.curvature = curvature

    def minimise(
        self, score: Floats, coef: Floats, l1: float, l2: float, options: FixedWeights
    ) -> Fit:
        """Return the model's minimum. Its intercept is not used."""
        weights = self.shares * self.curvature
        total = weights.sum()
        target = score / self.curvature + self.design.predict(coef)
        data = Dataset(self.design.data.X, target, weights)
        penalties = np.array([l1 / total]), np.array([l2 / total])
        if l1 == 0 and not options.penalty.positive:
            return solve_ridge(data, penalties[1], options)
        fit = solve_elastic_net(data, *penalties, options, coef)
        return replace(fit, gaps=fit.gaps * total)


class GramModel(RowModel):
    """Keeps one weighted Gram matrix, and updates it for the rows whose curvature has changed."""

    def __init__(self, design: CentredRows) -> None:
        super().__init__(design)
        self._X = design.data.X.tocsr() if design.data.is_sparse else design.data.X
        # Second moments of (x - mean, 1), and the largest that each square has been.
        self._second = np.zeros((design.data.n_columns + 1,) * 2)
        self._peak = np.zeros(len(self._second))

    def reweight(self, curvature: Floats) -> None:
        """Set the curvature of the rows that have changed sides, or whose own is far off."""
        old = self.curvature
        stale = (curvature > _STALE * old) | (old > _STALE * curvature)
        stale |= (curvature == 1) != (old == 1)
        if 2 * np.count_nonzero(stale) < len(stale):
            self.curvature = np.where(stale, curvature, old)
            self._second += self._second_moments(self.curvature - old)
            self._peak = np.maximum(self._peak, self._second.diagonal())
            self._second -= self._second_moments(old - self.curvature)
            if (self._peak <= _CANCELLATION * self._second.diagonal()).all():
                return
        self.curvature = curvature
        self._second = self._second_moments(curvature)
        self._peak = self._second.diagonal().copy()

    def _second_moments(self, curvature: Floats) -> Floats:
        """Sum over the rows where ``curvature`` is positive."""
        data = Dataset(self._X, np.ones(len(curvature)), self.shares * curvature)
        block = Moments.of(data, np.flatnonzero(curvature > 0))
        offset = block.mean - np.append(self.design.mean, 0)
        return np.asarray(block.scatter + block.weight * np.outer(offset, offset))

    def minimise(
        self, score: Floats, coef: Floats, l1: float, l2: float, options: FixedWeights
    ) -> Fit:
        """Return the model's minimum. Its intercept is not used."""
        design, second = self.design, self._second
        gram, slope = second[:-1, :-1], design.transpose_dot(design.roots * score)
        if options.fit_intercept:
            centre = second[-1, :-1] / second[-1, -1]
            gram = gram - second[-1, -1] * np.outer(centre, centre)
            slope -= centre * (self.shares @ score)
        square = self.shares @ (score**2 / self.curvature)
        if l1 > 0 or options.penalty.positive:
            cross = gram @ coef + slope
            moments = _moments(gram, cross, square + coef @ (cross + slope), len(score))
            return solve_elastic_net(moments, np.array([l1]), np.array([l2]), options, coef)
        # Solving for the step, not the solution, lets each step repair the rounding of the last.
        moments = _moments(gram, slope - l2 * options.weights[1] * coef, square, len(score))
        fit = solve_ridge(moments, np.array([l2]), options)
        if fit.converged[0]:
            return replace(fit, coefs=coef + fit.coefs)
        return super().minimise(score, coef, l1, l2, options)


def _moments(gram: Floats, cross: Floats, square: float, n_rows: int) -> Moments:
    scatter = np.empty((len(gram) + 1,) * 2)
    scatter[:-1, :-1], scatter[-1, -1] = gram, square
    scatter[-1, :-1] = scatter[:-1, -1] = cross
    return Moments(n_rows, 1.0, np.zeros(len(scatter)), scatter)
