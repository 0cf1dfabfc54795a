"""Huber's loss."""

from dataclasses import dataclass

from regscale.losses.base import ResidualLoss


@dataclass(frozen=True)
class HuberLoss(ResidualLoss):
    """``r² / 2`` for a residual within delta, and ``delta (|r| - delta / 2)`` beyond.

    Without a delta, each solution has its own: 1.345 times the MAD scale of its residuals.
    """

    delta: float | None = None

    label = "Huber"
    metrics = ("mse", "mae")
