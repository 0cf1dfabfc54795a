"""Populations that could have produced the pilot, on a pool of rows like its own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regscale.data.centring import weighted_mean
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.losses.noise.base import Noise, Targets
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.rows.categories import Indicators
from regscale.scaling.forecast.rows.design import Standardised
from regscale.scaling.forecast.rows.null_effects import with_null_effects
from regscale.scaling.forecast.rows.posterior import draw_posterior
from regscale.scaling.forecast.rows.resampling import resample
from regscale.scaling.forecast.rows.tails import TailCharge, tail_variances
from regscale.scaling.forecast.simulation import FEWEST_DRAWS, Population
from regscale.selection.metrics import Metric
from regscale.solvers.options import Fit
from regscale.solvers.quadratic.routes import gram_pays

_SPARSE_SHARE = 0.25  # of non-zeros, below which X is stored sparse
_PILOT_ENTRIES = 6e6  # that the sampler reads; a larger pilot is subsampled
_POOL_MULTIPLE = 10  # of the pilot's rows
_POOL_ENTRIES = (5e5, 4e7)  # enough where there are ten rows a column, and the most
_FEWEST_POOL_ROWS = 1000
_TEST_ROWS = (600, 4000)  # the fewest and the most; between them, every pilot row equally often
_DRAW_ENTRIES = 5e7  # of the pool, over all the draws
_FEWEST_WIDE_DRAWS, _MOST_DRAWS = 6, 256
# A small pilot's draws vary the most and cost the least, so it gets more. Work counts entries of X.
_DRAW_WORK, _FIT_OVERHEAD, _NEWTON_COST = 6e5, 1000, 6
_SMALL_SAMPLE = 4000  # entries
_PATH_LENGTH = 100  # alphas as dear as the few dozen far-apart ones of a simulated path
_CHANCE_MISFIT = 2.0  # in log likelihood, from the luck of the folds and of a draw
_TRIAL_DRAWS = 4
_REWEIGHTINGS = 3  # of the pilot's rows for each draw, to measure the sampling error of the risk


class Tuned(NamedTuple):
    """What cross-validation found on the pilot."""

    alphas: Floats  # falling to the best
    risk: float
    risk_se: float
    unexplained: float  # that risk, over the risk of fitting no column


@dataclass(frozen=True, eq=False)
class RowPopulation(Population):
    """A pool of rows to train and to test on, and each draw's truth on them.

    A sample larger than the pool repeats its rows with fresh targets. Repeats are merged, so a fit
    never costs more than one to the pool, and its noise is still that of the whole sample.
    """

    pool: Dataset  # of distinct rows; its targets are not used
    origins: Indices  # the pilot's row behind each
    train: Indices  # places in the pool, with repeats
    test: Indices
    metric: Metric
    truths: list[Floats]  # linear predictors, shaped (output, row)
    noises: list[Noise]
    seeds: list[int]
    tails: TailCharge | None = None
    _shared: dict[int, Moments] = field(default_factory=dict)  # by size

    def samples(self, draw: int, size: int) -> list[Dataset | Moments]:
        """Simulate ``size`` rows. A small sample is cheap and depends on chance: take two."""
        rng = np.random.default_rng(self.seeds[draw])
        places = self.train if size <= len(self.train) else np.append(self.train, self.test)
        repeats, rest = divmod(size, len(places))
        # A sample that uses up the pool is much the same for every draw, so they share its X.
        is_shared = size >= len(self.train)
        samples: list[Dataset | Moments] = []
        for _ in range(2 if min(size, len(self.origins)) * self.n_varying <= _SMALL_SAMPLE else 1):
            first = 0 if is_shared else rng.integers(len(places) - rest + 1)
            counts = np.full(len(places), repeats)
            counts[first : first + rest] += 1
            copies = np.bincount(places, counts, self.pool.n_rows).astype(np.intp)
            rows = np.flatnonzero(copies)
            noise, eta = self.noises[draw], self.truths[draw][:, rows]
            targets = noise.draw(eta, self.origins[rows], copies[rows], rng)
            targets = targets._replace(rows=rows[targets.rows])
            if self._by_moments:
                columns = self._shared.get(size) or _moments_of_columns(self.pool, copies)
                if is_shared:
                    self._shared[size] = columns
                samples.append(_add_targets(columns, self.pool, targets))
            else:
                samples.append(_with_targets(_take(self.pool, targets.rows), targets))
        return samples

    @cached_property
    def _by_moments(self) -> bool:
        """Whether a sample's moments will do, and are cheaper to fit than its rows."""
        return self.model.loss.uses_moments and gram_pays(self.pool, _PATH_LENGTH)

    def excess_risk(self, draw: int, size: int, fit: Fit) -> Floats:
        """Score each solution on the test rows, and charge it for the tails that they lack."""
        data = self._test_rows[1]
        excess = self.score(draw, linear_predictors(data.X, fit.coefs, fit.intercepts, data.offset))
        return excess + self.floors[draw] * self.tails(fit.coefs, size) if self.tails else excess

    def score(self, draw: int, eta: Floats) -> Floats:
        """Return the expected risk of each fit's predictors of the test rows, less the truth's."""
        rows, test, least = self._tests[draw]
        risks = self.metric.risk(self.model.loss, test, eta.take(rows, axis=-1))
        return np.asarray(np.maximum(risks - least, 0))

    def sensitivity(self, error: float, rng: np.random.Generator) -> float:
        """Return the relative risk of a unit of variance in one output, for errors of this size."""
        rows, excess = self._test_rows[0], []
        for draw, truth in enumerate(self.truths):
            eta = truth[:, rows] + error * rng.choice([-1, 1], (len(truth), len(rows)))
            excess.append(self.score(draw, eta if len(eta) == 1 else eta[None]) / len(eta))
        return float(np.mean(excess) / error**2 / (self.floors.mean() + TINY))

    @cached_property
    def _test_rows(self) -> tuple[Indices, Dataset]:
        """The distinct test rows, and their places."""
        rows, copies = np.unique(self.test, return_counts=True)
        data = _take(self.pool, rows)
        return rows, replace(data, weights=copies * data.shares())

    @cached_property
    def _tests(self) -> list[tuple[Indices, Dataset, float]]:
        """For each draw: the test row of each target, the targets, and the truth's risk on them."""
        (rows, data), tests = self._test_rows, []
        labels = replace(data, X=np.empty((len(rows), 0)))
        for truth, noise in zip(self.truths, self.noises, strict=True):
            targets = noise.expect(truth[:, rows], self.origins[rows])
            test = _with_targets(labels.take(targets.rows), targets)
            eta = truth[:, rows[targets.rows]]
            least = self.metric.risk(self.model.loss, test, eta if len(eta) == 1 else eta[None])
            tests.append((targets.rows, test, float(least[0])))
        return tests


