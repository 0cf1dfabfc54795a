"""What a plan aims for, and the size at which each scenario of a learning curve gets there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.runtime.spelling import option
from regscale.scaling.sizes import LARGEST_SIZE

_STEP = 10 ** (1 / 40)

RisksAt: TypeAlias = Callable[[float], Floats]  # the estimate at a size, then each scenario's risk


class Sizes(NamedTuple):
    """Rows needed by the expected curve, and by each scenario. Infinity is never."""

    expected: float
    scenarios: Floats
    chance: float  # that some size will do
    goal_risk: float


@dataclass(frozen=True, kw_only=True)
class Goal(ABC):
    """What to reach, and how sure the answer is to be."""

    level: float
    assurance: float

    @abstractmethod
    def solve(self, risks: RisksAt, n_today: int) -> Sizes:
        """Find the size at which each scenario gets there."""


@dataclass(frozen=True)
class Threshold(Goal):
    """A risk to reach: a sum of an absolute risk, and of multiples of today's and of the floor."""

    absolute: float = 0.0
    of_today: float = 0.0
    of_floor: float = 0.0

    def solve(self, risks: RisksAt, n_today: int) -> Sizes:
        """Walk up the sizes, only as far as the quantiles of the answer need."""
        quantiles = (1 - self.level) / 2, (1 + self.level) / 2, self.assurance
        today, floor = risks(n_today), risks(np.inf)
        goal = self.absolute + self.of_today * today + self.of_floor * floor
        size, gap = float(n_today), today - goal
        needed = np.where(gap <= 0, size, np.inf)
        possible = (gap <= 0) | (floor < goal)
        chance = float(possible[1:].mean())
        possible[0] &= gap[0] <= 0 or chance >= 0.5  # a few large gains must not carry the mean
        share = min(max([q + 0.002 for q in quantiles if q <= chance], default=0), chance)
        for larger in _rising_sizes(size):
            if np.isfinite(needed[1:]).mean() >= share and not (possible & np.isinf(needed))[0]:
                break
            after = risks(larger) - goal
            now = possible & np.isinf(needed) & (after <= 0)
            needed[now] = size * _STEP ** (gap[now] / (gap[now] - after[now]))
            if now[0]:
                needed[0] = brentq(lambda n: risks(n)[0] - goal[0], size, larger)
            size, gap = larger, after
        return Sizes(float(np.ceil(needed[0])), np.ceil(needed[1:]), chance, float(goal[0]))


@dataclass(frozen=True)
class LeastCost(Goal):
    """The least sum of a price for each new row and a price for each unit of risk."""

    row_cost: float
    risk_cost: float

    def solve(self, risks: RisksAt, n_today: int) -> Sizes:
        """Walk up the sizes, until not even the floor would pay for the rows."""

        def cost(size: float, found: Floats) -> Floats:
            return self.row_cost * (size - n_today) + self.risk_cost * found

        today, floor = float(n_today), risks(np.inf)
        least = cost(today, risks(today))
        best = np.full(len(least), today)
        for size in _rising_sizes(today):
            if np.all(cost(size, floor) >= least):
                break
            costs = cost(size, risks(size))
            best[costs < least] = size
            least = np.minimum(least, costs)
        bounds = max(best[0] / _STEP, today), best[0] * _STEP
        found = minimize_scalar(lambda n: cost(n, risks(n))[0], bounds=bounds)
        expected = float(np.round(found.x if found.fun < least[0] else best[0]))
        return Sizes(expected, np.round(best[1:]), 1.0, float(risks(expected)[0]))


def _rising_sizes(size: float) -> Iterator[float]:
    while (size := size * _STEP) <= LARGEST_SIZE:
        yield size


def check_sureness(level: float, assurance: float) -> dict[str, Any]:
    """Validate the fields that every goal has."""
    given = {"level": level, "assurance": assurance}
    return {name: check_number(value, name, 0, 1, strict=True) for name, value in given.items()}


def check_goal(
    gain: float | None = None,
    risk: float | None = None,
    within: float | None = None,
    row_cost: float | None = None,
    risk_cost: float | None = None,
    level: float = 0.9,
    assurance: float = 0.8,
) -> Goal:
    """Validate the one goal that is given."""
    sure = check_sureness(level, assurance)
    names = ("gain", "risk", "within", "row_cost", "risk_cost")
    values = zip(names, (gain, risk, within, row_cost, risk_cost), strict=True)
    given = {name: value for name, value in values if value is not None}
    if list(given) == ["row_cost", "risk_cost"]:
        return LeastCost(
            *(check_number(given[name], name, 0, strict=True) for name in given), **sure
        )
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
        return Threshold(of_today=1 - share, **sure)
    value = check_number(value, name, 0, strict=True)
    return Threshold(**{"absolute": value} if name == "risk" else {"of_floor": 1 + value}, **sure)
