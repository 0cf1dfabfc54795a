"""What a forecast returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from regscale import plots
from regscale.data.results import describe
from regscale.data.types import Floats
from regscale.models.table import DEFAULT_FAMILY
from regscale.selection.risk_result import RiskResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

# A number for one size, an array for a sequence of sizes.
PerSize: TypeAlias = Any


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(RiskResult):
    """The best penalty and its test error at another training size.

    A sequence of sizes adds a leading axis to the attributes from ``n`` to ``risk_curve``.

    Attributes
    ----------
    n : int
        Training rows. At infinity the risk is the floor, ``alpha`` is zero unless alphas were
        given, and ``reuse_cost`` is then NaN.
    alpha : float
        The alpha with the least expected risk, as scikit-learn means it. It is NaN, like the
        other attributes about alpha, for an estimator or for measured points.
    terms : str
        The kind of terms that ``alpha`` is for. On arrays it is "linear".
    alpha_range : ndarray of shape (2,)
        The lowest and highest alpha whose risk is within 0.5% of that. Where the curve stays
        flat to an end of ``alphas``, the range stops there.
    risk, risk_interval : float, ndarray of shape (2,)
        The ``metric`` on new rows, after training on ``n`` rows.
    gain, gain_interval : float, ndarray of shape (2,)
        ``1 - risk / risk_today``: negative for fewer rows than today's.
    reuse_cost : float
        The relative excess risk of keeping ``alpha_today`` at ``n`` rows.
    alphas, risk_curve : ndarray
        Falling alphas, and the expected risk of each. Every size has its own grid.
    n_today, alpha_today, risk_today : int, float, float
        The number of rows given (less those of weight zero), and ``alpha`` and ``risk`` there.
    level : float
        The probability that each interval is meant to hold.
    cv_risk : float
        The least risk that cross-validation measured. Its folds train on fewer rows than today's.
    model, family, metric : str
        What was asked for.
    method : {"simulation", "sweep"}
        Posterior risk simulation, or extrapolation from cross-validation at smaller sizes.
    reliable : bool
        False if the self-check failed, or a few rows hold much of the error. A `ForecastWarning`
        then said which.
    """

    n: PerSize
    alpha: PerSize
    alpha_range: Floats
    risk: PerSize
    risk_interval: Floats
    gain: PerSize
    gain_interval: Floats
    reuse_cost: PerSize
    alphas: Floats
    risk_curve: Floats
    n_today: int
    alpha_today: float
    risk_today: float
    level: float
    model: str
    method: str
    reliable: bool
    family: str = DEFAULT_FAMILY
    metric: str = "mse"
    cv_risk: float = np.nan
    _measured: Floats | None = None  # see `LearningCurve`
    _band: Floats | None = None
    terms: PerSize = "linear"

    def to_frame(self) -> "DataFrame":
        """Return a table with a row for each size."""
        from pandas import DataFrame

        columns = {"n": np.atleast_1d(self.n)}
        spans = {"alpha": self.alpha_range, "risk": self.risk_interval, "gain": self.gain_interval}
        for name, span in spans.items():
            columns[name] = np.atleast_1d(getattr(self, name))
            columns[f"{name}_low"], columns[f"{name}_high"] = np.atleast_2d(span).T
        return DataFrame({**columns, "reuse_cost": np.atleast_1d(self.reuse_cost)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the expected risk against alpha at each size, or without an alpha against size."""
        if not self.alphas.size:
            return self.plot_learning_curve(ax)
        finite = np.isfinite(sizes := np.atleast_1d(self.n))
        alphas, risks = (np.atleast_2d(each)[finite] for each in (self.alphas, self.risk_curve))
        return plots.draw_risk(alphas, risks, sizes=sizes[finite], units=self._units, ax=ax)

    def plot_learning_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the measured and the forecast risk against size, and any floor asked for."""
        table = np.column_stack([self.n, self.risk, np.atleast_2d(self.risk_interval)])
        finite, floors = table[np.isfinite(table[:, 0])], table[np.isinf(table[:, 0]), 1:]
        return plots.draw_plan(
            self._measured,
            finite.T if self._band is None else self._band,
            marked=finite[:, :2],
            floor=floors[0] if len(floors) else None,
            units=self._units,
            ax=ax,
        )

    def __repr__(self) -> str:
        shown = "model n alpha alpha_range risk risk_interval gain gain_interval reuse_cost method"
        return describe(
            type(self).__name__, **{name: getattr(self, name) for name in shown.split()}
        )
