"""Penalties: their value, their weight on each column, and the top of their grid."""

from regscale.penalties.blocks import BlockPenalty
from regscale.penalties.elastic_net import Penalty
from regscale.penalties.size_limit import SizeLimit

__all__ = ["BlockPenalty", "Penalty", "SizeLimit"]
