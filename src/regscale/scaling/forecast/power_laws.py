"""A learning curve from risks measured at a few sizes: a Bayesian power law with a floor.

With ``u`` the log of the size over the largest measured, the risk is in proportion to
``1 - share + share * exp(-power * u)``. So ``share`` of it is removable.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, ndtr, ndtri

from regscale.data.types import Floats
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.source import SCENARIOS, Source, normal_errors

_DRAWS = 8192
_MOST_POINTS = 24
_REACH = 40  # sizes that are more times smaller than the largest say nothing of what lies ahead
_LEAST_RISK = 1e-4  # of the largest, in place of zero
_WILD = 3  # times the variance at the largest sizes
_DEGREES = 4  # of the Student likelihood, so that one freak point does not decide the curve


class Points(NamedTuple):
    """Risks at rising sizes."""

    sizes: Floats
    risks: Floats
    errors: Floats  # the standard error of each, or NaN
    noise: Floats  # the variance of each log risk, apart from what all sizes share

    @property
    def logs(self) -> Floats:
        """The logarithms of the risks."""
        return np.asarray(np.log(self.risks + _LEAST_RISK * self.risks.max() + TINY))

    @property
    def slope(self) -> float:
        """How fast the log risk changes with the log size, over the last two doublings."""
        u, logs = np.log(self.sizes / self.sizes[-1]), self.logs
        change = abs(np.interp(-np.log(4), u, logs) - logs[-1])
        return float(min(change / np.clip(-u[0], 0.1, np.log(4)), 1))

    @classmethod
    def of_folds(cls, sizes: Floats, fold_risk: Floats, repeats: int) -> Self:
        """Summarise risks of shape (split, size). Repeats reuse the rows, so they count less."""
        risks, count = fold_risk.mean(axis=0), len(fold_risk)
        unknown = np.full(len(sizes), np.nan)
        if count == repeats or len(sizes) == 1:  # one split shows no spread between folds
            return cls(sizes, risks, unknown, unknown)
        relative = (fold_risk + TINY) / (risks + TINY)
        errors = risks * relative.std(axis=0, ddof=1) / np.sqrt(count / repeats)
        # So few folds give each size a rough variance. It is pooled, as falling with the rows, but
        # a wild one at a small size is kept to that size.
        steps = np.diff(relative, axis=1).var(axis=0, ddof=1) / (1 / sizes[1:] + 1 / sizes[:-1])
        pooled = np.average(np.minimum(steps, _WILD * steps[-1]), weights=sizes[1:])
        own = np.maximum(np.append(steps, 0) / _WILD, pooled)
        return cls(sizes, risks, errors, own * np.sqrt(repeats) / count / sizes)


@dataclass(frozen=True)
class CurvePrior:
    """The fitted constants. ``benchmarks/fit_curve_prior.py`` prints them."""

    flat: float = 0.0161  # the chance that more rows do nothing
    share_mean: float = -0.324  # of the log odds
    share_spread: float = 1.68
    power_mean: float = -0.608  # of the logarithm
    power_spread: float = 0.669
    point_error: float = 0.005  # of a log risk that comes without one
    inflation: float = 1.46  # of a given variance
    least_slope: float = 0.102  # added to a measured one, for the next two
    stray: float = 0.0158  # how far small sizes stray from a power law, for each unit of slope
    drift: float = 0.513  # and how far unlimited rows do
    stray_growth: float = 0.728  # with each e-fold below the largest size
    gain_error: float = 0.532  # of the fall in log risk, relatively

    def weigh(self, points: Points, count: int = _DRAWS) -> tuple[Floats, Floats, Floats]:
        """Return draws of the share and of the power, and their posterior probabilities."""
        first, second = _lattice(count)
        shares = np.append(0, expit(self.share_mean + self.share_spread * first))
        powers = np.append(1, np.exp(self.power_mean + self.power_spread * second))
        weights = np.append(self.flat, np.full(count, (1 - self.flat) / count))
        near = max(int(np.sum(_REACH * points.sizes >= points.sizes[-1])), 3)
        places = np.linspace(-min(near, len(points.sizes)), -1, _MOST_POINTS)
        used = np.unique(places.round().astype(np.intp))
        sizes, noise, logs = (values[used] for values in (points.sizes, points.noise, points.logs))
        if len(sizes) > 1:
            u = np.log(sizes / sizes[-1])
            covariance = self._covariance(u, noise, points.slope)
            # No power law rises, so a clear rise would fit all alike. It counts as no gain.
            falls = np.maximum((logs - logs[-1])[:-1], -np.sqrt(covariance.diagonal()))
            misses = log_risk(shares[:, None], powers[:, None], u[:-1]) - falls
            root = np.linalg.cholesky(covariance)
            squares = np.square(misses @ np.linalg.inv(root).T).sum(axis=1)
            logs = np.log1p(squares / _DEGREES) * (_DEGREES + len(root)) / 2
            weights *= np.exp(logs.min() - logs)
        return shares, powers, weights / weights.sum()

    def drift_at(self, ratio: float, slope: float) -> float:
        """Return the standard error that a power law has at a multiple of today's rows."""
        return float(self.drift * (self.least_slope + slope) * np.tanh(np.log(ratio) / 2))

    def _covariance(self, u: Floats, noise: Floats, slope: float) -> Floats:
        """Return that of the log risks less the last one, about a power law."""
        noise = np.where(np.isnan(noise), self.point_error**2, self.inflation * noise) + 1e-8
        shared = np.minimum.outer(-u[:-1], -u[:-1]).clip(max=np.log(_REACH))
        stray = (
            shared
            * (self.stray * (self.least_slope + slope) * np.exp(self.stray_growth * shared)) ** 2
        )
        return np.asarray(np.diag(noise[:-1]) + noise[-1] + stray)


