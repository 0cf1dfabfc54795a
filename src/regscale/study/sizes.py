"""What more rows of a table would buy: its forecast, its plan and its sweep."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from regscale.runtime.quantities import TargetSize
from regscale.runtime.spelling import option
from regscale.runtime.warnings import warn
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.learning_curve import NEAR_OPTIMAL, LearningCurve
from regscale.scaling.plan.goals import Goal
from regscale.scaling.plan.result import Plan
from regscale.scaling.plan.shrinkage import Shrinkage, measure_shrinkage
from regscale.scaling.sweeps import Sweep, run_sweep, sweep_estimator, sweep_terms
from regscale.selection.comparison import N_ALPHAS
from regscale.selection.cross_validation import CrossValidation, cross_validate
from regscale.selection.folds import make_folds, union
from regscale.selection.learner import Validation
from regscale.selection.path_learner import PathLearner
from regscale.study.curves import predicting
from regscale.study.facts import Facts
from regscale.study.rows.training_set import TrainingSet
from regscale.terms import KINDS

_FORECAST_MULTIPLES = (1, 2, 10)
PLAN_MULTIPLES = (1, 2, 5, 10, 30, 100, math.inf)


@dataclass(frozen=True)
class Answer:
    """What holds at one size, under the names that `Forecast` uses."""

    n: float
    alpha: float
    alpha_range: tuple[float, float]
    risk: float
    risk_interval: tuple[float, float]
    gain: float = 0.0
    gain_interval: tuple[float, float] = (0.0, 0.0)
    reuse_cost: float = 0.0
    terms: str = KINDS[0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableForecast(Forecast):
    """A `Forecast` for a table.

    Attributes
    ----------
    by_size : tuple of Answer
        The forecast at each size asked for, and at some multiples of today's.
    cross_validation : Answer or None
        What today's rows give, if groups or later rows were held out or ``n`` needs no forecast.
    shuffled_risk : float or None
        What shuffled folds would have reported in place of that.
    facts : Facts
        How the table was read and encoded.
    """

    by_size: tuple[Answer, ...]
    cross_validation: Answer | None = None
    shuffled_risk: float | None = None
    facts: Facts


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TablePlan(Plan):
    """A `Plan` for a table, with the ``facts`` of how it was read and encoded."""

    facts: Facts


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableSweep(Sweep):
    """A `Sweep` of a table, with the ``facts`` of how it was read and encoded."""

    facts: Facts


def forecast_sizes(
    curve: LearningCurve, rows: TrainingSet, sizes: ArrayLike, level: float
) -> TableForecast:
    """Forecast for each of several sizes."""
    found = curve.forecast(sizes, level=level)
    rows.facts.warn_of_penalty(found.alpha_today)
    columns = [getattr(found, field.name).tolist() for field in fields(Answer)]
    answers = (
        Answer(n if math.isinf(n) else int(n), *rest) for n, *rest in zip(*columns, strict=True)
    )
    return TableForecast(**vars(found), by_size=tuple(answers), facts=rows.facts)


def forecast_size(
    curve: LearningCurve, rows: TrainingSet, size: TargetSize, level: float
) -> TableForecast:
    """Forecast for one size. At today's, the answer is that of cross-validation."""
    today, target = rows.n_rows, target_rows(rows, size)
    sizes = sorted({target, *(multiple * today for multiple in _FORECAST_MULTIPLES)})
    found = forecast_sizes(curve, rows, sizes, level)
    place, measured, shuffled = sizes.index(target), None, None
    terms, own_splits = found.by_size[sizes.index(today)].terms, rows.recipe.has_own_splits
    if terms and (own_splits or (target <= today and rows.sampled_rows is None)):
        tested = _cross_validate(rows, terms, rows.validation())
        measured = replace(_measured_answer(tested, today, level), terms=terms)
    if terms and own_splits:
        shuffled = float(_cross_validate(rows, terms, rows.shuffled()).risk.min())
    answer, method = found.by_size[place], found.method
    if measured and target == today:
        answer, method = measured, "cross_validation"
    own: dict[str, Any] = {k: np.array(v) if np.ndim(v) else v for k, v in vars(answer).items()}
    own |= {"alphas": found.alphas[place], "risk_curve": found.risk_curve[place]}
    return replace(found, **own, method=method, cross_validation=measured, shuffled_risk=shuffled)


