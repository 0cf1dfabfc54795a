"""What every loss can tell the layers above it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from regscale.data.dataset import Dataset
from regscale.data.types import Floats


@dataclass(frozen=True)
class Loss(ABC):
    """Half the deviance of a row, as a function of its linear predictor ``eta``.

    Arrays of ``eta`` end in an axis of rows. With an output for each class, that of the classes
    comes just before.
    """

    label: ClassVar[str]  # for messages
    metrics: ClassVar[tuple[str, ...]]  # those that suit the target, the default first
    uses_moments: ClassVar[bool] = False  # whether the moments of the rows are enough for a fit
    has_classes: ClassVar[bool] = False

    def check(self, data: Dataset) -> Dataset:
        """Refuse a target that the loss cannot fit, and return the rows as it needs them."""
        return (
            data if data.offset is None else self.shifted(replace(data, offset=None), data.offset)
        )

    def shifted(self, data: Dataset, offset: Floats) -> Dataset:
        """Return rows on which ``eta`` has the loss that ``eta + offset`` has on these."""
        return replace(data, offset=offset if data.offset is None else data.offset + offset)

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Invert the link: return the expected target, or the probabilities of classes."""


class ResidualLoss(Loss):
    """A loss of ``y - eta``."""

    def shifted(self, data: Dataset, offset: Floats) -> Dataset:
        """Take the offset from y."""
        return replace(data, y=data.y - offset)

    def mean(self, eta: Floats) -> Floats:
        """Return ``eta``: the link is the identity."""
        return eta
