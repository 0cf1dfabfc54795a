"""Least squares: the Gaussian family."""

from regscale.losses.base import ResidualLoss


class SquaredLoss(ResidualLoss):
    """``(y - eta)² / 2``."""

    label = "squared"
    metrics = ("mse", "mae")
    uses_moments = True
