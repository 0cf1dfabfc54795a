"""`LearningCurve`: the risk against the number of rows, which forecasts and plans only read."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.results import Result, describe
from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.runtime.warnings import ForecastWarning, GridEdgeWarning, warn
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.power_laws import PRIOR, PowerLaws
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.forecast.source import Source, Valley, normal_errors
from regscale.scaling.plan.goals import Goal, check_goal
from regscale.scaling.plan.result import Plan
from regscale.scaling.sizes import check_points, check_sizes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

NEAR_OPTIMAL = 0.005
_FARTHEST = 100  # times today's rows, before a warning
_SHOWN = 10  # a picture reaches this many times today's rows, and at most so many times a plan's
# A pilot more often misses the rare large errors than has too many, so the risk's interval reaches
# this much further up than down. It was set on the tuning tables.
_RISK_SKEW = 1.6


class Subject(NamedTuple):
    """What a curve is of, and what comes with a row."""

    model: str = ""
    family: str = ""
    metric: str = "risk"
    groups: float = np.nan
    events: float = np.nan  # rows of the rarest class


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(Result):
    """A model's risk on new rows, at any number of training rows, with its uncertainty.

    Make one with `learning_curve`, `Study.learning_curve` or `from_points`.

    Attributes
    ----------
    n_today, risk_today : int, float
        The rows in hand, and the risk that they give.
    sizes, risks, risk_se : ndarray
        What was measured. A standard error is NaN if it is not known.
    method : {"simulation", "sweep"}
        Whether the curve comes mainly from the posterior, or from a power law through `risks`.
    """

    _source: Source
    _subject: Subject = Subject()  # noqa: RUF009 (it is a tuple)
    _alphas: int | Floats = 100  # of the curves that a forecast returns

    @classmethod
    def from_points(
        cls, sizes: ArrayLike, risks: ArrayLike, risk_se: ArrayLike | None = None
    ) -> "LearningCurve":
        """Extend risks that were measured elsewhere, by a Bayesian power law with a floor.

        Parameters
        ----------
        sizes : array
            Training rows: at least three different sizes, in any order. Today is the largest.
        risks : array
            The held-out loss at each, in any units in which zero is perfect: an error rate, not
            an accuracy. Those of a repeated size are averaged.
        risk_se : array, optional
            Their standard errors.

        Returns
        -------
        LearningCurve
        """
        points = check_points(sizes, risks, risk_se)
        points.sizes[-1] = today = round(points.sizes[-1])
        return cls(PowerLaws(points, today, PRIOR.point_error * (risk_se is None)))

    n_today = property(lambda self: self._source.n_today)
    risk_today = property(lambda self: float(_exact(self._source.risk_today)))
    sizes = property(lambda self: self._source.measured[0])
    risks = property(lambda self: self._source.measured[1])
    risk_se = property(lambda self: self._source.measured[2])
    method = property(lambda self: self._source.method)

    def forecast(self, n: ArrayLike, *, level: float = 0.9) -> Forecast:
        """Give the risk after training on ``n`` rows, in the units of `risks`, and any best alpha.

        Parameters
        ----------
        n, level
            As in `regscale.forecast`.

        Returns
        -------
        Forecast
        """
        sizes, level = check_sizes(n), check_number(level, "level", 0, 1, strict=True)
        valleys = [self._source.valley(size) for size in sizes]
        answers = [
            {"n": size} | self._describe(size, level) | self._penalty(size, valley)
            for size, valley in zip(sizes, valleys, strict=True)
        ]
        fields: dict[str, Any] = answers[0]
        if np.ndim(n):
            fields = {name: np.array([each[name] for each in answers]) for name in fields}
        finite = [self.n_today, *(size for size in sizes if size < np.inf)]
        fields["_band"] = self._band(min(finite), max(finite), level)
        fields |= self._conclude(max(finite))
        if not isinstance(self._alphas, int):
            _warn_of_edge(
                [v for size, v in zip(sizes, valleys, strict=True) if v and size < np.inf]
            )
        return Forecast(**fields, level=level)

    def plan(
        self,
        *,
        gain: float | None = None,
        risk: float | None = None,
        within: float | None = None,
        row_cost: float | None = None,
        risk_cost: float | None = None,
        level: float = 0.9,
        assurance: float = 0.8,
    ) -> Plan:
        """Find how many rows it takes to reach one goal. Risks are in the units of `risks`.

        Parameters
        ----------
        gain, risk, within, row_cost, risk_cost, level, assurance
            As in `regscale.plan`.

        Returns
        -------
        Plan
        """
        return self._plan(check_goal(gain, risk, within, row_cost, risk_cost, level, assurance))

    def to_frame(self) -> "DataFrame":
        """Return the forecast for 1, 2, 5 and 10 times today's rows, and for unlimited rows."""
        return self.forecast(self.n_today * np.array([1, 2, 5, 10, np.inf])).to_frame()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the measured risks, the forecast for up to ten times the rows, and the floor."""
        return self.forecast([_SHOWN * self.n_today, np.inf]).plot_learning_curve(ax)

    def __repr__(self) -> str:
        shown = ("n_today", "risk_today", "sizes", "risks", "method")
        return describe("LearningCurve", **{name: getattr(self, name) for name in shown})

    def _plan(self, goal: Goal) -> Plan:
        level, assurance, today = goal.level, goal.assurance, self.n_today
        sizes = goal.solve(self._risks, today)
        n, assured = sizes.expected, float(np.quantile(sizes.scenarios, assurance, method="higher"))
        # The size for better than even odds is never below the one that is expected to do.
        assured = max(assured, n) if assurance >= 0.5 else assured
        span, floor = interval(sizes.scenarios, n, level), self._describe(np.inf, level)
        shown = np.array([_SHOWN * today, n, assured, *span])
        shown = shown[np.isfinite(shown)].clip(max=_SHOWN * (n if n < np.inf else _SHOWN * today))
        penalty = self._penalty(n, self._source.valley(n))
        return Plan(
            n=n,
            n_interval=span,
            n_assured=assured,
            chance=sizes.chance,
            goal_risk=sizes.goal_risk,
            floor=floor["risk"],
            floor_interval=floor["risk_interval"],
            alpha=penalty["alpha"],
            terms=penalty["terms"],
            level=level,
            assurance=assurance,
            n_groups=float(np.ceil(n * self._subject.groups)),
            n_events=float(np.ceil(n * self._subject.events)),
            _band=self._band(today, shown.max(), level),
            **self._describe(n, level),
            **self._conclude(n if n < np.inf else today),
        )

    def _risks(self, size: float) -> Floats:
        """Return the estimate of the best risk, and then each scenario's."""
        return np.asarray(self._risks_today * np.exp(self._source.changes(size)))

    @cached_property
    def _risks_today(self) -> Floats:
        errors = self._source.error * np.append(0, normal_errors(1))
        return np.asarray(
            self._source.risk_today * np.exp(errors * np.where(errors > 0, _RISK_SKEW, 1))
        )

    def _describe(self, size: float, level: float) -> dict[str, Any]:
        changes = self._source.changes(size)
        risks = _exact(self._risks_today * np.exp(changes))
        gains = 0.0 - np.expm1(changes) * (self.risk_today > 0)
        return {
            "risk": float(risks[0]),
            "risk_interval": interval(risks[1:], risks[0], level),
            "gain": float(gains[0]),
            "gain_interval": interval(gains[1:], gains[0], level),
        }

    def _band(self, smallest: float, largest: float, level: float) -> Floats:
        """Return rows of sizes, risks, and the ends of the risk's interval and of the gain's."""
        sizes = np.unique(np.geomspace(smallest, largest, 25))
        values = [
            [each["risk"], *each["risk_interval"], *self.risk_today * (1 - each["gain_interval"])]
            for each in (self._describe(size, level) for size in sizes)
        ]
        return np.vstack([sizes, np.transpose(values)])

    def _penalty(self, size: float, valley: Valley | None) -> dict[str, Any]:
        """Return the fields of a forecast that are about alpha."""
        if valley is None or (today := self._today) is None:
            unknown = {"alpha": np.nan, "alpha_range": np.full(2, np.nan), "reuse_cost": np.nan}
            return unknown | {"alphas": np.empty(0), "risk_curve": np.empty(0), "terms": ""}
        curve, ratios, shown = valley.curve, valley.ratios(), self._alphas
        worse = np.flatnonzero(ratios > 1 + NEAR_OPTIMAL)
        first = worse[worse < curve.best].max(initial=-1) + 1
        last = worse[worse > curve.best].min(initial=len(ratios)) - 1
        if isinstance(shown, int):
            top, bottom = curve.alphas[[0, -1]]
            shown = np.geomspace(top, bottom, shown) if bottom else np.zeros(shown)
        risk, cost = _exact(self._risks(size)[0]), 0.0
        if valley.terms != today.terms or not (curve.alphas.any() or size < np.inf):
            cost = np.nan
        elif size != self.n_today and risk:
            cost = max(valley.ratios(np.array([today.curve.alpha])).item() - 1, 0.0)
        return {
            "alpha": curve.alpha,
            "alpha_range": curve.alphas[[last, first]],
            "reuse_cost": cost,
            "alphas": shown,
            "risk_curve": risk * valley.ratios(shown),
            "terms": valley.terms,
        }

    @cached_property
    def _today(self) -> Valley | None:
        return self._source.valley(self.n_today)

    def _conclude(self, farthest: float) -> dict[str, Any]:
        """Give the warnings, and return the fields of a result that do not depend on the size."""
        doubts, today = list(self._source.doubts()), self.n_today
        for doubt in doubts:
            warn(f"cannot tell how the error changes with size: {doubt}", ForecastWarning)
        self._source.warn_of_fits()
        if farthest > _FARTHEST * today:
            warn(
                f"n={farthest:,.0f} is {farthest / today:,.0f} times the {today:,} rows given, far "
                "beyond the 10 times at which forecasts were validated; forecast again when you "
                "have more rows",
                ForecastWarning,
            )
        return {
            "n_today": today,
            "alpha_today": self._today.curve.alpha if self._today else np.nan,
            "risk_today": self.risk_today,
            "cv_risk": float(self.risks[-1]),
            "model": self._subject.model,
            "family": self._subject.family,
            "metric": self._subject.metric,
            "method": self.method,
            "reliable": not doubts,
            "_measured": self._source.measured,
        }


def interval(scenarios: Floats, estimate: float, level: float) -> Floats:
    """Return the central quantiles, which may be infinite, stretched to hold the estimate."""
    places = np.rint((len(scenarios) - 1) * np.array([1 - level, 1 + level]) / 2).astype(np.intp)
    low, high = np.sort(scenarios)[places]
    return np.array([min(low, estimate), max(high, estimate)])


def _exact(risk: Floats | float) -> Floats:
    """Turn the stand-in for no risk back into zero."""
    return np.where(np.less(risk, 1e6 * TINY), 0.0, risk)


def _warn_of_edge(valleys: list[Valley]) -> None:
    for curve, *_ in valleys:
        # A tie at the edge is a plateau, such as that where every coefficient is zero.
        excess = curve.excess.mean(axis=0)
        alone = np.count_nonzero(excess == excess.min()) == 1 < len(excess)
        if alone and curve.alpha > 0 and curve.best in (0, len(excess) - 1):
            warn(
                f"the best alpha for n={curve.size:,.0f} may lie beyond {curve.alpha:.4g}, where "
                "the grid ends; extend alphas, or give a count",
                GridEdgeWarning,
            )
            return
