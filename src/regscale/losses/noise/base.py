"""What a forecast needs to know of a loss."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices


class Working(NamedTuple):
    """A normal likelihood for one output's linear predictors: its peak, less them; its weights."""

    residuals: Floats
    precisions: Floats


class Targets(NamedTuple):
    """Weighted targets. Each belongs to one of the rows given, and a row may have many."""

    rows: Indices
    y: Floats
    weights: Floats


class Noise(ABC):
    """The distribution of a pilot's targets about linear predictors, shaped (output, row).

    Its own parameters are redrawn along with the coefficients, and never changed in place, so a
    shallow copy keeps one posterior draw. ``norms`` are the rows' mean squared standardised values.
    """

    largest_variance: ClassVar[float] = 1.0  # of a standardised coefficient, before the data speak
    # A g-prior scales with the rows' precisions. Where those fall as a fit grows bolder, as
    # Pólya-Gamma weights do, it would feed on itself.
    allows_g_prior: ClassVar[bool] = False
    scores_any_metric: ClassVar[bool] = True  # or only those that compare the mean with a mean

    def __init__(self, pilot: Dataset, norms: Floats) -> None:
        self.y = pilot.y
        shares = pilot.shares()
        self.counts = shares / (shares @ shares)  # sum to Kish's effective number of rows
        self.unit = 1.0  # of the linear predictor
        self.start = np.zeros(1)  # an intercept for each output, before any offset
        self.shift = 0.0  # from the linear predictor that is sampled to the loss's

    @abstractmethod
    def linearise(self, eta: Floats, output: int, rng: np.random.Generator) -> Working:
        """Draw the parameters and the latent weights that make one output's likelihood normal."""

    @abstractmethod
    def settle(self, eta: Floats) -> None:
        """Measure what `draw` needs from the pilot's residuals about ``eta``."""

    @abstractmethod
    def draw(
        self, eta: Floats, origins: Indices, copies: Indices, rng: np.random.Generator
    ) -> Targets:
        """Draw targets for so many ``copies`` of rows that resemble the pilot's at ``origins``.

        Targets are merged where the loss allows it, so the cost does not grow with the copies. A
        row's weights sum to its copies.
        """

    @abstractmethod
    def expect(self, eta: Floats, origins: Indices) -> Targets:
        """Return targets, of total weight one a row, on which fits differ as they do on average."""


def polya_gamma(shape: Floats, tilt: Floats, rng: np.random.Generator) -> Floats:
    """Draw Pólya-Gamma variables, which are infinite weighted sums of gamma variables.

    The first term is drawn as it is. One gamma variable with the exact mean and variance of the
    others stands for them.
    """
    tilt = np.maximum(np.abs(tilt), 1e-2)  # below this the formulas cancel, and nothing changes
    tanh = np.tanh(tilt / 2)
    first = 2 / (np.pi**2 + tilt**2)
    mean = tanh / (2 * tilt) - first
    variance = (2 * tanh - tilt * (1 - tanh**2)) / (4 * tilt**3) - first**2
    rest = rng.standard_gamma(shape * mean**2 / variance) * variance / mean
    return np.asarray(np.maximum(first * rng.standard_gamma(shape) + rest, 1e-12 * shape))


def logistic_working(
    successes: Floats, trials: Floats, log_odds: Floats, rng: np.random.Generator
) -> Working:
    """Make a binomial likelihood normal, by the method of Polson, Scott and Windle."""
    precisions = polya_gamma(trials, log_odds, rng)
    return Working((successes - trials / 2) / precisions - log_odds, precisions)
