"""Penalties: their value, their weight on each column, and the top of their grid."""

from regscale.penalties.elastic_net import Penalty

__all__ = ["Penalty"]
