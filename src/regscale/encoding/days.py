"""One date without its time, in the common spellings."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from regscale.readers.cells import tidy

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_YEAR, _LONG_YEAR = r"'?(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})"
_OUR_YEAR = r"(?P<year>(?:18|19|20|21)\d\d)"
_MONTH = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_SPELLINGS = [
    re.compile(_WEEKDAY + pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_LONG_YEAR}(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        rf"{_LONG_YEAR}-(?P<month>\d\d)",
        # The first clause leaves out version numbers.
        rf"(?!\d\.\d\d?\.\d\d$)(?P<a>\d\d?)(?P<gap>[-/.])(?P<b>\d\d?)(?P=gap){_YEAR}",
        rf"{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}",
        rf"{_MONTH}[ /-]{_DAY},?[ /-]{_YEAR}",
        rf"{_LONG_YEAR}[ /-]{_MONTH}(?:[ /-]{_DAY})?",
        rf"{_MONTH}(?:[/-]| ?(?=')|,? (?=\d{{4}})){_YEAR}",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        rf"{_OUR_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>\d\d)?(?:\.0)?",
        rf"(?P<a>\d\d?)(?P<b>\d\d){_OUR_YEAR}(?:\.0)?",
        rf"{_LONG_YEAR}[ -]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[ /-]{_LONG_YEAR}",
        rf"{_LONG_YEAR}-?W(?P<week>\d\d)",
        rf"{_LONG_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)/\d{{4}}-\d\d-\d\d",  # a span, by its start
    )
]


class Day(NamedTuple):
    """The numbers of a date. If ``unordered``, the month and the day may be the other way round."""

    year: int
    month: int
    day: int
    unordered: bool
    short_year: bool
    has_day: bool

    @property
    def reads_two_ways(self) -> bool:
        """Whether swapping the day and the month gives another valid date."""
        low, high = sorted((self.month, self.day))
        return self.unordered and 0 < low < high <= 12

    @property
    def dayfirst(self) -> bool | None:
        """Whether the day must come first, or must come second. None if either would do."""
        if self.unordered and (self.month > 12) != (self.day > 12):
            return self.month > 12
        return None

    def since_1970(self, dayfirst: bool | None, century: int) -> int | None:
        """Count the days, or give None if there is no such date."""
        year = century + (self.year - century) % 100 if self.short_year else self.year
        swap = self.unordered and (self.dayfirst if dayfirst is None else dayfirst)
        month, day = (self.day, self.month) if swap else (self.month, self.day)
        try:
            return datetime.date(year, month, day).toordinal() - _EPOCH
        except ValueError:
            return None


@lru_cache(maxsize=2**16)
def parse_day(text: str) -> Day | None:
    """Take a date apart, or return None if it is none."""
    text = tidy(text).removeprefix("'")
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _SPELLINGS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if week := parts.get("week"):
        with suppress(ValueError):
            monday = datetime.date.fromisocalendar(int(parts["year"]), int(week), 1)
            return Day(*monday.timetuple()[:3], False, False, True)
        return None
    month = parts.get("month") or parts.get("a")
    if quarter := parts.get("quarter"):
        month = 3 * int(quarter) - 2
    if month is None:
        name = parts["name"].lower()
        month = next((n for n, full in enumerate(MONTHS, 1) if full.startswith(name)), None)
    day, year = parts.get("day") or parts.get("b"), parts["year"]
    if month is None:
        return None
    return Day(int(year), int(month), int(day or 1), "a" in parts, len(year) == 2, bool(day))
