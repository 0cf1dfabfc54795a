"""The figure of `forecast` and `sweep`."""

from typing import TYPE_CHECKING

import numpy as np

from regscale import plots
from regscale.cli.describe import setting
from regscale.cli.training_set import TrainingSet
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.sweeps import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def label_alpha_axis(data: TrainingSet, ax: "Axes") -> None:
    """Turn an axis of alphas into one of sizes, if that is what they are."""
    if data.model.penalty.counts_columns:
        ax.set(xlabel="columns", xscale="linear")


def draw_sizes(data: TrainingSet, measured: Sweep, forecast: Forecast | None = None) -> None:
    """Draw the error against alpha, then the best alpha and its error against size."""
    figure, (by_alpha, best, learning) = plots.new_figure(3)
    penalty, label = data.model.penalty, data.metric.label
    tuned = "size" if penalty.counts_columns else "alpha"
    alphas = risks = None
    drawn = measured.best_alpha
    if forecast is not None:
        drawn = np.append(drawn, forecast.alpha)
        low, high = forecast.alpha_range.T
        # The range often reaches down to no penalty at all, which would squash the rest.
        alphas = plots.Series(forecast.n, forecast.alpha, np.maximum(low, drawn.min() / 3), high)
        risks = plots.Series(forecast.n, forecast.risk, *forecast.risk_interval.T)
    at_best = np.arange(len(measured.sizes)), measured.risk.argmin(axis=1)
    risk, error = measured.risk[at_best], measured.risk_se[at_best]

    plots.draw_risk(measured.alphas, measured.risk, sizes=measured.sizes, ylabel=label, ax=by_alpha)
    label_alpha_axis(data, by_alpha)
    plots.draw_best_alpha(
        plots.Series(measured.sizes, measured.best_alpha),
        alphas,
        rules=None if penalty.counts_columns else "summed" if penalty.summed else "per_row",
        ylabel=f"best {tuned}",
        ax=best,
    )
    plots.draw_learning_curve(
        plots.Series(measured.sizes, risk, risk - error, risk + error),
        risks,
        ylabel=label,
        ax=learning,
    )
    plots.set_title(by_alpha, "Measured error at each size")
    plots.set_title(best, f"Best {tuned}: {setting(data)}")
    plots.set_title(learning, f"Least error in predicting {data.modelled}")
    plots.save_figure(figure, data.arguments.plot)
