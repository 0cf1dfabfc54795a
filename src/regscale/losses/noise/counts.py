"""The noise of counts."""

import numpy as np
import scipy  # whose subpackages load on first use

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.losses.noise.base import Noise, Targets, Working, logistic_working

# The sampler slows as the distribution nears Poisson's, so the variance of a typical count is
# taken to be at least this much above its mean.
_LEAST_OVERDISPERSION = 0.05
_LARGEST_COUNT = 1e15


class NegativeBinomialNoise(Noise):
    """Counts with variance ``mean + mean² / shape``: real ones vary more than Poisson's.

    A target that is not whole is read as a rate, if the weights turn it into counts, and
    otherwise as a count of its smallest positive value.
    """

    scores_any_metric = False

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(pilot, norms)
        self._exposure = np.ones(len(self.y))
        if not _is_whole(self.y):
            if pilot.weights is not None and _is_whole(self.y * pilot.weights):
                self._exposure, self.counts = pilot.weights, np.ones(len(self.y))
            else:
                self._exposure /= max(self.y[self.y > 0].min(), 1e-6 * self.y.mean())
        self.start = np.log(np.atleast_1d(pilot.shares() @ self.y))
        self.y = self.y * self._exposure
        self._largest_shape = 1 + self.y.mean() / _LEAST_OVERDISPERSION
        self._shape = 1.0

    def linearise(self, eta: Floats, output: int, rng: np.random.Generator) -> Working:
        """Take a Metropolis step in the log shape. Given that, the likelihood is binomial."""
        log_mean = eta[0] + np.log(self._exposure)
        proposal = self._shape * np.exp(rng.normal(scale=6 / np.sqrt(self.counts.sum())))
        change = self._log_density(proposal, log_mean) - self._log_density(self._shape, log_mean)
        if proposal < self._largest_shape and change > -rng.exponential():
            self._shape = proposal
        trials, log_odds = self.y + self._shape, log_mean - np.log(self._shape)
        return logistic_working(self.counts * self.y, self.counts * trials, log_odds, rng)

    def _log_density(self, shape: float, log_mean: Floats) -> float:
        trials, log_odds = self.y + shape, log_mean - np.log(shape)
        ways = -np.log(trials) - scipy.special.betaln(shape, self.y + 1)
        return float(self.counts @ (ways + self.y * log_odds - trials * np.logaddexp(0, log_odds)))

    def settle(self, eta: Floats) -> None:
        """Do nothing: the shape was drawn with the coefficients."""

    def draw(
        self, eta: Floats, origins: Indices, copies: Indices, rng: np.random.Generator
    ) -> Targets:
        """Draw the mean of each row's copies."""
        rows, mean, _ = self.expect(eta, origins)
        exposure = self._exposure[origins]
        rate = rng.gamma(self._shape * copies, mean * exposure / self._shape)
        total = rng.poisson(np.minimum(rate, _LARGEST_COUNT))
        return Targets(rows, total / (exposure * copies), copies.astype(np.float64))

    def expect(self, eta: Floats, origins: Indices) -> Targets:
        """Give each row its mean."""
        return Targets(np.arange(len(origins)), np.exp(eta[0]), np.ones(len(origins)))


def _is_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.round(values), rtol=1e-6, atol=0))