def _take(data: Dataset, rows: Indices) -> Dataset:
    """Select rows, without copying a dense X if they are consecutive, as a wide pool's are."""
    if data.is_sparse or np.any(np.diff(rows) != 1):
        return data.take(rows)
    return replace(data.take(rows, np.empty(0, dtype=np.intp)), X=data.X[rows[0] : rows[-1] + 1])


def _with_targets(data: Dataset, targets: Targets) -> Dataset:
    weights = targets.weights * (1 if data.weights is None else data.weights)
    return replace(data, y=targets.y, weights=None if np.all(weights == 1) else weights)


def _moments_of_columns(pool: Dataset, copies: Indices) -> Moments:
    """Measure so many copies of each row, multiplying it once."""
    weights = copies.astype(np.float64) * (1 if pool.weights is None else pool.weights)
    return Moments.of(replace(pool, weights=weights), np.flatnonzero(copies))


def _add_targets(columns: Moments, pool: Dataset, targets: Targets) -> Moments:
    """Return the moments with these targets in the place of the pool's."""
    weights = targets.weights * (1 if pool.weights is None else pool.weights[targets.rows])
    mean, scatter = columns.mean.copy(), columns.scatter.copy()
    mean[-1] = weighted_mean(targets.y, weights / weights.sum())
    deviations = targets.y - mean[-1]
    sums = np.bincount(targets.rows, weights * deviations, pool.n_rows)
    # The sums add up to zero but for rounding, which a column with a large mean would magnify.
    products = (sums @ pool.X - sums.sum() * mean[:-1]) * (scatter.diagonal()[:-1] > 0)
    scatter[-1] = scatter[:, -1] = np.append(products, weights @ deviations**2)
    return replace(columns, mean=mean, scatter=scatter)


