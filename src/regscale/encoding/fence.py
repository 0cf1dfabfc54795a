"""A fence about the bulk of a column's values, so that one mistyped cell cannot ruin a fit."""

from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats, Mask

FEWEST_FENCED = 20  # values: fewer show no bulk
_OUTSIDE_BULK = 1 / 100  # of the values on one side of the median
_FEW_VALUES, _UNKNOWN_TAIL = 20, 10.0  # so few on one side show no tail; allow this many times


class Fence(NamedTuple):
    """A value below ``lowest`` counts as ``low``, and one above ``highest`` as ``high``."""

    lowest: float
    low: float
    high: float
    highest: float

    def excludes(self, values: Floats) -> Mask:
        """Mark the values beyond the fence. A missing one is not."""
        return (values < self.lowest) | (values > self.highest)

    def hold(self, values: Floats) -> Floats:
        """Pull the values beyond the fence back to the edge of the bulk."""
        return np.where(self.excludes(values), values.clip(self.low, self.high), values)

    def widened(self, lowest: float, highest: float) -> "Fence":
        """Move the fence out as far as these, where it is not there already."""
        return self._replace(lowest=min(self.lowest, lowest), highest=max(self.highest, highest))


class _Side(NamedTuple):
    """The rising distances from the median on one side of it, and how many are in the bulk."""

    distances: Floats
    in_bulk: int

    @classmethod
    def of(cls, distances: Floats, lone: bool) -> "_Side":
        count = len(distances)
        outside = 1 if lone or count < _FEW_VALUES else max(int(_OUTSIDE_BULK * count), 2)
        return cls(distances, count - outside * (count > 2))

    @property
    def edge(self) -> float:
        return float(self.distances[self.in_bulk - 1]) if self.in_bulk else 0.0

    def reach(self, width: float, heavy_tail: bool) -> float:
        """Return the fence's distance. It moves out with each further value that it admits."""
        growth = 1.0
        if heavy_tail and self.in_bulk:
            # A power law thins as much from the edge to this multiple of it as from the quartile
            # to the edge.
            growth = self.edge / self.distances[(self.in_bulk - 1) // 2]
            growth = max(growth, _UNKNOWN_TAIL) if self.in_bulk < _FEW_VALUES else growth
        outer = np.append(self.edge, self.distances[self.in_bulk :])
        reaches = np.maximum(outer + width, outer * growth)
        return float(reaches[np.argmax(np.append(outer[1:], np.inf) > reaches)])


def learn_fences(values: Floats, lone: bool = False) -> tuple[Fence, Fence]:
    """Return a fence one width of the bulk beyond the values, and one that allows a heavy tail.

    Each side of the median is judged apart, so a column of mostly one value keeps its others. With
    ``lone``, the bulk lacks only the one most extreme value of a side.
    """
    rising = np.sort(values)
    median = float(rising[(len(rising) - 1) // 2])
    below = _Side.of(median - rising[rising < median][::-1], lone)
    above = _Side.of(rising[rising > median] - median, lone)
    width = below.edge + above.edge
    near, far = (
        Fence(
            median - below.reach(width, heavy_tail),
            median - below.edge,
            median + above.edge,
            median + above.reach(width, heavy_tail),
        )
        for heavy_tail in (False, True)
    )
    return near, far
