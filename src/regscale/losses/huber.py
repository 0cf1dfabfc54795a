"""Huber's loss."""

from dataclasses import dataclass

from regscale._ext.loss import LossKernel
from regscale._ext.losses import huber
from regscale.data.dataset import Dataset
from regscale.data.medians import centre_and_spread, dominant_rows, weighted_median
from regscale.losses.base import ResidualLoss
from regscale.losses.noise.additive import StudentNoise

# Where most rows fit exactly the scale is zero. Delta stops at this fraction of y's spread.
_LEAST_DELTA = 1e-8


@dataclass(frozen=True)
class HuberLoss(ResidualLoss):
    """``r² / 2`` for a residual within delta, and ``delta (|r| - delta / 2)`` beyond.

    Without a delta, each solution has its own: 1.345 times the MAD scale of its residuals.
    That leaves out the rows of a value that dominates y, or it would fall to zero.
    """

    delta: float | None = None

    label = "Huber"
    noise = StudentNoise
    metrics = ("mse", "mae")

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows, whose y has had its centre removed."""
        spread = centre_and_spread(data, fit_intercept=False)[1]
        delta, least = self.delta or 2 * spread, _LEAST_DELTA * spread
        estimates = self.delta is None
        weights = data.shares() * ~dominant_rows(data) if estimates else data.shares()
        kernel: LossKernel = huber.HuberKernel(data.y, weights, delta, estimates, least)
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the median of y."""
        return weighted_median(data.y, data.weights)
