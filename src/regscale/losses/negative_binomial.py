"""Counts that vary more than Poisson's: the negative binomial family, with a log link."""

from dataclasses import dataclass

import numpy as np
import scipy  # whose subpackages load on first use

from regscale._ext.loss import LossKernel
from regscale._ext.losses import negative_binomial
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.losses.poisson import PoissonLoss


@dataclass(frozen=True)
class NegativeBinomial(PoissonLoss):
    """The family with variance ``mean + dispersion * mean²``. Its loss is half its deviance.

    Parameters
    ----------
    dispersion : float, default 1
        Above zero. Toward zero, this becomes Poisson's family.
    """

    dispersion: float = 1.0

    label, parameter = "negative binomial", "dispersion"

    def __post_init__(self) -> None:
        check_number(self.dispersion, "dispersion", 0, strict=True)

    def spread(self, mean: Floats) -> Floats:
        """Return the standard deviation at each mean."""
        return np.asarray(np.sqrt(mean + self.dispersion * mean**2))

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        y, dispersion = data.y, self.dispersion
        constant = y * np.log(y + (y == 0)) - (y + 1 / dispersion) * np.log1p(dispersion * y)
        target = np.array([y, constant])
        kernel: LossKernel = negative_binomial.NegativeBinomialKernel(target, dispersion)
        return kernel

    def fitted_to(self, y: Floats, mean: Floats, shares: Floats) -> "NegativeBinomial":
        """Maximise the likelihood over the dispersion."""

        def surprise(log_dispersion: float) -> float:
            shape, odds = np.exp(-log_dispersion), mean * np.exp(log_dispersion)
            ways = -np.log(y + shape) - scipy.special.betaln(shape, y + 1)
            return float(-shares @ (ways + y * np.log(odds) - (y + shape) * np.log1p(odds)))

        found = scipy.optimize.minimize_scalar(surprise, bounds=(-12, 7))
        return NegativeBinomial(float(f"{np.exp(found.x):.3g}"))
