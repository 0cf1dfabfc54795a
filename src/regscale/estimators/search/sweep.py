"""Scores over training sizes and values, and the value that they point to at another size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from regscale.data.results import Result, describe
from regscale.data.types import Floats, Indices
from regscale.plots import Units, draw_risk
from regscale.runtime.warnings import ForecastWarning, GridEdgeWarning, warn
from regscale.scaling.sweeps import Subsamples
from regscale.scaling.trend import Trend, estimate_trend
from regscale.selection.estimator_learner import (
    EstimatorLearner,
    FailedFitWarning,
    SearchTask,
    run_trial,
)
from regscale.selection.subsamples import training_set

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Training scores must follow the values this closely, in rank, to show which side is flexible.
_MONOTONE = 0.6
# At this ratio of sizes, a typical error of 0.25 in the exponent is a factor of three in the value.
_MAX_REACH = 100


@dataclass(frozen=True, repr=False, eq=False)
class SearchSweep(Result):
    """What `ExtrapolatedSearchCV` measured.

    Attributes
    ----------
    param : str
        The parameter's name.
    sizes : array of shape (n_sizes,)
        Training rows, rising.
    values : array of shape (n_values,)
        The distinct values tried, rising.
    score, score_se : array of shape (n_sizes, n_values)
        Mean held-out score (higher is better), and its standard error as if the splits were
        independent. NaN where too few fits succeeded.
    n_failed : array of shape (n_sizes, n_values)
        Fits that raised an error or gave a score that is not finite.
    exponent : float
        Slope of the log best value on the log size, shrunk toward zero.
    exponent_interval : tuple of float
        A 90% interval for that slope.
    """

    param: str
    sizes: Indices
    values: Floats | Indices
    score: Floats
    score_se: Floats
    n_failed: Indices
    exponent: float
    exponent_interval: tuple[float, float]

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each size and value."""
        sizes, values = np.meshgrid(self.sizes, self.values, indexing="ij")
        columns = {"size": sizes, "value": values}
        columns |= {name: getattr(self, name) for name in ("score", "score_se", "n_failed")}
        return pd.DataFrame({name: column.ravel() for name, column in columns.items()})

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the negated score against the value, one curve for each size."""
        return draw_risk(
            self.values,
            -self.score,
            risk_se=self.score_se,
            sizes=self.sizes,
            xlabel=self.param,
            units=Units("negated score"),
            ax=ax,
        )

    def __repr__(self) -> str:
        shown = ("param", "sizes", "values", "exponent", "exponent_interval")
        return describe("SearchSweep", **{name: getattr(self, name) for name in shown})


def run_search(
    task: SearchTask, splits: Subsamples, values: Floats | Indices, n: int, n_jobs: int | None
) -> tuple[SearchSweep, float]:
    """Sweep the search's rows, and return the sweep with a valid best value for ``n`` rows."""
    learner = EstimatorLearner(task, splits.folds, n_jobs)
    scores = -learner.risks(np.asarray(values), splits.steps)
    flexible = _flexible_side(learner.train_scores)
    trend = estimate_trend(splits.sizes, values, -scores, flexible=flexible)
    known = np.ma.masked_invalid(scores)
    spread = known.std(axis=0) / np.ma.sqrt(known.count(axis=0) - 1)
    sweep = SearchSweep(
        task.param,
        splits.sizes,
        values,
        known.mean(axis=0).filled(np.nan),
        spread.filled(np.nan),
        np.isnan(scores).sum(axis=0),
        trend.exponent,
        trend.interval,
    )
    _warn_at_edge(sweep, trend)
    if n > _MAX_REACH * trend.size:
        warn(
            f"n={n} is {n / trend.size:.0f} times the largest size searched, too far to trust "
            f"the value of {task.param}; search more rows",
            ForecastWarning,
        )
    return sweep, _valid_value(task, splits, scores, values, trend, n)


def _flexible_side(train_scores: Floats) -> int:
    """Return 1 if the training score rises with the value, -1 if it falls, and otherwise 0."""
    scores = train_scores[np.isfinite(train_scores)]
    if len(scores) < 2 or np.ptp(scores) == 0:
        return 0
    correlation = spearmanr(np.arange(len(scores)), scores).statistic
    return int(np.sign(correlation)) if abs(correlation) >= _MONOTONE else 0


def _warn_at_edge(sweep: SearchSweep, trend: Trend) -> None:
    """Warn if an end of the grid beats every other value, unless nothing lies beyond it."""
    values, score = sweep.values, sweep.score[np.searchsorted(sweep.sizes, trend.size)]
    best = values[score == np.nanmax(score)]
    lowest = 1 if values.dtype.kind == "i" else 0
    if len(values) > 1 and len(best) == 1 and best[0] in values[[0, -1]] and best[0] > lowest:
        warn(
            f"the best {sweep.param} on {trend.size:.0f} rows is {best[0]:g}, an end of values, "
            "which hides how it moves with size; extend values past it if the estimator allows",
            GridEdgeWarning,
        )


def _valid_value(
    task: SearchTask,
    splits: Subsamples,
    scores: Floats,
    values: Floats | Indices,
    trend: Trend,
    n: int,
) -> float:
    """Return the trend's value if the estimator accepts it, or else the nearest one tried.

    Estimators do not publish their parameters' ranges, so a trial fit decides.
    """
    wanted = trend.best_value(n)
    if values.dtype.kind == "i":
        wanted = max(round(wanted), min(int(values[0]), 1))
    # A value such as n_neighbors can fail on few rows, so try it on at most n rows if possible.
    usable = np.flatnonzero(np.isfinite(scores).any(axis=(0, 2)))
    step = max(usable[splits.sizes[usable] <= n], default=usable[0])
    worked = np.isfinite(scores[:, step])
    split, folds = int(worked.sum(axis=1).argmax()), splits.folds
    train = folds.sorted_rows(training_set(splits.steps(split)[: step + 1]))
    error = run_trial(task, wanted, train, folds.sorted_rows(folds.splits[split].test)).error
    if error is None:
        return wanted
    successes = worked.sum(axis=0)
    reliable = values[successes == successes.max()]
    nearest: float = reliable[np.abs(reliable - wanted).argmin()].item()
    warn(
        f"using {nearest:g}, the nearest of values, after a failure with {error}", FailedFitWarning
    )
    return nearest
