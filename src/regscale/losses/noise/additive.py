"""Noise that is added to the linear predictor, or to its logarithm."""

from dataclasses import replace

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.losses.noise.base import Noise, Targets, Working

_LEAST_VARIANCE = 1e-12  # of y's; a smaller residual is lost in rounding
_POWERS = np.linspace(0, 2, 9)[:, None]
_STUDENT_DEGREES = 4  # which downweights about as Huber's usual delta does


class NormalNoise(Noise):
    """Normal, with a variance that may grow as a power of the row's distance from the centre.

    Extreme rows seldom keep to a straight line. Without that power the posterior would bend to fit
    them, and leave no residual to warn of them. A simulated row gets the residual of the pilot
    row that it resembles, with a random sign: the wild bootstrap.
    """

    allows_g_prior = True

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(pilot, norms)
        self.start = np.atleast_1d(pilot.shares() @ self.y)
        self.unit = float(np.sqrt(pilot.shares() @ (self.y - self.start) ** 2))
        self._profiles = ((1 + norms) / 2) ** -_POWERS
        self._log_volumes = np.log(self._profiles) @ self.counts / 2

    def linearise(self, eta: Floats, output: int, rng: np.random.Generator) -> Working:
        """Draw the power, with the variance integrated out, and then the variance."""
        residuals = self.y - eta[0]
        weights = self.counts * self._robust_weights(residuals, rng)
        squares = self._profiles @ (weights * ((residuals / self.unit) ** 2 + _LEAST_VARIANCE))
        # A flat prior on the variance costs two degrees of freedom. One flat in its logarithm
        # would put all its mass on no noise wherever the columns can fit every row.
        degrees = max(self.counts.sum() - 2, 1)
        density = self._log_volumes - degrees / 2 * np.log(squares)
        power = np.argmax(density + rng.gumbel(size=len(density)))
        self._precisions = self._profiles[power] * rng.chisquare(degrees) / squares[power]
        return Working(residuals, weights * self._precisions / self.unit**2)

    def _robust_weights(self, residuals: Floats, rng: np.random.Generator) -> Floats | float:
        return 1.0

    def settle(self, eta: Floats) -> None:
        """Keep the residuals."""
        self._residuals = self.y - eta[0]

    def draw(
        self, eta: Floats, origins: Indices, copies: Indices, rng: np.random.Generator
    ) -> Targets:
        """Share each row's copies between the two signs of its residual."""
        above = rng.binomial(copies, 0.5)
        weights = np.column_stack([above, copies - above]).ravel().astype(np.float64)
        rows, y, _ = self.expect(eta, origins)
        return Targets(rows[weights > 0], y[weights > 0], weights[weights > 0])

    def expect(self, eta: Floats, origins: Indices) -> Targets:
        """Give each row both signs of its residual."""
        y = eta.T + self._residuals[origins, None] * [1, -1]
        return Targets(np.arange(len(origins)).repeat(2), y.ravel(), np.full(y.size, 0.5))


class StudentNoise(NormalNoise):
    """Student's t, as a scale mixture of normals: outliers hardly move the posterior."""

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(pilot, norms)
        self.start = np.atleast_1d(np.median(self.y))
        self._precisions = np.ones(len(self.y))

    def _robust_weights(self, residuals: Floats, rng: np.random.Generator) -> Floats:
        squares = self._precisions * (residuals / self.unit) ** 2
        drawn = rng.chisquare(_STUDENT_DEGREES + 1, len(squares))
        return np.asarray(drawn / (_STUDENT_DEGREES + squares))


class GammaNoise(NormalNoise):
    """A random factor, so the coefficients are sampled from a regression of ``log y``."""

    scores_any_metric = False

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(replace(pilot, y=np.log(pilot.y)), norms)

    def settle(self, eta: Floats) -> None:
        """Match the mean and the variance of the factors."""
        factors = np.exp(self.y - eta[0])
        mean = np.average(factors, weights=self.counts)
        self.shift = float(np.log(mean))
        self._shape = 1 / max(np.average((factors / mean - 1) ** 2, weights=self.counts), 1e-12)

    def draw(
        self, eta: Floats, origins: Indices, copies: Indices, rng: np.random.Generator
    ) -> Targets:
        """Draw the mean of each row's copies."""
        rows, mean, _ = self.expect(eta, origins)
        shape = self._shape * copies
        return Targets(
            rows, mean * np.maximum(rng.gamma(shape, 1 / shape), 1e-12), copies.astype(np.float64)
        )

    def expect(self, eta: Floats, origins: Indices) -> Targets:
        """Give each row its mean."""
        return Targets(np.arange(len(origins)), np.exp(eta[0]), np.ones(len(origins)))
