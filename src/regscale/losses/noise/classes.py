"""The noise of class labels."""

import numpy as np
import scipy  # whose subpackages load on first use

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.losses.noise.base import Noise, Targets, Working, logistic_working


class MultinomialNoise(Noise):
    """Labels drawn from the softmax of an output for each class."""

    largest_variance = 10.0

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(pilot, norms)
        assert pilot.classes is not None
        totals = np.bincount(self.y.astype(np.intp), self.counts, len(pilot.classes))
        self.start = np.log((totals + 0.5) / totals.sum())

    def _scores(self, eta: Floats) -> Floats:
        return eta

    def linearise(self, eta: Floats, output: int, rng: np.random.Generator) -> Working:
        """Set one class against the rest."""
        scores = self._scores(eta)
        label = output + len(scores) - len(eta)
        log_odds = scores[label] - np.logaddexp.reduce(np.delete(scores, label, axis=0))
        return logistic_working(self.counts * (self.y == label), self.counts, log_odds, rng)

    def settle(self, eta: Floats) -> None:
        """Do nothing: the probabilities say all."""

    def draw(
        self, eta: Floats, origins: Indices, copies: Indices, rng: np.random.Generator
    ) -> Targets:
        """Share each row's copies between the classes."""
        return _labels(rng.multinomial(copies, scipy.special.softmax(self._scores(eta), axis=0).T))

    def expect(self, eta: Floats, origins: Indices) -> Targets:
        """Give each row every class, weighted by its probability."""
        return _labels(scipy.special.softmax(self._scores(eta), axis=0).T)


class BinomialNoise(MultinomialNoise):
    """Two classes, and one output: the log odds of the second."""

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        super().__init__(pilot, norms)
        self.start = np.diff(self.start)

    def _scores(self, eta: Floats) -> Floats:
        return np.vstack([np.zeros_like(eta), eta])


def _labels(weights: Floats | Indices) -> Targets:
    rows, labels = np.nonzero(weights)
    return Targets(rows, labels.astype(np.float64), weights[rows, labels].astype(np.float64))