def plan_rows(
    curve: LearningCurve, rows: TrainingSet, goal: Goal | None, level: float
) -> TablePlan | TableForecast:
    """Find the size that reaches a goal, or without one what each of some sizes buys."""
    if goal is None:
        return forecast_sizes(curve, rows, np.multiply(PLAN_MULTIPLES, rows.n_rows), level)
    found = curve._plan(goal)
    rows.facts.warn_of_penalty(found.alpha_today)
    return TablePlan(**vars(found), facts=rows.facts)


def shrinkage_goal(rows: TrainingSet, slope: float, sure: dict[str, Any]) -> Goal:
    """Aim for a calibration slope. A category has one parameter fewer than it has levels."""
    line, columns = rows.straight(), rows.recipe.columns
    spare = sum(c.kind == "category" and c.baseline is None for c in columns)
    spare += sum(len(c.cycles()) for c in columns)
    found = measure_shrinkage(line.data, line.model, line.validation(), rows.recipe.width - spare)
    return Shrinkage(slope, *found, **sure)


def sweep_sizes(rows: TrainingSet, sizes: ArrayLike | None, repeats: int) -> TableSweep:
    """Measure the best alpha at each size."""
    if sizes is not None and rows.recipe.split:
        sizes = _within_reach(rows, np.atleast_1d(sizes), repeats)
    modelling = rows.choices.modelling
    if modelling.estimator is not None:
        task = predicting(rows, modelling.estimator)
        found = sweep_estimator(task, rows.validation(), sizes, repeats)
    elif modelling.is_linear:
        found = run_sweep(rows.data, rows.model, N_ALPHAS, rows.validation(), sizes, repeats)
    else:
        search = (rows := rows.for_terms()).term_search()
        found = sweep_terms(search, search.choose(modelling.terms).kind, sizes, repeats)
    rows.facts.warn_of_penalty(found.best_alpha[-1])
    return TableSweep(**vars(found), facts=rows.facts)


def target_rows(rows: TrainingSet, size: TargetSize) -> int:
    """Turn a size that may be a multiple into a number of rows."""
    if (count := size.rows(rows.n_rows)) < 2:
        raise ValueError(f"{option('n')} must come to at least 2 rows, got {count}")
    # The file's own length means all the rows, even if a few of them were unusable.
    return rows.n_rows if count == rows.recipe.table_rows < 1.05 * rows.n_rows else count


def _cross_validate(rows: TrainingSet, terms: str, validation: Validation) -> CrossValidation:
    if terms != KINDS[0]:
        tuned = replace(rows.term_search(), validation=validation).choose(terms)
        assert tuned.path is not None
        return replace(tuned.path, risk=tuned.path.risk * tuned.trial.risk / tuned.path.risk.min())
    rows = rows.straight()
    return cross_validate(PathLearner(rows.data, rows.model, validation, N_ALPHAS), N_ALPHAS)


def _measured_answer(tested: CrossValidation, n_rows: int, level: float) -> Answer:
    """Give Student's interval for the least risk, from its spread over the folds."""
    risk, error = float(tested.risk.min()), tested.risk_se[tested.risk.argmin()]
    margin = float(error * stdtrit(len(tested.fold_risk) - 1, (1 + level) / 2))
    near = tested.alphas[tested.risk <= (1 + NEAR_OPTIMAL) * risk].tolist()
    span = float(np.maximum(risk - margin, 0)), risk + margin
    return Answer(n_rows, tested.alpha, (min(near), max(near)), risk, span)


def _within_reach(rows: TrainingSet, sizes: Any, repeats: int) -> Any:
    """Cut the sizes to those that the table's own splits leave, which plain folds would exceed."""
    validation = rows.validation()
    folds = make_folds(rows.data, validation.cv, validation.groups, validation.rng, repeats)
    most = min(folds.size(union(split.stripes)) for split in folds.splits)
    if not most < sizes.max() <= rows.n_rows:
        return sizes
    more = f"{option('shuffle', True)} allows more"
    warn(f"tested {rows.facts.testing}, the largest size is {most:,}; {more}")
    return sizes.clip(max=most)
