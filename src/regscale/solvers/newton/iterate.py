"""One fit to rows past memory, which moves by one Newton step for each pass over them."""

from dataclasses import replace

import numpy as np

from regscale._ext.descent import GramStorage, assess_penalty
from regscale.data.stream import HeldOut
from regscale.data.types import Floats
from regscale.penalties import Penalty
from regscale.solvers.options import FitOptions
from regscale.solvers.quadratic.descent import descend, start_descent

_MODEL_TOL, _MODEL_PASSES = 1e-10, 1000
_FLAT = 1e-10  # as in the kernel: a long step that gains this share is on a way to infinity
_LONG_STEP = 1e-3
_NOISE = 1e-15


def penalty_level(l1: float, l2: float) -> float:
    """Place a penalty on a scale along which solutions change about evenly."""
    return float(np.log(l1 + l2 + 1e-300))


class Iterate:
    """Points are (output, column), with the intercept last. ``trial`` is to be measured next.

    ``norms`` are the columns' root mean squares, and ``variance`` that of the training rows.
    """

    def __init__(
        self,
        held_out: HeldOut,
        strengths: tuple[float, float],
        start: Floats,
        norms: Floats,
        variance: Floats,
        options: FitOptions,
    ) -> None:
        self.held_out, (self.l1, self.l2) = held_out, strengths
        self.level = penalty_level(*strengths)
        self.objective = self.gap = np.inf
        self.steps, self.converged, self.separated = 0, False, False
        self._norms, self._first_objective = norms, 0.0
        self._variables = np.tile(np.arange(len(norms), dtype=np.intp), len(start))
        # A column that is constant on these rows would leave only rounding beside the intercept.
        self._usable = ((variance if options.fit_intercept else norms) > 0)[self._variables]
        if start[:, :-1].ravel()[~self._usable].any():  # as in a solution for other rows
            start = start * np.append(self._usable[: len(norms)], True)
        if options.penalty.bounds is not None:
            start = np.append(options.penalty.clamp(start[:, :-1]), start[:, -1:], axis=1)
        self.trial = self.point = start
        self._weights = options.penalty.weights(variance)
        self._free = (self._weights[0] == 0) | (self.l1 + self.l2 == 0)
        penalty = options.penalty if self.l1 else Penalty(0.0, bounds=options.penalty.bounds)
        self._options = replace(options, penalty=penalty, tol=_MODEL_TOL, max_iter=_MODEL_PASSES)

    def judge(self, mean_loss: float) -> bool:
        """Adopt the trial if it lowered the objective, and otherwise cut it back."""
        objective = mean_loss + self._assess(self.trial, np.zeros(self.trial.shape))[0]
        if not objective <= self.objective * (1 + 1e-12):
            self.trial = self.point + (self.trial - self.point) / 4
            return False
        self.point, self.objective = self.trial, objective
        self._first_objective = self._first_objective or objective
        return True

    def step(
        self, sums: Floats, minus_gradient: Floats, hessian: Floats, tol: float, step_tol: float
    ) -> None:
        """Certify the point as `ProximalNewton` does, or propose the next.

        ``sums`` are those of `LossKernel.summarise`. All three are means over the training rows.
        """
        _, gap = self._assess(self.point, minus_gradient, *sums[1:])
        self.trial = self._minimise_model(minus_gradient, hessian)
        step = self.trial - self.point
        decrement = abs(np.sum((minus_gradient * step)[:, np.append(self._free, True)]))
        self.gap = gap + 2 * decrement
        moves, sizes = np.abs(step) * np.append(self._norms, 1), np.abs(self.point[:, :-1])
        near = moves.max() <= max(step_tol * (sizes * self._norms).max(), 1e-9) and (
            np.abs(step[:, :-1]).max() <= step_tol * sizes.max() or moves.max() <= 1e-9
        )
        flat = self.gap <= _FLAT * self._first_objective
        self.separated = bool(flat and self._free.any() and moves.sum() > _LONG_STEP)
        allowed = max(tol * self.objective, _NOISE * self._first_objective)
        self.converged = bool(self.gap <= allowed and near) or self.separated
        self.steps += not self.converged

    def _assess(
        self, point: Floats, minus_gradient: Floats, pearson: float = 0, other_losses: float = 0
    ) -> tuple[float, float]:
        penalty, variables = self._options.penalty, self._variables
        return assess_penalty(
            point[:, :-1].ravel(),
            (minus_gradient[:, :-1] * (~self._free & (self._norms > 0))).ravel(),
            self._norms[variables],
            _NOISE * (1 + np.abs(point[:, -1]).max()) * max(self._first_objective, 1),
            self.l1,
            self.l2,
            self._weights[0][variables],
            self._weights[1][variables],
            penalty.block_labels(variables),
            penalty.bounds_of(variables),
            pearson,
            other_losses,
        )

    def _minimise_model(self, minus_gradient: Floats, hessian: Floats) -> Floats:
        """Eliminate the intercepts, and hand the rest to the least-squares kernel."""
        options, usable = self._options, self._usable
        is_slope = np.ones(self.point.shape, dtype=bool)
        is_slope[:, -1] = False
        count, parts = len(usable), hessian.reshape(2 * self.point.shape)
        inverse = np.linalg.pinv(parts[:, -1, :, -1], 1e-12) * options.fit_intercept
        crossed = parts[:, -1, :, :-1].reshape(-1, count)
        centres = inverse @ crossed
        gram = parts[:, :-1, :, :-1].reshape(count, count) - crossed.T @ centres
        gram[~usable] = gram[:, ~usable] = 0
        pull = (minus_gradient[is_slope] - minus_gradient[:, -1] @ centres) * usable
        w, proposal = self.point[is_slope], self.point.copy()
        # The constant term changes no solution, but must keep the model's objective positive.
        constant = float(w @ gram @ w + 2 * abs(w @ pull) + 8 * self.objective)
        storage, pair = GramStorage(gram, gram @ w + pull, constant), ([self.l1], [self.l2])
        l1, l2 = np.array(pair)
        descent = start_descent(storage, self._weights, self._variables, w, options, len(w))
        run = descend(descent, l1, l2)
        proposal[is_slope] = run.fit.coefs[0]
        proposal[:, -1] += inverse @ minus_gradient[:, -1] - centres @ (run.fit.coefs[0] - w)
        if len(proposal) > 1 and options.penalty.bounds is None:
            # A shift of every class alike changes no probability.
            shifting = np.append(self._free | (self.l1 == 0), True)
            proposal[:, shifting] -= proposal[:, shifting].mean(axis=0)
        return proposal
