"""The figures of a study's results."""

from typing import TYPE_CHECKING

import numpy as np

from regscale import plots
from regscale.study.facts import Facts
from regscale.study.model import SavedModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from regscale.study.fitting import Evidence
    from regscale.study.sizes import TableForecast, TablePlan, TableSweep


def fit_figure(model: SavedModel) -> "Figure":
    """Draw the effects, the error against alpha if that was chosen, and any calibration."""
    assert model.evidence is not None
    evidence = model.evidence
    path, facts = evidence.path, evidence.facts
    figure, (effects,) = plots.new_figure(inches=(14, 12))
    grid = figure.add_gridspec(4, 2)
    effects.set_subplotspec(grid[: 3 if path or evidence.calibration else 4, :])
    model.plot(effects)
    if path:
        ax = figure.add_subplot(grid[3, 0])
        plots.draw_risk(
            path.alphas, path.risk, risk_se=path.risk_se, units=facts.wording.units, ax=ax
        )
        ax.axvline(model.alpha or 0, color="0.3", ls="--", lw=1)
        _label_alpha_axis(facts, ax)
        plots.set_title(ax, f"Error in predicting {facts.modelled}")
    if evidence.calibration:
        draw_calibration(evidence, ax := figure.add_subplot(grid[3, 1]))
        plots.set_title(ax, "Calibration on held-out rows")
    return figure


def draw_calibration(evidence: "Evidence", ax: "Axes") -> None:
    """Draw the held-out outcomes against their predictions, in bins."""
    recipe, curves = evidence.facts.recipe, evidence.calibration
    outcome = recipe.outcome
    labels = outcome.classes[-len(curves) :] or ["held-out rows, in bins"]
    quantity = "events, over the average" if outcome.event else "probability"
    quantity = recipe.target.name if outcome.is_amount else quantity
    plots.draw_calibration(dict(zip(labels, curves, strict=True)), quantity, ax)


def plan_figure(result: "TablePlan | TableForecast | TableSweep") -> "Figure":
    """Draw the learning curve, with its floor and any goal."""
    figure, (ax,) = plots.new_figure()
    getattr(result, "plot_learning_curve", result.plot)(ax)
    plots.set_title(ax, f"Error in predicting {result.facts.modelled}")
    return figure


def sizes_figure(measured: "TableSweep", forecast: "TableForecast | None" = None) -> "Figure":
    """Draw the error against alpha, then the best alpha and its error against size."""
    (figure, (by_alpha, best, learning)), facts = plots.new_figure(3), measured.facts
    penalty, units = facts.model.penalty, facts.wording.units
    tuned = "size" if penalty.counts_columns else "alpha"
    alphas = risks = None
    if forecast is not None:
        n, alpha, risk, near, span = (
            np.array([getattr(answer, name) for answer in forecast.by_size]).T
            for name in ("n", "alpha", "risk", "alpha_range", "risk_interval")
        )
        # The range often reaches down to no penalty at all, which would squash the rest.
        lowest = min(measured.best_alpha.min(), alpha.min()) / 3
        alphas = plots.Series(n, alpha, np.maximum(near[0], lowest), near[1])
        risks = plots.Series(n, risk, *span)
    at_best = np.arange(len(measured.sizes)), measured.risk.argmin(axis=1)
    risk, error = measured.risk[at_best], measured.risk_se[at_best]

    plots.draw_risk(measured.alphas, measured.risk, sizes=measured.sizes, units=units, ax=by_alpha)
    _label_alpha_axis(facts, by_alpha)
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
        units=units,
        ax=learning,
    )
    plots.set_title(by_alpha, "Measured error at each size")
    plots.set_title(best, f"Best {tuned}: {facts.setting}")
    plots.set_title(learning, f"Least error in predicting {facts.modelled}")
    return figure


def _label_alpha_axis(facts: Facts, ax: "Axes") -> None:
    """Turn an axis of alphas into one of sizes, if that is what they are."""
    if facts.model.penalty.counts_columns:
        ax.set(xlabel="columns", xscale="linear")
