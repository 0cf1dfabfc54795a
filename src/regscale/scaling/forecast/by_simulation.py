"""The learning curve by posterior simulation, anchored to cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.scaling.forecast.by_sweep import FOLDS
from regscale.scaling.forecast.curves import TINY, RiskCurve
from regscale.scaling.forecast.moments.pilot import Pilot
from regscale.scaling.forecast.moments.population import normal_population
from regscale.scaling.forecast.rows.population import Tuned, pool_rows, row_population
from regscale.scaling.forecast.simulation import Population, Simulator
from regscale.scaling.forecast.source import (
    NORMAL_90,
    SCENARIOS,
    Check,
    Source,
    Valley,
    normal_errors,
)
from regscale.scaling.sweeps import Subsamples
from regscale.selection.cross_validation import one_standard_error, standard_error
from regscale.selection.folds import union
from regscale.selection.grid import search_grid
from regscale.selection.learner import Validation
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner
from regscale.solvers.options import warn_of_doubts

_MOST_OUTPUTS = 6  # the simulation costs the square of the classes, and a sweep less
_FEWEST_TELLING_ROWS = 10
_LEAST_GAIN = 1e-6
_ALPHAS = 30
_TALL_ROWS, _TALL_RATIO = 5000, 50  # rows, and rows a column, from which the moments say enough
_MOST_INFLATION = 1.5  # by uneven noise or weights, beyond which normal rows are a poor likeness
_EXACT_FIT = 1e-8  # of the risk of fitting nothing
# The more of today's risk the model must tell apart from noise, the more its errors matter. This
# is the standard error of the log risk for each unit of that share, set on the tuning tables.
_MODEL_ERROR = 0.2
_EXCESS_ERROR = 0.4  # the relative error of the simulated risk above the floor
_GAIN_ERROR = 0.15  # and of the log of a ratio of risks
_RULE_WEIGHT = 1 / 3  # of a rule of thumb, in the geometric mean with the simulated alpha


def can_simulate(source: Data, model: Model, metric: Metric) -> bool:
    """Say whether there is an alpha, noise to model and to score, and room for the rows."""
    if model.penalty.counts_columns or not isinstance(source, Dataset):
        return not model.penalty.counts_columns
    if model.loss.noise is None or source.has_shares or model.penalty.excludes_zero:
        return False
    scored = model.loss.noise.scores_any_metric or metric.power != 1
    room = pool_rows(source) >= min(2 * source.n_rows, 4 * source.n_columns)
    few_outputs = prod(model.loss.outputs(source)) <= _MOST_OUTPUTS
    return bool(np.ptp(source.y) > 0 and scored and room and few_outputs)


class SimulatedLine(Source):
    """Cross-validates, draws populations, and scales their risks to what was measured."""

    method = "simulation"

    def __init__(
        self, data: Data, model: Model, alphas: Floats | None, validation: Validation, today: int
    ) -> None:
        learner = PathLearner(data, model, replace(validation, cv=FOLDS), _ALPHAS)
        sizes, grid, fold_risk = _measure(learner, alphas)
        risk, risk_se = fold_risk.mean(axis=0), standard_error(fold_risk)
        best = np.arange(len(sizes)), risk.argmin(axis=1)
        self.n_today, self.measured = today, np.array([sizes, risk[best], risk_se[best]])
        measured, error = risk[best][-1] + TINY, risk_se[best][-1]
        null_risk = _null_risk(learner, model) + TINY
        unexplained = float(np.clip(measured / null_risk, 1e-10, 1))
        tuned = Tuned(grid[: best[1][-1] + 1], measured, error, unexplained)
        population = _population(learner, model, tuned)
        guess = one_standard_error(grid, risk[-1], risk_se[-1])
        self._simulator = Simulator(population, data.n_rows, guess, alphas, validation)
        self._simulator.doubts += learner.doubts
        # With more columns than rows, today's alpha is no guide to that of a larger table.
        self._has_rule = alphas is None and data.n_columns < data.n_rows
        self._model, self._tested = model, RiskCurve(sizes[-1], grid, risk[-1:])
        self._check, self._tail_error, self._excess_scale = Check("", 1, 1, 1), 0.0, 1.0
        self._floors, self._undecided = population.floors, 0.0
        self._anchor(max(error / measured, population.error), _EXACT_FIT * null_risk)
        self._today = self._floors + self._curve(today).least + TINY
        self.risk_today = float(self._today.mean())
        self._factors = np.exp(self._gain_error() * self._check.widening * normal_errors(0))

    def changes(self, size: float) -> Floats:
        """Return the log of the best risk over today's: the estimate, and then each scenario's."""
        risks = self._floors + self._curve(size).least + TINY
        drawn, expected = np.log(risks / self._today), np.log(risks.mean() / self.risk_today)
        drawn += expected - drawn.mean()
        # More rows never raise the best risk.
        drawn = np.minimum(drawn, 0) if size > self.n_today else np.maximum(drawn, 0)
        return np.append(expected, np.resize(drawn, SCENARIOS) * self._factors)

    def valley(self, size: float) -> Valley:
        """Return the risk against alpha, with its minimum moved toward a rule of thumb's."""
        curve, tested = self._curve(size), self._tested
        if self._has_rule and self.n_today < size < np.inf:
            # Too small an alpha costs more than too large a one, so the rule takes the larger.
            start = max(tested.alpha, self._simulator.near_today(tested.size).alpha)
            rule = start * (size / tested.size) ** self._model.penalty.rule_exponent
            weight = _RULE_WEIGHT * min(np.log2(size / self.n_today), 1)  # no jump at today's size
            curve = replace(curve, alphas=curve.alphas * (rule / curve.alpha) ** weight)
        return Valley(curve, float(self._floors.mean()))

    def doubts(self) -> Iterator[str]:
        """Give each reason not to rely on the curve."""
        yield from self._check.doubts()
        # A sum that k equal terms dominate has a relative variance of 1 / k.
        if self._tail_error**2 > 1 / _FEWEST_TELLING_ROWS:
            yield (
                f"fewer than {_FEWEST_TELLING_ROWS} rows hold much of it, and they may be noise or "
                "a rare pattern. The intervals were widened; look for extreme values, a skewed "
                "target or a very rare class"
            )

    def warn_of_fits(self) -> None:
        """Warn of the fits made since the last call that did not converge."""
        doubts, self._simulator.doubts = self._simulator.doubts, []
        warn_of_doubts(doubts, self._model.options)

    def _curve(self, size: float) -> RiskCurve:
        simulated = self._simulator.curve(size)
        return replace(simulated, excess=simulated.excess * self._excess_scale)

    def _anchor(self, error: float, least_risk: float) -> None:
        """Check the simulation against cross-validation, and scale it to agree."""
        tested, population = self._tested, self._simulator.population
        folded, measured = self._simulator.near_today(tested.size), tested.least.item() + TINY
        floor, excess = population.floors.mean() + TINY, folded.least.mean()
        share = excess / (floor + excess)
        self.error = float(np.hypot(error, _MODEL_ERROR * share))
        if max(measured, floor + excess) <= least_risk + 2 * TINY:
            return
        tail_error = _tail_error(population, self._simulator.n_today)
        self._tail_error = tail_error * (1 - share)
        crowding = min(population.n_varying / self._simulator.n_today, 1)
        self._undecided = tail_error * np.sqrt(crowding)  # the floor's error, for not knowing why
        at_alpha = tested.at(np.array([folded.alpha])).item()
        self._check = max(
            Check(f"the risk on {tested.size:,} rows", floor + excess, measured, self.error),
            Check("the risk at today's best alpha", measured, at_alpha, self.error),
            key=lambda each: each.surprise,
        )
        self.error *= self._check.widening
        # The miss is shared between the excess risk and the level of the whole curve, in
        # proportion to their variances.
        doubt = (_EXCESS_ERROR * share) ** 2
        blame = doubt / (doubt + error**2 + TINY)
        stretch = np.clip((measured / (floor + excess)) ** (blame / (share + TINY)), 0.5, 2)
        level = measured / (floor + stretch * excess)
        self._floors, self._excess_scale = population.floors * level, level * stretch

    def _gain_error(self) -> float:
        """Return a change's relative error, with the floor's set against all there is to gain."""
        removable = np.log(self.risk_today / (self._floors.mean() + TINY))
        reach = NORMAL_90 * self._undecided / max(removable, _LEAST_GAIN)
        return float(np.hypot(_GAIN_ERROR, np.log1p(reach) / NORMAL_90))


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
        normal = normal_population(Pilot(source, moments), model, tuned.unexplained, rng)
        if normal.inflation <= _MOST_INFLATION or not isinstance(source, Dataset):
            return normal
    return row_population(source.rows(""), model, learner.metric, tuned, rng)
