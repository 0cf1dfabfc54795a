"""Counts: the Poisson family, with a log link."""

from typing import ClassVar

import numpy as np

from regscale._ext.loss import LossKernel
from regscale._ext.losses import poisson
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.losses.base import LogLinkLoss, log_mean_exp
from regscale.losses.noise.base import Noise
from regscale.losses.noise.counts import NegativeBinomialNoise


class PoissonLoss(LogLinkLoss):
    """``mean - y - y log(mean / y)``, where ``mean = exp(eta)``. y need not be whole."""

    label = "Poisson"
    noise: ClassVar[type[Noise] | None] = NegativeBinomialNoise

    @property
    def variance_power(self) -> float:
        """The power of the mean that the variance grows as."""
        return 1

    def check_target(self, data: Dataset) -> None:
        """Raise if a count is negative, or if all are zero."""
        if data.y.min() < 0:
            raise ValueError(
                f"y has a negative count, {data.y.min():g} at row {data.y.argmin()}; "
                f"the {self.label} family needs y >= 0"
            )
        if self.missing_outcomes(data).size:
            raise ValueError(
                f"y is zero in every row with weight; a {self.label} fit needs some count"
            )

    def missing_outcomes(self, data: Dataset) -> Floats:
        """List a count of one, if there is none at all."""
        return np.ones(int(data.shares() @ data.y == 0))

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        kernel: LossKernel = poisson.PoissonKernel(
            np.array([data.y, np.log(data.y + (data.y == 0))])
        )
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the log of the total count over the total exposure."""
        exposure = 0.0 if data.offset is None else log_mean_exp(data.offset, data)
        return float(np.log(data.shares() @ data.y) - exposure)
