"""Positive amounts: the gamma family, with a log link."""

import numpy as np

from regscale._ext.loss import LossKernel
from regscale._ext.losses import gamma
from regscale.data.dataset import Dataset
from regscale.losses.base import LogLinkLoss, log_mean_exp
from regscale.losses.noise.additive import GammaNoise


class GammaLoss(LogLinkLoss):
    """``y / mean - 1 - log(y / mean)``, where ``mean = exp(eta)``."""

    label = "gamma"
    noise = GammaNoise
    variance_power = 2

    def check_target(self, data: Dataset) -> None:
        """Raise unless every y is positive."""
        if data.y.min() <= 0:
            raise ValueError(
                f"y is {data.y.min():g} at row {data.y.argmin()}, and the gamma family needs a "
                "positive target, y > 0"
            )

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        kernel: LossKernel = gamma.GammaKernel(np.log(data.y))
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the log of the mean of y over its exposure."""
        return log_mean_exp(np.log(data.y) - (0 if data.offset is None else data.offset), data)
