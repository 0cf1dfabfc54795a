"""Prediction intervals from the residuals of held-out rows.

A new row's scaled residual is as likely to take any rank among the held-out ones. So the k-th
smallest of m bounds it with probability k / (m + 1), whatever the distribution of the errors.
"""

from math import ceil

import numpy as np

from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.selection.assessment import Predicted

_STEPS = 200  # the levels that are kept lie half a percent apart


def residual_quantiles(held_out: Predicted) -> Floats:
    """Return m rising bounds on the scaled residual. The k-th has level k / (m + 1)."""
    mean = held_out.loss.mean(held_out.eta)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        scaled = np.abs(held_out.rows.y - mean) / held_out.loss.spread(mean)
    residuals = np.sort(np.nan_to_num(scaled))
    steps = min(_STEPS, len(residuals) + 1)
    return residuals[-(-np.arange(1, steps) * (len(residuals) + 1) // steps) - 1]


def residual_bound(quantiles: Floats, level: float) -> float:
    """Return the scaled residual that a new row stays within, with probability ``level``."""
    rank = max(ceil(round(level * (len(quantiles) + 1), 9)), 1)
    if rank > len(quantiles):
        highest = 1000 * len(quantiles) // (len(quantiles) + 1) / 1000
        raise ValueError(f"the model's residuals support intervals up to {highest}, not {level}")
    return float(quantiles[rank - 1])


def interval(loss: Loss, eta: Floats, bound: float) -> tuple[Floats, Floats]:
    """Return the outcomes whose scaled residual is within ``bound``."""
    mean = loss.mean(eta)
    margin = bound * loss.spread(mean)
    return np.maximum(mean - margin, 0 if loss.variance_power else -np.inf), mean + margin
