"""What every loss can tell the layers above it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from regscale._ext.loss import LossKernel
from regscale.data.base import Data
from regscale.data.dataset import Dataset, check_offset
from regscale.data.inputs import Inputs
from regscale.data.types import Floats
from regscale.losses.noise.base import Noise


@dataclass(frozen=True)
class Loss(ABC):
    """Half the deviance of a row, as a function of its linear predictor ``eta``.

    Arrays of ``eta`` end in an axis of rows. With an output for each class, that of the classes
    comes just before.
    """

    label: ClassVar[str]  # for messages
    metrics: ClassVar[tuple[str, ...]]  # those that suit the target, the default first
    noise: ClassVar[type[Noise] | None] = None  # how a forecast simulates targets, if it can
    size_metric: ClassVar[str | None] = None  # for forecasts, if the default does not suit them
    ratio: ClassVar[str | None] = None  # what the exponential of a coefficient is called
    has_intercept: ClassVar[bool] = True
    parameter: ClassVar[str | None] = None  # the field that `fitted_to` estimates
    uses_moments: ClassVar[bool] = False  # whether the moments of the rows are enough for a fit
    has_classes: ClassVar[bool] = False
    spans_rows: ClassVar[bool] = False  # whether a row's loss depends on the other rows
    is_of_residuals: ClassVar[bool] = False  # whether it depends only on y - eta

    @property
    def variance_power(self) -> float:
        """The power of the mean that a number's variance grows as."""
        return 0

    def spread(self, mean: Floats) -> Floats:
        """Return the standard deviation at each mean, up to a factor."""
        return np.asarray(mean ** (self.variance_power / 2))

    def fitted_to(self, y: Floats, mean: Floats, shares: Floats) -> "Loss":
        """Return this loss with the likeliest `parameter`, for targets with these means."""
        return self

    def read(self, inputs: Inputs) -> Data:
        """Validate the user's arrays."""
        return inputs.check(labels=self.has_classes)

    def check(self, data: Dataset) -> Dataset:
        """Refuse a target that the loss cannot fit, and return the rows as it needs them."""
        self.check_target(data)
        if data.offset is None:
            return data
        check_offset(data.offset.T, data.n_rows, self.outputs(data))
        return self.shifted(replace(data, offset=None), data.offset)

    def check_target(self, data: Dataset) -> None:  # noqa: B027
        """Raise unless some finite fit suits the target."""

    def outputs(self, data: Dataset) -> tuple[int, ...]:
        """Return the shape of one row's ``eta``."""
        return ()

    def missing_outcomes(self, data: Dataset) -> Floats:
        """List values of y without which the intercept would be infinite, as a fold's can be."""
        return np.empty(0)

    def shifted(self, data: Dataset, offset: Floats) -> Dataset:
        """Return rows on which ``eta`` has the loss that ``eta + offset`` has on these."""
        return replace(data, offset=offset if data.offset is None else data.offset + offset)

    def values(self, data: Dataset, eta: Floats) -> Floats:
        """Return each row's loss, for each fit on the first axis of ``eta``, offset included."""
        kernel = self.kernel(data)
        return np.array(
            [kernel.derivatives(np.ascontiguousarray(np.atleast_2d(one)))[0] for one in eta]
        )

    @abstractmethod
    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""

    @abstractmethod
    def null_intercept(self, data: Dataset) -> Floats | float:
        """Return the best intercept without columns, or a guess at it."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Invert the link: return the expected target, or the probabilities of classes."""


class ResidualLoss(Loss):
    """A loss of ``y - eta``."""

    is_of_residuals = True

    def shifted(self, data: Dataset, offset: Floats) -> Dataset:
        """Take the offset from y."""
        return replace(data, y=data.y - offset)

    def mean(self, eta: Floats) -> Floats:
        """Return ``eta``: the link is the identity."""
        return eta


class LogLinkLoss(Loss):
    """A loss of a positive mean, whose logarithm is ``eta``."""

    metrics = ("deviance", "mse", "mae")
    ratio = "rate ratio"

    def mean(self, eta: Floats) -> Floats:
        """Return ``exp(eta)``."""
        with np.errstate(over="ignore"):
            return np.exp(eta)


def log_mean_exp(logs: Floats, data: Dataset) -> float:
    """Return the log of the rows' weighted mean of ``exp(logs)``, which may itself overflow."""
    shares = data.shares()
    largest = logs[shares > 0].max()
    return float(largest + np.log(shares @ np.exp(np.minimum(logs - largest, 0))))
