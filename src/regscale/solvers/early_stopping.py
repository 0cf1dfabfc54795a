"""Gradient descent on the squared loss from zero, stopped by a validation set."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.runtime.threads import poll
from regscale.solvers.centred import CentredRows
from regscale.solvers.options import FitOptions
from regscale.solvers.quadratic.routes import gram_pays

_POWER_STEPS = 30


@dataclass(frozen=True, eq=False)
class StoppedDescent:
    """The best iterate, and the mean squared errors of every iterate, from the one at zero."""

    coef: Floats
    intercept: float
    train_loss: Floats
    validation_loss: Floats
    stopped: bool  # by the validation set, before max_iter


def descend_until_overfit(
    train: Dataset, validation: Dataset, learning_rate: float, patience: int, options: FitOptions
) -> StoppedDescent:
    """Step by ``learning_rate`` over the largest curvature, and keep the best iterate.

    Stops after ``patience`` steps that have not lowered the validation loss by a fraction ``tol``.
    The intercept is exact at every step.
    """
    design = CentredRows(train, column_statistics(train), options.fit_intercept)
    level = float(weighted_mean(train.y, train.shares())) * options.fit_intercept
    loss_and_gradient = _training_loss(design, level, options.max_iter)
    validation_loss = _validation_loss(validation, options.max_iter)
    # Standardising the columns is the same as dividing each one's step by its variance. A constant
    # has none, and goes by its square.
    sizes = np.where(design.variance > 0, design.variance, design.curvature)
    rates = 1 / options.penalty.weights(sizes)[1]
    rates *= learning_rate / _largest_curvature(design, np.sqrt(rates))
    coef = best = np.zeros(train.n_columns)
    losses, lowest, mark, idle = [], np.inf, np.inf, 0
    for _ in range(options.max_iter + 1):
        poll()
        loss, gradient = loss_and_gradient(coef)
        held_out = validation_loss(coef, level - float(design.mean @ coef))
        losses.append((loss, held_out))
        if held_out < lowest:
            lowest, best = held_out, coef
        mark, idle = (held_out, 0) if held_out < (1 - options.tol) * mark else (mark, idle + 1)
        if idle == patience:
            break
        coef = coef - rates * gradient
    curves = np.array(losses).T
    return StoppedDescent(
        best, level - float(design.mean @ best), curves[0], curves[1], idle == patience
    )


def _training_loss(
    design: CentredRows, level: float, steps: int
) -> Callable[[Floats], tuple[float, Floats]]:
    """Return the function giving the mean squared error and half its gradient."""
    if gram_pays(design.data, min(steps, 100)):
        second = Moments.of(design.data).second_moments(centred=design.fit_intercept)

        def from_moments(coef: Floats) -> tuple[float, Floats]:
            products = second @ np.append(coef, -1)
            return max(float(products[:-1] @ coef - products[-1]), 0.0), products[:-1]

        return from_moments
    target = (design.data.y - level) * design.roots

    def from_rows(coef: Floats) -> tuple[float, Floats]:
        errors = design.dot(coef) - target
        return float(errors @ errors), design.transpose_dot(errors)

    return from_rows


def _validation_loss(data: Dataset, steps: int) -> Callable[[Floats, float], float]:
    if gram_pays(data, min(steps, 100)):
        moments = Moments.of(data)
        return lambda coef, intercept: float(
            moments.mean_squared_error(coef[None], np.array([intercept]))[0]
        )
    shares = data.shares()
    return lambda coef, intercept: float(shares @ (data.y - intercept - data.X @ coef) ** 2)


def _largest_curvature(design: CentredRows, scale: Floats) -> float:
    """Estimate the top eigenvalue by power iteration. Descent is stable up to twice the step."""
    vector, value = np.random.default_rng(0).standard_normal(len(scale)), 0.0
    for _ in range(_POWER_STEPS):
        vector = scale * design.transpose_dot(design.dot(scale * vector))
        value = float(np.abs(vector).max())
        if value == 0:
            return 1.0
        vector /= value
    return value
