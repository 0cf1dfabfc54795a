"""What a plan returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regscale import plots
from regscale.data.results import describe
from regscale.data.types import Floats
from regscale.selection.risk_result import RiskResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Plan(RiskResult):
    """How many training rows a goal takes. Every size counts today's rows too.

    Attributes
    ----------
    n, n_interval : float, ndarray of shape (2,)
        The size at which the expected risk meets the goal. It is ``n_today`` if you have enough
        already, and infinite if no number of rows is expected to do.
    n_assured : float
        The size that meets the goal with probability ``assurance``; infinite if ``chance`` is
        less. For the least cost, the best size is at most this with that probability.
    chance : float
        The probability that some number of rows meets the goal.
    goal_risk : float
        The goal, as a risk.
    floor, floor_interval : float, ndarray of shape (2,)
        This model's risk with unlimited rows.
    n_groups, n_events : float
        The groups, and the rows of the rarest class, that ``n`` rows hold; NaN if there are none.
    alpha, terms, risk, risk_interval, gain, gain_interval
        As in `Forecast`, at ``n`` rows.
    n_today, alpha_today, risk_today, cv_risk, level, model, family, metric, method, reliable
        As in `Forecast`.
    assurance : float
    """

    n: float
    n_interval: Floats
    n_assured: float
    chance: float
    goal_risk: float
    floor: float
    floor_interval: Floats
    alpha: float
    risk: float
    risk_interval: Floats
    gain: float
    gain_interval: Floats
    n_today: int
    alpha_today: float
    risk_today: float
    cv_risk: float
    level: float
    assurance: float
    model: str
    family: str
    metric: str
    method: str
    reliable: bool
    _measured: Floats  # see `LearningCurve`
    _band: Floats
    terms: str = "linear"
    n_groups: float = np.nan
    n_events: float = np.nan

    def to_frame(self) -> "DataFrame":
        """Return a table of one row."""
        from pandas import DataFrame

        row = {}
        for name in ("n", "risk", "gain", "floor"):
            row[name] = getattr(self, name)
            row[f"{name}_low"], row[f"{name}_high"] = getattr(self, f"{name}_interval")
        others = ("n_assured", "chance", "alpha", "goal_risk", "n_groups", "n_events")
        return DataFrame([row | {name: getattr(self, name) for name in others}])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the measured and the forecast learning curve, the floor, the goal and the size."""
        return plots.draw_plan(
            self._measured,
            self._band,
            floor=np.append(self.floor, self.floor_interval),
            goal=self.goal_risk,
            size=np.append(self.n, self.n_interval),
            units=self._units,
            ax=ax,
        )

    def __repr__(self) -> str:
        shown = "model n n_interval n_assured chance alpha goal_risk floor floor_interval"
        return describe(
            type(self).__name__, **{name: getattr(self, name) for name in shown.split()}
        )
