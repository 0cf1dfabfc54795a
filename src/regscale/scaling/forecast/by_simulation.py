"""The learning curve by posterior simulation, anchored to cross-validation."""

from dataclasses import replace

import numpy as np

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.scaling.forecast.curves import TINY, RiskCurve
from regscale.scaling.forecast.learning_curve import Check, LearningCurve
from regscale.scaling.forecast.moments.pilot import Pilot
from regscale.scaling.forecast.moments.population import normal_population
from regscale.scaling.forecast.rows.population import Tuned, pool_rows, row_population
from regscale.scaling.forecast.simulation import Population, Simulator
from regscale.scaling.sweeps import Subsamples
from regscale.selection.cross_validation import one_standard_error, standard_error
from regscale.selection.folds import union
from regscale.selection.grid import search_grid
from regscale.selection.learner import Validation
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner

_FOLDS = 5
_ALPHAS = 30
_TALL_ROWS, _TALL_RATIO = 5000, 50  # rows, and rows a column, from which the moments say enough
_MOST_INFLATION = 1.5  # by uneven noise or weights, beyond which normal rows are a poor likeness
_EXACT_FIT = 1e-8  # of the risk of fitting nothing
# The more of today's risk the model must tell apart from noise, the more its errors matter. This
# is the standard error of the log risk for each unit of that share, set on the tuning tables.
_MODEL_ERROR = 0.2
_EXCESS_ERROR = 0.4  # the relative error of the simulated risk above the floor


def can_simulate(source: Data, model: Model, metric: Metric) -> bool:
    """Say whether there is noise to model, a way to score it, and room for enough rows."""
    if not isinstance(source, Dataset):
        return True
    scored = model.loss.noise.scores_any_metric or metric.power != 1
    room = pool_rows(source) >= min(2 * source.n_rows, 4 * source.n_columns)
    return bool(np.ptp(source.y) > 0 and scored and room)


def simulate_learning_curve(
    source: Data, model: Model, alphas: Floats | None, validation: Validation
) -> LearningCurve:
    """Cross-validate, draw populations, and scale their risks to agree with what was measured."""
    learner = PathLearner(source, model, replace(validation, cv=_FOLDS), _ALPHAS)
    sizes, grid, fold_risk = _measure(learner, alphas)
    risk, risk_se = fold_risk.mean(axis=0), standard_error(fold_risk)
    best = np.arange(len(sizes)), risk.argmin(axis=1)
    measured, error = risk[best][-1] + TINY, risk_se[best][-1]

    null_risk = _null_risk(learner, model) + TINY
    unexplained = float(np.clip(measured / null_risk, 1e-10, 1))
    tuned = Tuned(grid[: best[1][-1] + 1], measured, error, unexplained)
    population = _population(learner, model, tuned)
    guess = one_standard_error(grid, risk[-1], risk_se[-1])
    simulator = Simulator(population, source.n_rows, guess, alphas, validation)
    simulator.doubts += learner.doubts
    folded = simulator.near_today(sizes[-1])
    floor, excess = population.floors.mean() + TINY, folded.least.mean()
    share = excess / (floor + excess)
    error = max(error / measured, population.error)

    check, floor_scale, excess_scale, tail_error = None, 1.0, 1.0, 0.0
    if max(measured, floor + excess) > _EXACT_FIT * null_risk + 2 * TINY:
        tail_error = _tail_error(population, source.n_rows)
        spread = np.hypot(error, _MODEL_ERROR * share)
        at_alpha = RiskCurve(sizes[-1], grid, risk[-1:]).at(np.array([folded.alpha])).item()
        checks = (
            Check(f"the risk on {sizes[-1]:,} rows", floor + excess, measured, spread),
            Check("the risk at today's best alpha", measured, at_alpha, spread),
        )
        check = max(checks, key=lambda each: each.surprise)
        # The miss is shared between the excess risk and the level of the whole curve, in
        # proportion to their variances.
        doubt = (_EXCESS_ERROR * share) ** 2
        blame = doubt / (doubt + error**2 + TINY)
        stretch = np.clip((measured / (floor + excess)) ** (blame / (share + TINY)), 0.5, 2)
        floor_scale = measured / (floor + stretch * excess)
        excess_scale = floor_scale * stretch

    def curve(size: float) -> RiskCurve:
        simulated = simulator.curve(size)
        return replace(simulated, excess=simulated.excess * excess_scale)

    return LearningCurve(
        "simulation",
        model,
        validation.metric,
        source.n_rows,
        population.floors * floor_scale,
        curve,
        float(np.hypot(error, _MODEL_ERROR * share)),
        np.array([sizes, risk[best], risk_se[best]]),
        check,
        simulator.doubts,
        tail_error * (1 - share),
        tail_error * np.sqrt(min(population.n_varying / source.n_rows, 1)),
    )


def _tail_error(population: Population, n_rows: int) -> float:
    """Return the sampling error of the floor, beyond the ``2 / n`` in variance of normal noise.

    It comes from a few large losses: outliers, or the rows of a rare class. They may be noise, or
    rare patterns that the columns would fit if there were more such rows. A pilot cannot tell
    which, and there is more room for such patterns the more columns there are to each row.
    """
    return float(np.sqrt(max(population.error**2 - 2 / n_rows, 0)))


def _measure(learner: PathLearner, alphas: Floats | None) -> tuple[Indices, Floats, Floats]:
    """Cross-validate on all, half and a quarter of each fold's training rows."""
    folds = learner.folds
    largest = min(folds.size(union(split.stripes)) for split in folds.splits)
    wanted = [largest // part for part in (4, 2) if largest // part >= 16] + [largest]
    subsamples = Subsamples(folds, wanted, learner.validation.rng)
    if alphas is not None:
        return subsamples.sizes, alphas, learner.risks(alphas, subsamples.steps)
    return subsamples.sizes, *search_grid(learner, _ALPHAS, None, subsamples.steps)


def _null_risk(learner: PathLearner, model: Model) -> float:
    """Return the risk of fitting no column."""
    data = learner.everything()
    if isinstance(data, Moments) and learner.metric.uses_moments:
        return float(data.scatter[-1, -1] / data.weight)
    data = learner.data.rows("")
    eta = np.asarray(model.loss.null_intercept(data))[None, ..., None] + np.zeros(data.n_rows)
    eta += 0 if data.offset is None else data.offset
    return float(learner.metric.risk(model.loss, data, eta)[0])


def _population(learner: PathLearner, model: Model, tuned: Tuned) -> Population:
    source, rng = learner.data, learner.validation.rng
    tall = source.n_rows >= max(_TALL_ROWS, _TALL_RATIO * source.n_columns)
    by_moments = tall and model.loss.uses_moments and learner.metric.uses_moments
    if by_moments or not isinstance(source, Dataset):
        moments = learner.everything()
        moments = moments if isinstance(moments, Moments) else Moments.of(moments)
        normal = normal_population(Pilot(source, moments), model, rng)
        if normal.inflation <= _MOST_INFLATION or not isinstance(source, Dataset):
            return normal
    return row_population(source.rows(""), model, learner.metric, tuned, rng)
