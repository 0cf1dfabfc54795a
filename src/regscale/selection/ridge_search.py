"""Held-out risk of ridge by leave-one-out, and by folds for several targets or any loss."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.models.model import Model
from regscale.runtime.threads import map_threads
from regscale.selection.cross_validation import standard_error
from regscale.selection.folds import make_folds, union
from regscale.selection.grid import Edges, settle_grid
from regscale.solvers.options import warn_unconverged
from regscale.solvers.ridge.loo import loo_residuals
from regscale.solvers.ridge.problem import RidgeProblem

# "squared", "absolute", or a function of (predictions, truth, weights) of which less is better.
Loss: TypeAlias = str | Callable[[Floats, Floats, Floats | None], float]


class RidgeSearch:
    """Risks have a row for each target if ``per_target``, and otherwise one row for them all."""

    def __init__(
        self, data: Dataset, targets: Floats | None, model: Model, loss: Loss, per_target: bool
    ) -> None:
        self.data, self.model, self.loss, self.per_target = data, model, loss, per_target
        self.targets = data.y[:, None] if targets is None else targets
        self.problem = RidgeProblem(data, self.targets, model.options)
        self._power = 1 if loss == "absolute" else 2

    def run(
        self, alphas: int | Floats, cv: Any, groups: ArrayLike | None, threads: int
    ) -> tuple[Floats, Floats, Floats]:
        """Return falling alphas, their risks and standard errors; leave-one-out without ``cv``."""
        splits = None if cv is None else self._splits(cv, groups)
        measured: dict[float, Floats] = {}
        edges = Edges(self.problem.moments or self.data, self.model, self._power)

        def evaluate(values: Floats) -> Floats:
            both = (
                self._by_rows(values) if splits is None else self._by_folds(values, splits, threads)
            )
            if np.isnan(both[0]).any():
                raise ValueError("scoring gave NaN on the held-out rows")
            measured.update(zip(values, np.moveaxis(both, -1, 0), strict=True))
            # The edges are judged on positive risks. Of another loss they can use only the order.
            risk = both[:1]
            return np.asarray(risk if isinstance(self.loss, str) else risk.argsort().argsort() + 1)

        if callable(self.loss) and isinstance(alphas, int):
            evaluate(grid := self.model.grid(edges.measured, alphas))
        else:
            grid, _ = settle_grid(edges, alphas, None, evaluate)
        risk, risk_se = np.stack([measured[alpha] for alpha in grid], axis=-1)
        return grid, risk, risk_se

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
        if callable(self.loss):
            risk = self._risk(self.leave_one_out(alphas), self.targets, self.data.weights)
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

    def _splits(self, cv: Any, groups: ArrayLike | None) -> list[tuple[Indices, Indices]]:
        folds = make_folds(self.data, cv, groups, np.random.default_rng(0))
        return [(folds.rows(union(s.stripes)), folds.rows(s.test)) for s in folds.splits]

    def _by_folds(
        self, alphas: Floats, splits: list[tuple[Indices, Indices]], threads: int
    ) -> Floats:
        """Return the mean risk over folds and its standard error, stacked."""
        converged: list[Mask] = []

        def score(split: tuple[Indices, Indices]) -> Floats:
            train, test = map(self.data.take, split)
            if train.weight == 0 or test.weight == 0:
                raise ValueError("sample_weight is all zero on one side of a fold")
            problem = RidgeProblem(train, self.targets[split[0]], self.model.options)
            fits, truth = problem.solve(alphas / train.weight), self.targets[split[1]]
            converged.extend(fit.converged for fit in fits)
            predictions = np.array([test.X @ fit.coefs.T + fit.intercepts for fit in fits])
            return self._risk(truth.T - predictions.transpose(2, 0, 1), truth, test.weights)

        risks = np.array(map_threads(score, splits, threads))
        warn_unconverged(converged, self.model.options)
        return np.array([risks.mean(axis=0), standard_error(risks - risks.min())])

    def _pooled(self, residuals: Floats) -> Floats:
        """Turn residuals into each row's loss, in place."""
        losses = (np.square if self._power == 2 else np.abs)(residuals, out=residuals)
        separate = self.per_target or losses.shape[1] == 1
        return np.asarray(losses if separate else losses.mean(axis=1, keepdims=True))

    def _risk(self, residuals: Floats, truth: Floats, weights: Floats | None) -> Floats:
        loss = self.loss
        if isinstance(loss, str):
            return np.asarray(np.average(self._pooled(residuals), axis=2, weights=weights).T)
        count = truth.shape[1]
        parts: list[Any] = list(range(count)) if self.per_target or count == 1 else [slice(None)]
        return np.array(
            [[loss(truth[:, k] - r[k].T, truth[:, k], weights) for r in residuals] for k in parts]
        )
