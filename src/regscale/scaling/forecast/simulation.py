"""Risk curves by simulation: fit the real path to samples of each population, and score it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.runtime.threads import map_threads, single_threaded_blas
from regscale.scaling.forecast.curves import TINY, RiskCurve, extrapolate, fine_grid, interpolate
from regscale.selection.grid import End, extend_grid
from regscale.selection.learner import Validation
from regscale.solvers.options import Doubts, Fit, Start

FEWEST_DRAWS = 16
_STEPS_PER_DECADE = 5
_MULTIPLES = np.append(10 ** (np.arange(-30, 3) / 2), 100)  # of today's size, to simulate at
_RISEN = 0.02  # a risk this far above its minimum has passed it
_FLAT = 0.02  # an excess risk that changes by less than this has reached its limit
_FLAT_SPAN = 3.2  # over this factor in alpha
_ROUNDING = 1e-6
_LONG_STEPS = np.array([10**0.5, 10])
_SLOWEST_DECAY = 0.3
_KEPT_ENTRIES = 2**19  # of a sample


@dataclass(frozen=True, eq=False)
class Population(ABC):
    """Posterior draws of the population behind the pilot."""

    model: Model  # for its columns, which may be more than the pilot's
    floors: Floats  # the risk of each draw's true coefficients
    error: float  # the relative sampling error of a risk measured on the pilot
    largest_size: float  # that can be simulated faithfully
    n_varying: int  # columns

    @abstractmethod
    def samples(self, draw: int, size: int) -> Sequence[Dataset | Moments]:
        """Simulate training sets, the same on every call."""

    @abstractmethod
    def excess_risk(self, draw: int, size: int, fit: Fit) -> Floats:
        """Return each solution's test risk, less the draw's floor."""


class Trial:
    """One draw's fits at one size. Each call carries their paths on to smaller alphas."""

    def __init__(self, population: Population, draw: int, size: int) -> None:
        self._population, self._draw, self._size = population, draw, size
        # What is at stake is about 1 / size of the objective, so the solver must resolve that.
        tol = min(population.model.options.tol, max(1 / size, 1e-12))
        self._model = population.model.with_options(tol=tol)
        self._kept: Sequence[Dataset | Moments] = ()
        self._starts: dict[int, Start] = {}
        self.doubts: list[Doubts] = []

    def samples(self) -> Sequence[Dataset | Moments]:
        """Return the training sets. Small ones are kept; the others are simulated again."""
        samples = self._kept or self._population.samples(self._draw, self._size)
        first = samples[0]
        if (first.scatter if isinstance(first, Moments) else first.X).size <= _KEPT_ENTRIES:
            self._kept = samples
        return samples

    def excess_risk(self, alphas: Floats) -> Floats:
        """Fit and score at each of the falling alphas."""
        risks = []
        for number, sample in enumerate(self.samples()):
            fit = self._model.fit(sample, alphas, self._starts.get(number))
            self._starts[number] = Start(fit.coefs[-1], fit.intercepts[-1])
            self.doubts.append(Doubts.of(fit))
            risks.append(self._population.excess_risk(self._draw, self._size, fit))
        return np.asarray(np.mean(risks, axis=0))


