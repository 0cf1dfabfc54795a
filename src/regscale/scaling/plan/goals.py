"""What a plan aims for, and the size at which each scenario of a learning curve gets there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.runtime.spelling import option
from regscale.scaling.forecast.api import LARGEST_SIZE
from regscale.scaling.forecast.learning_curve import LearningCurve

_STEP = 10 ** (1 / 40)


class Sizes(NamedTuple):
    """Rows needed by the expected curve, and by each scenario. Infinity is never."""

    expected: float
    scenarios: Floats
    chance: float  # that some size will do
    goal_risk: float


@dataclass(frozen=True)
class Threshold:
    """A risk to reach: a sum of an absolute risk, and of multiples of today's and of the floor."""

    absolute: float = 0.0
    of_today: float = 0.0
    of_floor: float = 0.0

    def solve(self, learning: LearningCurve, quantiles: list[float]) -> Sizes:
        """Walk up the sizes, only as far as the given quantiles of the answer need."""
        today, floor = _risks(learning, learning.n_today), _risks(learning, np.inf)
        goal = self.absolute + self.of_today * today + self.of_floor * floor
        size, gap = float(learning.n_today), today - goal
        needed = np.where(gap <= 0, size, np.inf)
        possible = (gap <= 0) | (floor < goal)
        chance = float(possible[1:].mean())
        share = min(max([q + 0.002 for q in quantiles if q <= chance], default=0), chance)
        for larger in _rising_sizes(size):
            if np.isfinite(needed[1:]).mean() >= share and not (possible & np.isinf(needed))[0]:
                break
            after = _risks(learning, larger) - goal
            now = possible & np.isinf(needed) & (after <= 0)
            needed[now] = size * _STEP ** (gap[now] / (gap[now] - after[now]))
            if now[0]:
                needed[0] = brentq(lambda n: _risks(learning, n)[0] - goal[0], size, larger)
            size, gap = larger, after
        return Sizes(float(np.ceil(needed[0])), np.ceil(needed[1:]), chance, float(goal[0]))


@dataclass(frozen=True)
class LeastCost:
    """The least sum of a price for each new row and a price for each unit of risk."""

    row_cost: float
    risk_cost: float

    def solve(self, learning: LearningCurve, quantiles: list[float]) -> Sizes:
        """Walk up the sizes, until not even the floor would pay for the rows."""

        def cost(size: float, risks: Floats) -> Floats:
            return self.row_cost * (size - learning.n_today) + self.risk_cost * risks

        today, floor = float(learning.n_today), _risks(learning, np.inf)
        least = cost(today, _risks(learning, today))
        best = np.full(len(least), today)
        for size in _rising_sizes(today):
            if np.all(cost(size, floor) >= least):
                break
            costs = cost(size, _risks(learning, size))
            best[costs < least] = size
            least = np.minimum(least, costs)
        bounds = max(best[0] / _STEP, today), best[0] * _STEP
        found = minimize_scalar(lambda n: cost(n, _risks(learning, n))[0], bounds=bounds)
        expected = float(np.round(found.x if found.fun < least[0] else best[0]))
        return Sizes(expected, np.round(best[1:]), 1.0, float(_risks(learning, expected)[0]))


def _risks(learning: LearningCurve, size: float) -> Floats:
    """Return the expected best risk, then each scenario's."""
    curve = learning.curve(size)
    return np.append(learning.risk(curve), learning.risks(curve))


def _rising_sizes(size: float) -> Iterator[float]:
    while (size := size * _STEP) <= LARGEST_SIZE:
        yield size


Goal: TypeAlias = Threshold | LeastCost


def check_goal(
    gain: float | None = None,
    risk: float | None = None,
    within: float | None = None,
    row_cost: float | None = None,
    risk_cost: float | None = None,
) -> Goal:
    """Validate the one goal that is given."""
    names = ("gain", "risk", "within", "row_cost", "risk_cost")
    values = zip(names, (gain, risk, within, row_cost, risk_cost), strict=True)
    given = {name: value for name, value in values if value is not None}
    if list(given) == ["row_cost", "risk_cost"]:
        return LeastCost(*(check_number(given[name], name, 0, strict=True) for name in given))
    if (row_cost is None) != (risk_cost is None):
        costs = f"{option('row_cost')} and {option('risk_cost')}"
        raise ValueError(f"{costs} are one goal, the least total cost: give both")
    if len(given) != 1:
        raise ValueError(
            "give one goal: gain, risk, within, or row_cost with risk_cost; "
            f"got {' and '.join(given) or 'none'}"
        )
    ((name, value),) = given.items()
    if name == "gain":
        share = check_number(
            value, "gain, a share of today's risk (0.1 is 10%),", 0, 1, strict=True
        )
        return Threshold(of_today=1 - share)
    value = check_number(value, name, 0, strict=True)
    return Threshold(absolute=value) if name == "risk" else Threshold(of_floor=1 + value)
