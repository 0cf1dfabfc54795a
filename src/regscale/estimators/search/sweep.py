"""Scores over training sizes and values, and the value that they point to at another size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed

from regscale.data.results import describe
from regscale.data.types import Floats, Indices
from regscale.estimators.search.splits import SearchSplits
from regscale.estimators.search.trials import SearchTask, TrialOutcome, run_trial
from regscale.plots import draw_risk
from regscale.runtime.warnings import ForecastWarning, GridEdgeWarning, RegscaleWarning, warn
from regscale.scaling.trend import Trend, estimate_trend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Training scores must follow the values this closely, in rank, to show which side is flexible.
_MONOTONE = 0.6
# At this ratio of sizes, a typical error of 0.25 in the exponent is a factor of three in the value.
_MAX_REACH = 100


class FailedFitWarning(RegscaleWarning, FitFailedWarning):  # type: ignore[misc]
    """Lets either library's filter catch a failed fit."""


@dataclass(frozen=True, repr=False, eq=False)
class SearchSweep:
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
            ylabel="negated score",
            ax=ax,
        )

    def __repr__(self) -> str:
        shown = ("param", "sizes", "values", "exponent", "exponent_interval")
        return describe("SearchSweep", **{name: getattr(self, name) for name in shown})


def run_search(
    task: SearchTask, splits: SearchSplits, values: Floats | Indices, n: int, n_jobs: int | None
) -> tuple[SearchSweep, float]:
    """Sweep the search's rows, and return the sweep with a valid best value for ``n`` rows."""
    task = task.take(splits.rows)
    scores, n_failed, train_scores = _score_grid(task, splits, values, n_jobs)
    flexible = _flexible_side(train_scores)
    trend = estimate_trend(splits.sizes, values, -scores, flexible=flexible)
    known = np.ma.masked_invalid(scores)
    spread = known.std(axis=0) / np.ma.sqrt(known.count(axis=0) - 1)
    sweep = SearchSweep(
        task.param,
        splits.sizes,
        values,
        known.mean(axis=0).filled(np.nan),
        spread.filled(np.nan),
        n_failed,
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


def _score_grid(
    task: SearchTask, splits: SearchSplits, values: Floats | Indices, n_jobs: int | None
) -> tuple[Floats, Indices, Floats]:
    """Return scores (split, size, value), failures (size, value) and training scores (value)."""
    # The longest fits go first, so that the workers finish together.
    cells = [
        (split, step)
        for step, size in reversed(list(enumerate(splits.sizes)))
        for split, (train, _) in enumerate(splits.folds)
        if len(train) >= size
    ]
    outcomes = Parallel(n_jobs=n_jobs)(
        delayed(run_trial)(task, value, splits.subsample(*cell), cell == cells[0])
        for cell in cells
        for value in values.tolist()
    )
    _report(outcomes)
    scores = np.full((len(splits.folds), len(splits.sizes), len(values)), np.nan)
    n_failed = np.zeros(scores.shape[1:], dtype=np.intp)
    curves = np.reshape([outcome.score for outcome in outcomes], (len(cells), len(values)))
    for (split, step), curve in zip(cells, curves, strict=True):
        scores[split, step] = curve
        n_failed[step] += np.isnan(curve)
    return scores, n_failed, np.array([outcome.train_score for outcome in outcomes[: len(values)]])


def _report(outcomes: list[TrialOutcome]) -> None:
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    if len(errors) == len(outcomes):
        raise type(errors[0])(f"all {len(errors)} fits failed, first with {errors[0]}")
    if errors:
        warn(
            f"{len(errors)} of {len(outcomes)} fits failed and were left out (see "
            f"sweep_.n_failed), first with {errors[0]}",
            FailedFitWarning,
        )
    if any(outcome.ignored_weights for outcome in outcomes):
        warn("the scorer takes no sample_weight, so the fits are weighted but the scores are not")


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
    splits: SearchSplits,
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
    split = splits.subsample(int(worked.sum(axis=1).argmax()), step)
    error = run_trial(task, wanted, split).error
    if error is None:
        return wanted
    successes = worked.sum(axis=0)
    reliable = values[successes == successes.max()]
    nearest: float = reliable[np.abs(reliable - wanted).argmin()].item()
    warn(
        f"using {nearest:g}, the nearest of values, after a failure with {error}", FailedFitWarning
    )
    return nearest
