"""Least squares: the Gaussian family."""

import numpy as np

from regscale._ext.loss import LossKernel
from regscale._ext.losses import squared
from regscale.data.dataset import Dataset
from regscale.losses.base import ResidualLoss
from regscale.losses.noise.additive import NormalNoise


class SquaredLoss(ResidualLoss):
    """``(y - eta)² / 2``."""

    label = "squared"
    noise = NormalNoise
    metrics = ("mse", "mae", "deviance")
    uses_moments = True

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        kernel: LossKernel = squared.SquaredKernel(data.y)
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the mean of y."""
        return float(np.average(data.y, weights=data.weights))