def pool_rows(data: Dataset) -> int:
    """Count the distinct rows to train on."""
    entries = max(_non_zeros(data) / data.n_rows, 1)
    enough = max(_POOL_ENTRIES[0] / entries, 10 * data.n_columns)
    wanted = max(min(_POOL_MULTIPLE * data.n_rows, enough), _FEWEST_POOL_ROWS)
    return int(min(wanted, _POOL_ENTRIES[1] / entries))


def row_population(
    data: Dataset, model: Model, metric: Metric, tuned: Tuned, rng: np.random.Generator
) -> Population:
    """Draw from the posterior, and make a pool of rows like the pilot's."""
    pilot = _as_pilot(data, rng)
    indicators = Indicators.of(pilot.X)
    design = Standardised(pilot, indicators)
    assert model.loss.noise is not None
    noise = model.loss.noise(pilot, design.norms())
    offset = 0.0 if pilot.offset is None else pilot.offset
    work = (design.Z.size + _FIT_OVERHEAD) * (1 if model.loss.uses_moments else _NEWTON_COST)
    count = int(np.clip(_DRAW_WORK / work / len(noise.start), FEWEST_DRAWS, _MOST_DRAWS))
    draws = list(draw_posterior(design, noise, offset, tuned.unexplained, count, rng))
    draws = [draws[k] for k in rng.permutation(count)]
    with_null_effects(draws, design, *_evidence(pilot, model, metric, tuned), rng)

    n_train = pool_rows(data)
    n_test = min(pilot.n_rows * -(-_TEST_ROWS[0] // pilot.n_rows), _TEST_ROWS[1])
    tested = np.resize(rng.permutation(pilot.n_rows), n_test)
    # Every row is in the pool equally often, so that the pool has the pilot's moments.
    trained = rng.permutation(np.resize(rng.permutation(pilot.n_rows), n_train))
    origins = np.concatenate([trained, tested])
    X, origins, places = resample(pilot.X, design, indicators, origins, rng)
    pool = replace(pilot.take(origins, np.empty(0, dtype=np.intp)), X=X)
    draws = draws[: int(np.clip(_DRAW_ENTRIES / max(X.size, 1), _FEWEST_WIDE_DRAWS, count))]

    truths, floors, errors = [], [], []
    for standardised, intercepts, own in draws:
        own.settle(linear_predictors(design.Z, standardised, intercepts, pilot.offset))
        intercepts = intercepts + own.shift
        coefs = np.zeros((len(intercepts), pilot.n_columns))
        coefs[:, design.columns] = standardised / design.scale
        eta = linear_predictors(design.Z, standardised, intercepts, pilot.offset)
        floor, error = _floor(pilot, model, metric, eta if len(eta) == 1 else eta[None], rng)
        floors.append(floor)
        errors.append(error)
        intercepts = intercepts - coefs[:, design.columns] @ design.shift
        coefs = np.hstack([coefs, coefs[:, indicators.twins]])
        truths.append(linear_predictors(X, coefs, intercepts, pool.offset))
    population = RowPopulation(
        model=_with_unseen_levels(model, indicators),
        floors=np.array(floors),
        error=float(np.sqrt(np.mean(errors) * pilot.n_rows / data.n_rows)),
        largest_size=n_train if 2 * X.shape[1] > n_train else np.inf,
        pool=pool,
        origins=origins,
        train=places[:n_train],
        test=places[n_train:],
        n_varying=len(design.columns),
        metric=metric,
        truths=truths,
        noises=[draw.noise for draw in draws],
        seeds=rng.integers(2**63, size=len(draws)).tolist(),
    )
    variances = tail_variances(design, indicators.step)
    if not variances.any():
        return population
    exposures = variances * population.sensitivity(noise.unit * np.sqrt(tuned.unexplained) / 3, rng)
    tested = model.fit(data, tuned.alphas).coefs[-1]
    tails = TailCharge(exposures, tested, data.n_rows, tuned.unexplained)
    return replace(population, tails=_within_measured(tails, population, tuned))


def _evidence(
    pilot: Dataset, model: Model, metric: Metric, tuned: Tuned
) -> tuple[Callable[[Floats], Floats], Callable[[Floats], float]]:
    """Return the two functions that `with_null_effects` asks about linear predictors."""
    kernel, offset = model.loss.kernel(pilot), 0.0 if pilot.offset is None else pilot.offset

    def gradient(eta: Floats) -> Floats:
        return np.asarray(kernel.derivatives(eta + offset)[1] * pilot.shares())

    def misfit(eta: Floats) -> float:
        risk = metric.risk(model.loss, pilot, (eta if len(eta) == 1 else eta[None]) + offset)[0]
        return float(max(pilot.n_rows / 2 * np.log((risk + TINY) / tuned.risk) - _CHANCE_MISFIT, 0))

    return gradient, misfit


def _within_measured(tails: TailCharge, population: RowPopulation, tuned: Tuned) -> TailCharge:
    """Lower a charge that fits at today's size and alpha were seen not to pay.

    It takes the columns to break their pattern in extreme rows, which those of a spectrum never do.
    """
    risks, charges = np.zeros((2, _TRIAL_DRAWS))
    for draw in range(_TRIAL_DRAWS):
        fit = population.model.fit(population.samples(draw, tails.n_today)[0], tuned.alphas)
        floor = population.floors[draw]
        risks[draw] = floor + population.excess_risk(draw, tails.n_today, fit)[-1]
        charges[draw] = floor * tails(fit.coefs[-1:], tails.n_today)[0]
    room = max(tuned.risk - risks.mean(), 0) + np.nan_to_num(tuned.risk_se)
    return replace(tails, price=tails.price * min(room / (charges.mean() + TINY), 1))


def _non_zeros(data: Dataset) -> int:
    """Count the entries that X takes when stored in the form that suits its values."""
    count = data.X.count_nonzero() if data.is_sparse else np.count_nonzero(data.X)
    entries = data.n_rows * data.n_columns
    return int(count if count < _SPARSE_SHARE * entries else entries)


def _as_pilot(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Return few enough rows, in one form for given values, whatever form they came in."""
    entries = _non_zeros(data)
    is_sparse = entries < data.n_rows * data.n_columns
    most = max(int(data.n_rows * _PILOT_ENTRIES / (entries + 100 * data.n_rows)), 1000)
    if data.n_rows > most:
        data = data.take(np.sort(rng.choice(data.n_rows, most, replace=False)))
    if is_sparse:
        X = sparse.csc_array(data.X, dtype=np.float64, copy=True)
        X.eliminate_zeros()
    else:
        X = np.ascontiguousarray(data.X.toarray() if data.is_sparse else data.X, np.float64)
    return replace(data, X=X)


def _floor(
    pilot: Dataset, model: Model, metric: Metric, eta: Floats, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the truth's risk on the pilot, and its relative variance by the Bayesian bootstrap."""
    floor = float(metric.risk(model.loss, pilot, eta)[0])
    weights = pilot.shares() * rng.exponential(size=(_REWEIGHTINGS, pilot.n_rows))
    again = [metric.risk(model.loss, replace(pilot, weights=each), eta)[0] for each in weights]
    return floor, float(np.mean((np.array(again) / floor - 1) ** 2)) if floor else 0.0


def _with_unseen_levels(model: Model, indicators: Indicators) -> Model:
    """Give the columns of unseen levels the factors, bounds and blocks of their twins."""
    given = {"factor": model.penalty.factor, "blocks": model.penalty.block_labels(slice(None))}
    given["bounds"] = model.penalty.bounds
    longer: dict[str, Any] = {
        name: np.append(values, values[..., indicators.twins], axis=-1)
        for name, values in given.items()
        if values is not None
    }
    return model.with_options(penalty=replace(model.penalty, **longer))
