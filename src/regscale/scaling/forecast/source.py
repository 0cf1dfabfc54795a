"""What a learning curve is read from: plausible changes of the risk with the number of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from regscale.data.types import Floats
from regscale.scaling.forecast.curves import TINY, RiskCurve

SCENARIOS = 1000
NORMAL_90 = 1.645  # standard errors: nine checks in ten should show less
_MOST_WIDENING = 5.0
_FAILED_CHECK = 3.0  # standard errors


def normal_errors(which: int) -> Floats:
    """Return one of several evenly spread and unrelated sets, with a value for each scenario."""
    step = np.sqrt((2, 3, 5, 7)[which])
    ranks = (np.arange(SCENARIOS) * step % 1).argsort().argsort()
    return np.asarray(ndtri((ranks + 0.5) / SCENARIOS))


class Valley(NamedTuple):
    """The risk against alpha at one size: ``floor`` plus the mean of ``curve``."""

    curve: RiskCurve
    floor: float
    terms: str = "linear"  # that its alphas are for

    def ratios(self, alphas: Floats | None = None) -> Floats:
        """Return the risk over the least, at some alphas or at the curve's own."""
        excess = self.curve.excess if alphas is None else self.curve.at(alphas)
        least = self.floor + self.curve.least.mean()
        return np.asarray((self.floor + excess.mean(axis=0) + TINY) / (least + TINY))


@dataclass(frozen=True)
class Check:
    """A forecast for a size that cross-validation can reach, beside what that measured."""

    subject: str
    forecast: float
    measured: float
    error: float  # of the log of their ratio

    @property
    def surprise(self) -> float:
        """The disagreement, in standard errors."""
        ratio = (self.measured + TINY) / (self.forecast + TINY)
        return float(abs(np.log(ratio)) / (self.error + TINY))

    @property
    def widening(self) -> float:
        """The factor on every error, after this much of a surprise."""
        return float(np.clip(self.surprise / NORMAL_90, 1, _MOST_WIDENING))

    def doubts(self) -> Iterator[str]:
        """Say how the check failed, if it did."""
        if self.surprise > _FAILED_CHECK:
            yield (
                f"{self.subject} should be {self.forecast:.4g}, but cross-validation measured "
                f"{self.measured:.4g}. The intervals were widened; look for extreme values"
            )


class Source(ABC):
    """*Scenarios* are plausible learning curves. Every interval is a pair of their quantiles."""

    method: str
    n_today: int
    risk_today: float
    error: float  # of the log of today's risk
    measured: Floats  # rows of sizes, their risks, and the standard errors

    @abstractmethod
    def changes(self, size: float) -> Floats:
        """Return the log of the best risk over today's: the estimate, and then each scenario's."""

    def valley(self, size: float) -> Valley | None:
        """Return the risk against alpha, if the model has one."""
        return None

    def doubts(self) -> Iterator[str]:
        """Give each reason not to rely on the curve."""
        return iter(())

    def warn_of_fits(self) -> None:  # noqa: B027
        """Warn of the fits made since the last call that did not converge."""