class Simulator:
    """Simulates a fixed ladder of sizes, each when first needed, and interpolates between them.

    So the answer at one size does not depend on what other sizes are asked for, and many sizes cost
    little more than one. Today's best alpha is at most about ``guess``. ``alphas`` are the user's.
    """

    def __init__(
        self,
        population: Population,
        n_today: int,
        guess: float,
        alphas: Floats | None,
        validation: Validation,
    ) -> None:
        self.population, self.validation = population, validation
        self.n_today, self.guess, self.alphas = n_today, guess, alphas
        sizes, largest = np.maximum(np.round(n_today * _MULTIPLES), 2), population.largest_size
        self.sizes = np.unique(np.where(1.5 * sizes > largest, largest, sizes))
        self.doubts: list[Doubts] = []
        self._curves: dict[int, RiskCurve] = {}

    def curve(self, size: float) -> RiskCurve:
        """Return the curve at any size, infinity included."""
        place = int(np.searchsorted(self.sizes, size))
        if place == len(self.sizes):
            return self._beyond(size)
        return self._rung(place) if size == self.sizes[place] else self._along(place, size)

    def near_today(self, size: float) -> RiskCurve:
        """Return the curve a little below today's size, without simulating a smaller one."""
        above = int(np.searchsorted(self.sizes, self.n_today)) + 1
        return self._along(min(above, len(self.sizes) - 1), size)

    def _along(self, place: int, size: float) -> RiskCurve:
        power = self.population.model.penalty.size_exponent if self.alphas is None else None
        return interpolate(self._rung(place - 1), self._rung(place), size, power)

    def _beyond(self, size: float) -> RiskCurve:
        """Continue the last two sizes toward the least excess that the model allows."""
        model = self.population.model
        can_be_true = model.options.fit_intercept and model.penalty.bounds is None
        if size == np.inf and can_be_true and self.alphas is None:
            return RiskCurve(size, np.zeros(1), np.zeros((len(self.population.floors), 1)))
        before, last = (self._rung(len(self.sizes) - back) for back in (2, 1))
        step, ratio = last.size / before.size, size / last.size

        def in_inverse_size(earlier: Floats, later: Floats) -> Floats:
            limit = np.clip((step * later - earlier) / (step - 1), 0, later)
            return np.asarray(limit + (later - limit) / ratio)

        if self.alphas is not None:
            return RiskCurve(size, self.alphas, in_inverse_size(before.excess, last.excess))
        if can_be_true:
            decay = np.log((before.least.mean() + TINY) / (last.least.mean() + TINY)) / np.log(step)
            least = last.least / ratio ** np.clip(decay, _SLOWEST_DECAY, 1)
        else:
            least = in_inverse_size(before.least, last.least)
        if size == np.inf:
            return RiskCurve(size, np.zeros(1), least[:, None])
        power = model.penalty.size_exponent
        alphas = fine_grid(last.alphas[0], last.alphas[-1] * ratio**power)
        return extrapolate(last, size, least, model.penalty, power, alphas)

    def _rung(self, place: int) -> RiskCurve:
        if place not in self._curves:
            size, count = int(self.sizes[place]), len(self.population.floors)
            # Far from today, the excess risk matters less to a gain, and needs fewer draws.
            needed = max(
                round(count * min(size / self.n_today, self.n_today / size) ** 2), FEWEST_DRAWS
            )
            trials = [Trial(self.population, draw, size) for draw in range(min(count, needed))]
            label = f"Simulating {size:,} rows" if self.validation.progress else None
            with single_threaded_blas():
                if self.alphas is None:
                    curve = self._around_minimum(size, trials, label)
                else:
                    curve = RiskCurve(size, self.alphas, self._run(trials, self.alphas, label))
            self._curves[place] = replace(
                curve, excess=curve.excess[np.arange(count) % len(trials)]
            )
            self.doubts += [each for trial in trials for each in trial.doubts]
        return self._curves[place]

    def _around_minimum(self, size: int, trials: list[Trial], label: str | None) -> RiskCurve:
        """Simulate from fitting nothing down past the minimum, and interpolate to a fine grid."""
        from scipy.interpolate import Akima1DInterpolator  # slow to import

        model, floor = self.population.model, self.population.floors.mean()
        top = 1.5 * model.solver(trials[0].samples()[0], 1).grid(1)[0]
        guess = min(self.guess * (size / self.n_today) ** model.penalty.size_exponent, top / 3)
        count = self._stride()
        factors = 10 ** (np.arange(1, count + 1) / _STEPS_PER_DECADE)
        steps = np.ceil(_STEPS_PER_DECADE * np.log10(top / guess)) + count * (count > 1)
        alphas = top * 10 ** (-np.arange(steps + 1) / _STEPS_PER_DECADE)

        def short_end(alphas: Floats, excess: Floats) -> End | None:
            least = excess.min()
            risen = excess[-1] - least > min(_RISEN * (floor + least), least) * (count > 1)
            return None if risen or _has_levelled(alphas, excess) else "smallest"

        def before_minimum(alphas: Floats, excess: Floats) -> End | None:
            return short_end(alphas, excess) if excess.argmin() >= len(excess) - 2 else None

        def settle(some: list[Trial], alphas: Floats, excess: Floats) -> tuple[Floats, Floats]:
            run = partial(self._run, some)
            alphas, excess, short = extend_grid(alphas, excess, run, before_minimum, factors)
            if short:
                return alphas, excess
            # Past the minimum the curve is smooth, and its fits are the dearest.
            return extend_grid(alphas, excess, run, short_end, _LONG_STEPS)[:2]

        # To take a path up again is dear, so a single draw goes ahead to find how far it must go.
        alphas, first = settle(trials[:1], alphas, self._run(trials[:1], alphas))
        others = self._run(trials[1:], alphas, label)
        alphas, excess = settle(trials, alphas, np.vstack([first, others]))
        fine = fine_grid(alphas[0], alphas[-1])
        spline = Akima1DInterpolator(-np.log(alphas), np.log(excess + TINY), axis=1)
        return RiskCurve(size, fine, np.exp(spline(-np.log(fine), extrapolate=True)) * excess.any())

    def _stride(self) -> int:
        """Count the alphas by which a grid grows.

        On wide data each small alpha is dear where columns enter one by one, and next to free
        where one decomposition gives every solution.
        """
        model = self.population.model
        if self.population.largest_size == np.inf:
            return _STEPS_PER_DECADE
        if model.penalty.l1_ratio > 0 or model.penalty.bounds is not None:
            return 1
        return _STEPS_PER_DECADE * (3 if model.loss.uses_moments else 1)

    def _run(self, trials: list[Trial], alphas: Floats, label: str | None = None) -> Floats:
        score = partial(Trial.excess_risk, alphas=alphas)
        return np.array(map_threads(score, trials, self.validation.threads, label))


def _has_levelled(alphas: Floats, excess: Floats) -> bool:
    """Say whether a curve ends flat, and is not just starting to fall from fitting nothing."""
    least, falls = excess.min(), np.diff(excess[-3:]) / np.diff(np.log(alphas[-3:]))
    steepens = falls[-1] > max(falls[0], 0) + _ROUNDING * least
    return bool(np.ptp(excess[alphas <= _FLAT_SPAN * alphas[-1]]) <= _FLAT * least and not steepens)
