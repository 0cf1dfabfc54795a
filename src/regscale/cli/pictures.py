"""The figures that --plot writes."""

import numpy as np

from regscale import plots
from regscale.cli.describe import setting
from regscale.cli.problem import Problem
from regscale.scaling.result import Forecast
from regscale.scaling.sweeps import Sweep


def draw_sizes(problem: Problem, measured: Sweep, forecast: Forecast | None = None) -> None:
    """Draw the error against alpha, then the best alpha and its error against size."""
    figure, (by_alpha, best, learning) = plots.new_figure(3)
    at_best = np.arange(len(measured.sizes)), measured.risk.argmin(axis=1)
    risk, error = measured.risk[at_best], measured.risk_se[at_best]
    alphas = risks = None
    if forecast is None:
        measured.plot(by_alpha)
    else:
        plots.draw_risk(forecast.alphas, forecast.risk_curve, sizes=forecast.n, ax=by_alpha)
        alphas = plots.Series(forecast.n, forecast.alpha, *forecast.alpha_range.T)
        risks = plots.Series(forecast.n, forecast.risk, *forecast.risk_interval.T)
    plots.draw_best_alpha(
        plots.Series(measured.sizes, measured.best_alpha),
        alphas,
        rules="summed" if problem.arguments.model == "ridge" else "per_row",
        ax=best,
    )
    plots.draw_learning_curve(
        plots.Series(measured.sizes, risk, risk - error, risk + error), risks, ax=learning
    )
    plots.set_title(by_alpha, f"{'Forecast error' if forecast else 'Error'} at each size")
    plots.set_title(best, f"Best alpha: {setting(problem)}")
    plots.set_title(learning, f"Least error in predicting {problem.plan.target.name}")
    plots.save_figure(figure, problem.arguments.plot)
