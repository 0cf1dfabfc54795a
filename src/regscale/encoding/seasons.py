"""The weekday, month and hour of dates."""

from collections.abc import Sequence

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.encoding.days import MONTHS

CYCLES = {
    "weekday": [f"weekday={day}" for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")],
    "month": [f"month={month[:3].title()}" for month in MONTHS],
    "hour": [f"hour={hour:02}" for hour in range(24)],
}
_FIRST_WEEKDAY = 3  # of 1970
_SHORTEST_MONTH = 28


def learn_calendar(days: Floats, cycles: Sequence[str] = tuple(CYCLES)) -> tuple[str, ...]:
    """Name the seasons that occur, in each cycle that the dates go round at least twice."""
    seasons: list[str] = []
    for cycle in cycles:
        names, steps = CYCLES[cycle], np.unique(_steps(cycle, days))
        gap = np.diff(steps).min() if len(steps) > 1 else 0
        spans_two = steps[-1] - steps[0] + gap >= 2 * len(names) or len(cycles) == 1
        by_chance = cycle == "weekday" and gap >= _SHORTEST_MONTH  # as the first of a month is
        met = np.unique(steps % len(names))
        if spans_two and not by_chance and len(met) > 1:
            seasons += [names[place] for place in met]
    return tuple(seasons)


def season_places(calendar: Sequence[str], days: Floats) -> list[Indices]:
    """Return, for each cycle, the place in ``calendar`` of each date's season, or -1."""
    known, places = ~np.isnan(days), []
    for cycle, names in CYCLES.items():
        table = np.array([calendar.index(name) if name in calendar else -1 for name in names])
        if (table >= 0).any():
            steps = _steps(cycle, np.where(known, days, 0))
            places.append(np.where(known, table[steps % len(names)], -1))
    return places


def _steps(cycle: str, days: Floats) -> Indices:
    """Count the hours, days or months since the start of a cycle."""
    milliseconds = np.rint(86_400_000 * days).astype(np.int64)  # or 09:00 may fall short of nine
    if cycle == "hour":
        return milliseconds // 3_600_000
    whole = milliseconds // 86_400_000
    if cycle == "weekday":
        return whole + _FIRST_WEEKDAY
    return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
