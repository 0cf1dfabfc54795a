"""Amounts that are often zero, such as claims: the Tweedie family, with a log link."""

from dataclasses import dataclass

import numpy as np
import scipy  # whose subpackages load on first use

from regscale._ext.loss import LossKernel
from regscale._ext.losses import tweedie
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.losses.base import log_mean_exp
from regscale.losses.gamma import GammaLoss
from regscale.losses.poisson import PoissonLoss

_POWERS = 1.02, 1.98  # that are estimated: at either end the density changes its kind
_TERMS = np.arange(-15, 16)[:, None]  # of the density's series, about the largest


@dataclass(frozen=True)
class Tweedie(PoissonLoss):
    """The family whose variance grows as ``mean ** power``. Its loss is half its deviance.

    Parameters
    ----------
    power : float, default 1.5
        From 1, which is Poisson's family, to 2, which is the gamma family.
    """

    power: float = 1.5

    label, parameter, noise = "Tweedie", "power", None

    def __post_init__(self) -> None:
        check_number(self.power, "power", 1, 2)

    @property
    def variance_power(self) -> float:
        """The power."""
        return self.power

    def check_target(self, data: Dataset) -> None:
        """Raise if y is negative or all zero, or at a power of 2 if any is zero."""
        if self.power == 2:
            GammaLoss().check_target(data)
        super().check_target(data)

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        if (power := self.power) in (1, 2):
            return (PoissonLoss if power == 1 else GammaLoss)().kernel(data)
        constant = data.y ** (2 - power) / ((1 - power) * (2 - power))
        kernel: LossKernel = tweedie.TweedieKernel(np.array([data.y, constant]), power)
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the best intercept, which has a closed form."""
        offset = np.zeros(data.n_rows) if data.offset is None else data.offset
        with np.errstate(divide="ignore"):
            claims = log_mean_exp(np.log(data.y) + (1 - self.power) * offset, data)
        return claims - log_mean_exp((2 - self.power) * offset, data)

    def fitted_to(self, y: Floats, mean: Floats, shares: Floats) -> "Tweedie":
        """Maximise the likelihood over the power and the dispersion."""
        y, mean = y / (shares @ y), mean / (shares @ y)
        start = 1.5, np.log(shares @ ((y - mean) ** 2 / mean**1.5) + 1e-6)
        found = scipy.optimize.minimize(
            lambda x: -shares @ _log_density(y, mean, x[0], np.exp(x[1])),
            start,
            method="Nelder-Mead",
            bounds=[_POWERS, (-15, 15)],
            options={"xatol": 3e-3},
        )
        return Tweedie(round(float(found.x[0]), 2))


def _log_density(y: Floats, mean: Floats, power: float, dispersion: float) -> Floats:
    """Sum over the number of claims, each gamma, about the likeliest (Dunn and Smyth)."""
    rate = mean ** (2 - power) / (dispersion * (2 - power))
    shape, scale = (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1)
    paid, logs = y > 0, -rate
    likeliest = y[paid] ** (2 - power) / (dispersion * (2 - power))
    stride = np.ceil(np.sqrt(likeliest * (power - 1)) / 2)
    counts = np.maximum(np.round(likeliest), 1 - _TERMS[0] * stride) + _TERMS * stride
    each = np.log(rate[paid]) + shape * np.log(y[paid] / scale[paid])
    terms = (
        counts * each - scipy.special.gammaln(counts + 1) - scipy.special.gammaln(counts * shape)
    )
    logs[paid] += scipy.special.logsumexp(terms, 0) + np.log(stride / y[paid]) - (y / scale)[paid]
    return np.asarray(logs)
