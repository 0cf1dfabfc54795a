"""Held-out risk of ridge by leave-one-out, and by folds for several targets or any scorer."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lstsq

from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.selection.cross_validation import standard_error
from regscale.selection.folds import Subset
from regscale.selection.grid import Edges, End, settle_grid
from regscale.selection.learner import Validation, require_weight
from regscale.selection.path_learner import PathLearner
from regscale.selection.subsamples import Step
from regscale.solvers.options import Doubts, warn_of_doubts
from regscale.solvers.ridge.loo import loo_residuals
from regscale.solvers.ridge.orthogonal import root_of_moments
from regscale.solvers.ridge.problem import RidgeProblem
from regscale.solvers.signal import beats_chance, has_spare_rows

# A user's function of (predictions, truth, weights), of which less is better.
CustomRisk: TypeAlias = Callable[[Floats, Floats, Floats | None], float]

_USUAL_SOLUTIONS = 500  # five folds of a hundred alphas


class RidgeSearch:
    """Risks have a row for each target if ``per_target``, and otherwise one row for them all.

    They are those of ``custom``, or else of the validation's metric.
    """

    def __init__(
        self,
        data: Dataset,
        targets: Floats | None,
        model: Model,
        validation: Validation,
        custom: CustomRisk | None,
        per_target: bool,
    ) -> None:
        self.data, self.model, self.validation = data, model, validation
        self.custom, self.per_target = custom, per_target
        self.targets = data.y[:, None] if targets is None else targets
        self.problem = RidgeProblem(data, self.targets, model.options)
        self._power = validation.metric.power or 2

    def run(self, alphas: int | Floats) -> tuple[Floats, Floats, Floats]:
        """Return falling alphas, their risks and standard errors; leave-one-out without ``cv``."""
        learner = None if self.validation.cv is None else _TargetsLearner(self)
        measured: dict[float, Floats] = {}
        solver = self.model.solver(self.problem.moments or self.data, _USUAL_SOLUTIONS)

        def evaluate(values: Floats) -> Floats:
            if learner is None:
                both = self._by_rows(values)
            else:
                risks = learner.risks(values)
                both = np.array([risks.mean(axis=0), standard_error(risks - risks.min())])
            if np.isnan(both[0]).any():
                raise ValueError("scoring gave NaN on the held-out rows")
            measured.update(zip(values, np.moveaxis(both, -1, 0), strict=True))
            # The edges are judged on positive risks. Of a custom one they can use only the order.
            risk = both[:1]
            return np.asarray(risk.argsort().argsort() + 1 if self.custom else risk)

        edges = (_OrderEdges if self.custom else Edges)(solver, self._power, self._leaves_signal)
        grid, _ = settle_grid(edges, alphas, None, evaluate)
        warn_of_doubts(learner.doubts if learner else [], self.model.options)
        risk, risk_se = np.stack([measured[alpha] for alpha in grid], axis=-1)
        return grid, risk, risk_se

    def _leaves_signal(self, alpha: float) -> bool:
        """Do as the solver does, but for all the targets from one factorisation."""
        problem, (n, p) = self.problem, self.data.X.shape
        if problem.moments is None or not has_spare_rows(n, p):
            return False
        fit_intercept, (gram, cross) = problem.options.fit_intercept, problem.normal_equations
        coefs = np.array(
            [fit.coefs[0] for fit in problem.solve(np.array([alpha / self.data.weight]))]
        ).T
        correlations, total = cross - gram @ coefs, np.sum(problem.targets**2, axis=0)
        errors = total - np.sum(coefs * (cross + correlations), axis=0)
        # With a root R of the Gram matrix, least squares gains |z|², where Rᵀ z = correlations.
        norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))[:, None]
        root = root_of_moments(problem.moments, fit_intercept)[0].matrix
        z = lstsq(root.T / norms, correlations / norms, lapack_driver="gelsy")[0]
        least = np.maximum(errors - np.sum(z**2, axis=0), 0)
        return beats_chance(errors, least, total, p, n - p - fit_intercept)

    def leave_one_out(self, alphas: Floats) -> Floats:
        """Return every residual, as (alpha, target, row)."""
        residuals = np.empty((len(alphas), *self.targets.T.shape))
        for band, part, block in loo_residuals(self.problem, alphas / self.data.weight):
            residuals[band, :, part] = block
        return residuals

    def _by_rows(self, alphas: Floats) -> Floats:
        """Return the leave-one-out risk and its standard error, stacked."""
        shares = self.data.shares()
        if np.count_nonzero(shares) < 2:
            raise ValueError("X has only 1 sample with weight; leave-one-out needs two")
        if self.custom:
            risk = self.risk(self.leave_one_out(alphas), self.targets, self.data.weights)
            return np.array([risk, np.full(risk.shape, np.nan)])
        # Errors are measured in y's spread, so that their fourth powers stay in range.
        unit = float(np.linalg.norm(self.problem.targets)) or 1.0
        sums = np.zeros((2, len(alphas), self.targets.shape[1] if self.per_target else 1))
        for band, part, block in loo_residuals(self.problem, alphas / self.data.weight):
            block /= unit
            losses = self._pooled(block)
            sums[0, band] += losses @ shares[part]
            sums[1, band] += np.square(losses, out=losses) @ shares[part]
        variance = np.maximum(sums[1] - sums[0] ** 2, 0) / max(1 / (shares @ shares) - 1, 1)
        return np.asarray(unit**self._power * np.array([sums[0].T, np.sqrt(variance).T]))

    def _pooled(self, residuals: Floats) -> Floats:
        """Turn residuals into each row's loss, in place."""
        losses = (np.square if self._power == 2 else np.abs)(residuals, out=residuals)
        separate = self.per_target or losses.shape[1] == 1
        return np.asarray(losses if separate else losses.mean(axis=1, keepdims=True))

    def risk(self, residuals: Floats, truth: Floats, weights: Floats | None) -> Floats:
        """Score residuals of shape (alpha, target, row)."""
        custom = self.custom
        if custom is None:
            return np.asarray(np.average(self._pooled(residuals), axis=2, weights=weights).T)
        count = truth.shape[1]
        parts: list[Any] = list(range(count)) if self.per_target or count == 1 else [slice(None)]
        return np.array(
            [[custom(truth[:, k] - r[k].T, truth[:, k], weights) for r in residuals] for k in parts]
        )


class _OrderEdges(Edges):
    """For a user's score, which has no zero by which to judge that its curve is flat."""

    def of_own_grid(self, alphas: Floats, risk: Floats) -> End | None:
        """Extend the grid only toward signal that it has not reached."""
        return "smallest" if self.leaves_signal(alphas[-1]) else None


class _TargetsLearner(PathLearner):
    """Fits all the targets from one factorisation, and gives their risks in place of sizes'."""

    def __init__(self, search: RidgeSearch) -> None:
        super().__init__(search.data, search.model, search.validation, n_alphas=0)
        self.search = search

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        search, rows = self.search, [*map(self.folds.sorted_rows, (steps[0][0], test))]
        train, held_out = map(search.data.take, rows)
        require_weight(train.n_rows, train.weight, "training")
        require_weight(held_out.n_rows, held_out.weight, "held-out")
        problem = RidgeProblem(train, search.targets[rows[0]], self.model.options)
        fits, truth = problem.solve(values / train.weight), search.targets[rows[1]]
        self.doubts.extend(map(Doubts.of, fits))
        predictions = np.array([held_out.X @ fit.coefs.T + fit.intercepts for fit in fits])
        return search.risk(truth.T - predictions.transpose(2, 0, 1), truth, held_out.weights)
