"""Losses: which targets they take, their link, and their compiled derivatives."""

from regscale.losses.base import Loss

__all__ = ["Loss"]
