"""The best risk against the number of rows, with its uncertainty, however it was obtained."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.scaling.forecast.curves import TINY, RiskCurve
from regscale.selection.metrics import Metric
from regscale.solvers.options import Doubts

_SCENARIOS = 1000
_EXPECTED_SURPRISE = 1.645  # standard errors: nine checks in ten should show less
_MOST_WIDENING = 5.0
# Two allowances for real data, set on the tuning tables. A pilot more often misses the rare large
# errors than has too many, so the risk's interval reaches further up than down. And no model of
# a learning curve is exact: the log of a ratio of risks has this relative error.
_RISK_SKEW = 1.6
GAIN_ERROR = 0.15
_LEAST_GAIN = 1e-6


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


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """Draws of the floor, and of the risk above it at any size and alpha.

    *Scenarios* are those draws with the errors of the method added. Every interval, of a forecast
    or of a plan, is a pair of their quantiles.
    """

    method: str
    model: Model
    metric: Metric
    n_today: int
    floors: Floats
    curve: Callable[[float], RiskCurve]
    error: float  # of the log of today's risk
    measured: Floats  # rows of sizes, their least cross-validated risks, and the standard errors
    check: Check | None
    doubts: list[Doubts] = field(default_factory=list)  # grows as curves are computed
    tail_error: float = 0.0  # the part of the risk's sampling error that is due to a few rows
    undecided: float = 0.0  # the standard error of the floor's log, for not knowing their cause

    @cached_property
    def today(self) -> RiskCurve:
        """The curve at today's size."""
        return self.curve(self.n_today)

    def risk(self, curve: RiskCurve) -> float:
        """Return the expected risk at a curve's best alpha."""
        return float(np.mean(self.floors + curve.least)) + TINY

    def changes(self, curve: RiskCurve) -> Floats:
        """Return each scenario's log of the best risk over today's."""
        drawn = np.log((self.floors + curve.least + TINY) / (self.floors + self.today.least + TINY))
        drawn += np.log(self.risk(curve) / self.risk(self.today)) - drawn.mean()
        # More rows never raise the best risk.
        drawn = np.minimum(drawn, 0) if curve.size > self.n_today else np.maximum(drawn, 0)
        return np.asarray(np.resize(drawn, _SCENARIOS) * np.exp(self._gain_error * self._errors[0]))

    @cached_property
    def _gain_error(self) -> float:
        """The relative error of a change, with `undecided` counted against all there is to gain."""
        removable = np.log(self.risk(self.today) / (self.floors.mean() + TINY))
        reach = _EXPECTED_SURPRISE * self.undecided / max(removable, _LEAST_GAIN)
        return float(np.hypot(GAIN_ERROR, np.log1p(reach) / _EXPECTED_SURPRISE))

    def risks(self, curve: RiskCurve) -> Floats:
        """Return each scenario's best risk."""
        return np.asarray(self._risks_today * np.exp(self.changes(curve)))

    @cached_property
    def _risks_today(self) -> Floats:
        level = self.error * self._errors[1] * np.where(self._errors[1] > 0, _RISK_SKEW, 1)
        return np.asarray(self.risk(self.today) * np.exp(level))

    @cached_property
    def _errors(self) -> Floats:
        """Two evenly spread and unrelated sets of normal errors, widened after a surprise."""
        places = np.arange(_SCENARIOS) + 0.5
        uniform = np.array([places / _SCENARIOS, places * (np.sqrt(5) - 1) / 2 % 1])
        surprise = self.check.surprise if self.check else 0.0
        return np.asarray(
            ndtri(uniform) * np.clip(surprise / _EXPECTED_SURPRISE, 1, _MOST_WIDENING)
        )

    def describe(self, curve: RiskCurve, level: float) -> dict[str, float | Floats]:
        """Return the fields that a forecast and a plan both have for one size."""
        risk = self.risk(curve)
        gain = 1 - risk / self.risk(self.today) if exact(self.risk(self.today)) else 0.0
        return {
            "alpha": curve.alpha,
            "risk": float(exact(risk)),
            "risk_interval": interval(self.risks(curve), risk, level) * (exact(risk) > 0),
            "gain": gain,
            "gain_interval": interval(0.0 - np.expm1(self.changes(curve)), gain, level),
        }

    def band(self, smallest: float, largest: float, level: float) -> Floats:
        """Return rows of sizes, risks, and the ends of the risk's interval and of the gain's."""
        sizes = np.unique(np.geomspace(smallest, largest, 25))
        found = [self.describe(self.curve(size), level) for size in sizes]
        today = self.risk(self.today)
        values = [
            np.hstack([each["risk"], each["risk_interval"], today * (1 - each["gain_interval"])])
            for each in found
        ]
        return np.vstack([sizes, np.transpose(values)])


def interval(scenarios: Floats, estimate: float, level: float) -> Floats:
    """Return the central quantiles, which may be infinite, stretched to hold the estimate."""
    places = np.rint((len(scenarios) - 1) * np.array([1 - level, 1 + level]) / 2).astype(np.intp)
    low, high = np.sort(scenarios)[places]
    return np.array([min(low, estimate), max(high, estimate)])


def exact(risk: Floats | float) -> Floats:
    """Turn the stand-in for no risk back into zero."""
    return np.where(np.less(risk, 1e6 * TINY), 0.0, risk)
