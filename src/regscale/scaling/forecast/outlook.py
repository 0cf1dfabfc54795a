"""From risk curves, however they were obtained, to a choice of alpha and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from regscale.data.types import Floats

TINY = 1e-300  # stands for a risk of zero, in logarithms and ratios
_NEAR_OPTIMAL = 0.005
_EXPECTED_SURPRISE = 1.645  # standard errors: nine checks in ten should show less
_MOST_WIDENING = 5.0
# Two allowances for real data, set on the tuning tables. A pilot more often misses the rare large
# errors than has too many, so the risk's interval reaches further up than down. And no model of
# a learning curve is exact: the log of a ratio of risks has this relative error.
_RISK_SKEW = np.array([1.0, 1.6])
GAIN_ERROR = 0.2


@dataclass(frozen=True, eq=False)
class Prospect:
    """The expected risk at one size over falling alphas, and draws of the log of its minimum.

    Draws are paired between sizes. ``error`` is the standard error of the log risk that they
    leave out, and that all sizes share.
    """

    size: int
    alphas: Floats
    curve: Floats
    best: int  # at huge sizes the curve itself is flat to rounding
    log_risks: Floats
    error: float

    @property
    def alpha(self) -> float:
        """The best alpha."""
        return float(self.alphas[self.best])

    @property
    def risk(self) -> float:
        """The risk at the best alpha."""
        return float(self.curve[self.best])

    @property
    def risk_error(self) -> float:
        """The standard error of the log risk."""
        return float(np.hypot(self.log_risks.std(ddof=1), self.error))

    def at(self, alphas: Floats | float) -> Floats:
        """Interpolate the curve."""
        return np.asarray(np.interp(alphas, self.alphas[::-1], self.curve[::-1]))

    def near_optimal_range(self) -> Floats:
        """Return the ends of the run of alphas, about the best, that are nearly as good."""
        worse = np.flatnonzero(self.curve > (1 + _NEAR_OPTIMAL) * self.risk)
        first = worse[worse < self.best].max(initial=-1) + 1
        last = worse[worse > self.best].min(initial=len(self.curve)) - 1
        return self.alphas[[last, first]]


@dataclass(frozen=True)
class Check:
    """A forecast from part of the rows, beside what cross-validation then measured."""

    from_rows: int
    to_rows: int
    forecast: float
    measured: float
    error: float  # of the log of their ratio

    @property
    def surprise(self) -> float:
        """The disagreement, in standard errors."""
        return float(abs(np.log((self.measured + TINY) / self.forecast)) / (self.error + TINY))


@dataclass(frozen=True, eq=False)
class Findings:
    """What a method of forecasting hands back."""

    today: Prospect
    targets: dict[int, Prospect]
    check: Check | None


def exact(risk: Floats | float) -> Floats:
    """Turn the stand-in for no risk back into zero."""
    return np.where(np.less(risk, 2 * TINY), 0.0, risk)


def answer(findings: Findings, size: int, level: float, shown: int | Floats) -> dict[str, object]:
    """Return the fields of `Forecast` that depend on the size."""
    today, target = findings.today, findings.targets[size]
    widening = max(1.0, findings.check.surprise / _EXPECTED_SURPRISE) if findings.check else 1.0
    quantile = -stdtrit(len(target.log_risks) - 1, (1 - level) / 2)
    ends = quantile * min(widening, _MOST_WIDENING) * np.array([-1.0, 1.0])
    change = np.log(target.risk / today.risk)
    spread = np.hypot(np.std(target.log_risks - today.log_risks, ddof=1), GAIN_ERROR * change)
    # More rows never raise the best risk, so an interval stops at no change.
    bounds = (None, max(change, 0)) if size > today.size else (min(change, 0), None)
    changes = np.clip(change - spread * ends, *bounds)
    if isinstance(shown, int):
        shown = np.geomspace(target.alphas[0], target.alphas[-1], shown)
    return {
        "n": size,
        "alpha": target.alpha,
        "alpha_range": target.near_optimal_range(),
        "risk": float(exact(target.risk)),
        "risk_interval": exact(target.risk) * np.exp(target.risk_error * _RISK_SKEW * ends),
        "gain": float(0.0 - np.expm1(change)),
        "gain_interval": 0.0 - np.expm1(changes),
        "reuse_cost": max(float(target.at(today.alpha)) / target.risk - 1, 0.0),
        "alphas": shown,
        "risk_curve": exact(target.at(shown)),
    }
