"""Risk curves at one training size: fit a simulated sample of each population, and score it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import Akima1DInterpolator

from regscale.data.moments import Moments, merge
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.runtime.threads import map_threads
from regscale.scaling.forecast.outlook import TINY, Prospect
from regscale.scaling.forecast.population import Population
from regscale.selection.grid import End, extend_grid
from regscale.solvers.base import Scales
from regscale.solvers.options import Doubts

_STEPS_PER_DECADE = 5
_REFINEMENT = 16
_SCOUTS = 1  # draws that explore a wide grid, so that the rest need only its useful part
_RISEN = 0.02  # a curve this far above its minimum has passed it
_FLAT = 0.005  # an excess risk that changes by less than this in a decade has reached its limit


@dataclass(frozen=True, eq=False)
class Curves:
    """Risk above the noise variance, with a row for each draw and a column for each alpha."""

    alphas: Floats
    excess: Floats
    noise: Floats

    def refined(self) -> "Curves":
        """Interpolate to a grid fine enough to read the minimum from."""
        knots = -np.log(self.alphas)
        points = np.linspace(knots[0], knots[-1], _REFINEMENT * (len(knots) - 1) + 1)
        spline = Akima1DInterpolator(knots, np.log(self.excess + TINY), axis=1)
        return Curves(np.exp(-points), np.exp(spline(points)) * self.excess.any(), self.noise)


@dataclass(frozen=True, eq=False)
class Simulator:
    """Runs a model on samples from a population, and notes which solutions converged."""

    population: Population
    model: Model
    threads: int
    progress: bool
    doubts: list[Doubts]

    def anchored(self, folds: list[Moments]) -> "Simulator":
        """Trust, in the tails too, the fit that cross-validation picks on the pilot's folds.

        It has already met held-out extreme rows, so only what goes beyond it is a gamble.
        """
        population = self.population
        if not population.tails.overhang.any():
            return self
        alphas = _lattice(*self._first_span(population.pilot.n_rows))
        losses = held_out_losses(self.model, folds, alphas, self.threads)
        best = np.argmin(np.array([fold.weight for fold in folds]) @ losses)
        coef = self.model.fit(population.pilot, alphas[: best + 1]).coefs[-1]
        tails = replace(population.tails, validated=coef)
        return replace(self, population=replace(population, tails=tails))

    def prospect(self, size: int, alphas: Floats | None, include: float | None = None) -> Prospect:
        """Simulate ``size`` rows at the given alphas, or on a grid that also covers ``include``."""
        if alphas is None:
            curves = self._around_minimum(size, include).refined()
        else:
            curves = self._on_grid(size, alphas)
        risks = curves.noise[:, None] + curves.excess + TINY
        best = int(np.argmin(curves.excess.mean(axis=0)))
        draws, error = np.log(risks[:, best]), self.population.noise_error
        return Prospect(size, curves.alphas, risks.mean(axis=0), best, draws, error)

    def _on_grid(self, size: int, alphas: Floats, draws: int | None = None) -> Curves:
        """Simulate the first ``draws`` draws, or all of them, at the given falling alphas."""
        # What is at stake is about 1 / size of the objective, so the solver must resolve that.
        options = replace(self.model.options, tol=min(self.model.options.tol, max(1 / size, 1e-12)))
        model = replace(self.model, options=options)

        def run(draw: int) -> Floats:
            fits = [model.fit(sample, alphas) for sample in self.population.samples(draw, size)]
            if draws is None:
                self.doubts.extend(map(Doubts.of, fits))
            return np.asarray(
                np.mean([self.population.excess_risk(draw, size, fit) for fit in fits], axis=0)
            )

        noise = self.population.noise[:draws]
        label = f"Simulating {size:,} rows" if self.progress and draws is None else None
        excess = map_threads(run, range(len(noise)), self.threads, label)
        return Curves(alphas, np.array(excess), noise)

    def _around_minimum(self, size: int, include: float | None) -> Curves:
        """Simulate on a grid that holds the minimum, the near-optimal range, and ``include``."""
        top, bottom = self._first_span(size)
        scouted = self._extend(size, self._on_grid(size, _lattice(top, bottom), _SCOUTS), _SCOUTS)
        top, bottom = scouted.alphas[0], scouted.alphas[_useful_length(scouted) - 1]
        if include is not None:
            top, bottom = max(top, include), min(bottom, include)
        return self._extend(size, self._on_grid(size, _lattice(top, bottom)), None)

    def _first_span(self, size: int) -> tuple[float, float]:
        """Run from fitting nothing to where the penalty is below the noise of every column."""
        population, model = self.population, self.model
        top = 1.5 * model.solver(population.samples(0, size)[0], 1).grid(1)[0]
        variance, curvature, *_ = Scales.of(population.pilot, model.options.fit_intercept)
        l1_weight, l2_weight = model.options.penalty.weights(variance)
        shrunk = (curvature > 0) & (l1_weight > 0)
        bottom = top / 10
        if not shrunk.any() or not population.noise.all():
            return top, bottom
        (l1,), (l2,) = model.penalty.strengths(np.ones(1), population.weight(size))
        error = population.noise.mean() / size
        if l1:
            noise = np.sqrt(error) * np.sqrt(curvature[shrunk]) / l1_weight[shrunk]
            bottom = min(bottom, 0.2 * noise.min() / l1)
        if l2:
            signal = population.pilot.scatter[-1, -1] / population.pilot.weight
            bottom = min(
                bottom, error / signal * np.min(curvature[shrunk] / l2_weight[shrunk]) / l2
            )
        return top, bottom

    def _extend(self, size: int, curves: Curves, draws: int | None) -> Curves:
        """Add a decade at a time to an end of the grid at which the mean curve has not settled."""
        decade = 10 ** (np.arange(1, _STEPS_PER_DECADE + 1) / _STEPS_PER_DECADE)
        noise = curves.noise.mean()

        def short_end(alphas: Floats, excess: Floats) -> End | None:
            if not _has_settled(excess, noise):
                return "smallest"
            return None if _has_settled(excess[::-1], noise) else "largest"

        def evaluate(alphas: Floats) -> Floats:
            return self._on_grid(size, alphas, draws).excess

        alphas, excess, _ = extend_grid(curves.alphas, curves.excess, evaluate, short_end, decade)
        return Curves(alphas, excess, curves.noise)


def held_out_losses(model: Model, folds: list[Moments], alphas: Floats, threads: int) -> Floats:
    """Return each fold's mean squared error at each alpha, after fitting the other folds."""

    def run(index: int) -> Floats:
        fit = model.fit(merge(folds[:index] + folds[index + 1 :]), alphas)
        return folds[index].mean_squared_error(fit.coefs, fit.intercepts)

    return np.array(map_threads(run, range(len(folds)), threads))


def _lattice(top: float, bottom: float) -> Floats:
    steps = np.ceil(_STEPS_PER_DECADE * np.log10(top / bottom) - 1e-6)
    return np.asarray(top * 10 ** (-np.arange(steps + 1) / _STEPS_PER_DECADE))


def _has_settled(excess: Floats, noise: float) -> bool:
    """Say whether a curve has, by its end, either risen from its minimum or stopped changing."""
    least = excess.min()
    risen = excess[-1] - least > _RISEN * (noise + least)
    return bool(risen or np.ptp(excess[-_STEPS_PER_DECADE - 1 :]) <= _FLAT * least)


def _useful_length(curves: Curves) -> int:
    """Count the alphas up to one past where the mean curve has settled beyond its minimum."""
    excess, noise = curves.excess.mean(axis=0), curves.noise.mean()
    length = max(int(np.argmin(excess)), _STEPS_PER_DECADE) + 1
    while length < len(excess) and not _has_settled(excess[:length], noise):
        length += 1
    return min(length + 1, len(excess))