PRIOR = CurvePrior()
# LCDB has learners that break down or stop improving. The models that people tune go on further.
SWEEP_PRIOR = replace(PRIOR, share_mean=1.51, gain_error=0.0703)


@cache
def _lattice(count: int) -> Floats:
    """Return two rows of evenly spread standard normal values."""
    places = np.arange(count) + 0.5
    return np.asarray(ndtri([places / count, places * (np.sqrt(5) - 1) / 2 % 1]))


def log_risk(shares: Floats, powers: Floats, u: Floats | float) -> Floats:
    """Return the log of each power law's risk, over that at the largest measured size."""
    return np.asarray(np.log1p(shares * np.expm1(np.minimum(-powers * u, 300))))


class PowerLaws(Source):
    """Its estimate is the scenarios' median. ``error`` is the least of a measured log risk."""

    method = "sweep"

    def __init__(
        self, points: Points, n_today: int, error: float = 0.0, prior: CurvePrior = PRIOR
    ) -> None:
        shares, powers, weights = prior.weigh(points)
        drawn = np.searchsorted(weights.cumsum(), (np.arange(SCENARIOS) + 0.5) / SCENARIOS)
        self._laws, self._last, self._prior = (
            (shares[drawn], powers[drawn]),
            points.sizes[-1],
            prior,
        )
        self._today = log_risk(*self._laws, np.log(n_today / self._last))
        self._factors = np.exp(prior.gain_error * normal_errors(0))
        # Laplace's tails: now and then a learner changes its ways altogether.
        errors = normal_errors(2)
        self._drifts = -np.sign(errors) * np.log(2 * ndtr(-np.abs(errors))) / np.sqrt(2)
        self.points = points
        self.n_today, self.measured, self._slope = n_today, np.array(points[:3]), points.slope
        self.risk_today = float(points.risks[-1] * np.exp(np.median(self._today)))
        own = np.nan_to_num(points.errors[-1] / (points.risks[-1] + TINY))
        self.error = float(np.hypot(max(own, error), self._today.std()))

    def changes(self, size: float) -> Floats:
        """Return the log of the risk over today's: the estimate, and then each scenario's."""
        drawn = log_risk(*self._laws, np.log(size / self._last)) - self._today
        drift = self._prior.drift_at(size / self.n_today, self._slope) * self._drifts
        return np.append(np.median(drawn), drawn * self._factors + drift)
