"""A good subset of every size, by the best single addition, removal or swap."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from regscale._ext import subset_swaps
from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll
from regscale.solvers.subset.gram_rows import GramRows

# Columns count as dependent if the others leave one of them less than this share of its variance.
LEAST_VARIANCE = 1e-11
SLACK = 1e-14  # residual sums that differ by less, as shares of y's, are equal
_ROUNDING = 1e-15
_TIE = 1e-10


class Regression(NamedTuple):
    """Least squares on some columns, where they and y have unit norm."""

    support: Indices
    residual: float
    coef: Floats
    inflation: Floats  # each column's variance over the part that the others leave


class LocalSearch:
    """Keeps the best subset so far of each size, up to ``most`` columns beside the forced ones.

    Each new best proposes its best neighbour to its own size and to the two next to it. So at the
    end no single move improves any size. Forced columns that depend on earlier ones are left out.
    """

    def __init__(self, gram: GramRows, forced: Indices, most: int) -> None:
        self.gram, self.most = gram, most
        self.best: dict[int, Regression] = {}
        self._promise: Floats | None = None
        self._seen: set[bytes] = set()
        self.forced = forced
        if self._regress(forced) is None:
            self.forced = forced[:0]
            for column in forced:
                if self._regress(longer := np.append(self.forced, column)) is not None:
                    self.forced = longer
        self.improve([self.forced])

    def improve(self, supports: list[Indices]) -> None:
        """Try these subsets, which start with the forced columns, and all that they lead to."""
        # Small sizes go first, since the larger ones grow from them.
        queue = sorted((len(support), -np.inf, support.tolist()) for support in supports)
        while queue:
            poll()
            length, expected, columns = heappop(queue)
            support = np.array(columns, dtype=np.intp)
            key = np.sort(support).tobytes()
            if self._beats(length, expected) and key not in self._seen:
                self._seen.add(key)
                for residual, neighbour in self._visit(support):
                    heappush(queue, (len(neighbour), residual, neighbour))

    def _beats(self, length: int, residual: float) -> bool:
        size = length - len(self.forced)
        least = self.best[size].residual - SLACK if size in self.best else np.inf
        return size <= self.most and residual < least

    def _regress(self, support: Indices) -> tuple[Floats, Floats, Floats, Floats] | None:
        slots = self.gram.slots(support, self._promise)
        solved = subset_swaps.regress(self.gram.rows, slots, support, self.gram.cross)
        independent = solved is not None and solved[3].max(initial=0) * LEAST_VARIANCE < 1
        return solved if independent else None

    def _visit(self, support: Indices) -> list[tuple[float, list[int]]]:
        """Keep the subset if it is the best of its size, and then return its best neighbours."""
        gram, fixed, solved = self.gram, len(self.forced), self._regress(support)
        if solved is None:
            return []
        _, projection, coef, inflation = solved
        residual = gram.total - float(projection @ projection)
        residual *= residual > _ROUNDING * (1 + float(coef @ coef))
        if not self._beats(len(support), residual):
            return []
        self.best[len(support) - fixed] = Regression(support, residual, coef, inflation)
        added, swapped, places = subset_swaps.gains(
            gram.rows,
            gram.slots(support),
            gram.diagonal,
            gram.cross,
            *solved,
            fixed,
            LEAST_VARIANCE,
        )
        swapped[support] = -np.inf
        self._promise, columns = added, support.tolist()
        joins, enters = _first_best(added, residual), _first_best(swapped, residual)
        neighbours = [(residual - added[joins], [*columns, joins])]
        if len(columns) > fixed:
            rises = coef[fixed:] ** 2 / inflation[fixed:]
            leaves = fixed + int(rises.argmin())
            neighbours.append((residual + rises.min(), columns[:leaves] + columns[leaves + 1 :]))
            columns[places[enters]] = enters
            neighbours.append((residual - swapped[enters], columns))
        return [(max(expected, 0.0), subset) for expected, subset in neighbours]


def _first_best(gains: Floats, residual: float) -> int:
    """Give a tie to the first column, so that rounding does not choose among duplicates."""
    return int(np.argmax(gains >= min(gains.max(), residual) - _TIE * residual - SLACK))
