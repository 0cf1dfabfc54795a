"""Times of day with their zones, and durations."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

HOUR = 3_600_000_000  # microseconds
_AFTER_HOUR = re.compile(
    r"(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?(?![a-z])|(?:h|hrs|uhr)(?![a-z]))? ?(?P<zone>[a-z]{1,5})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?"
    r"(?: ?[(\[][^()\[\]]*[)\]]| [a-z]{3,5})?",
    re.IGNORECASE,
)
# Hours ahead of UTC. The North American names are those of RFC 5322.
_ZONES = {
    **dict.fromkeys(["", "Z", "UT", "UTC", "GMT", "WET"], 0),
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9},
    **{"AKDT": -8, "AKST": -9, "HST": -10, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


_DAYS_FIRST = re.compile(r"(-?\d{1,6})(?: ?d(?:ays?)?,? \+?|\.|[-:](?=\d+:\d+:))(\d+:.*)")
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)"
_SPELLED_OUT = re.compile(  # 1d 3h 10m, 2 hours 5 min, and ISO's P1DT3H10M
    rf"P?(?:{_AMOUNT} ?d(?:ays?)?,? ?)?(?(1)T?|(?:(?<=P)T|(?<!P)))"
    rf"(?:{_AMOUNT} ?h(?:rs?|ours?)?,? ?)?(?:{_AMOUNT} ?m(?:ins?|inutes?)?,? ?)?"
    rf"(?:{_AMOUNT} ?s(?:ecs?|econds?)?)?",
    re.IGNORECASE,
)


class AfterHour(NamedTuple):
    """What follows the first colon of a time."""

    microseconds: int  # past the hour, less the zone's lead on UTC
    half: int  # 0 on the 24-hour clock, 1 for AM and 2 for PM
    known_zone: bool


@lru_cache(maxsize=2**15)
def parse_after_hour(text: str) -> AfterHour | None:
    """Read ``30:15 PM EST`` or ``30+01:00``, or return None if it does not end a time."""
    match = _AFTER_HOUR.fullmatch(" ".join(text.split()))
    if match is None:
        return None
    minute, second, fraction, half, zone, sign, hours, minutes = match.groups("")
    lead = 60 * _ZONES.get(zone.upper(), 0)
    if sign:  # GMT+0100 is ahead of UTC, as browsers write it
        lead = int(sign + "1") * (60 * int(hours) + int(minutes or 0))
    seconds = 60 * (int(minute) - lead) + int(second or 0)
    microseconds = 10**6 * seconds + int(fraction[:6].ljust(6, "0"))
    known = bool(sign) or zone.upper() in _ZONES
    return AfterHour(microseconds, " ap".index(half.lower() or " "), known)


def read_clock(text: str) -> float:
    """Convert a time of day or a duration to hours, or give NaN."""
    if (match := _SPELLED_OUT.fullmatch(text)) and match.lastindex:
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return 24 * days + hours + minutes / 60 + seconds / 3600
    if match := _DAYS_FIRST.fullmatch(text):
        return 24 * int(match[1]) + _read_hours(match[2])
    return -_read_hours(text[1:]) if text.startswith("-") else _read_hours(text)


def _read_hours(text: str) -> float:
    hour, _, rest = text.partition(":")
    after = parse_after_hour(rest)
    if after is None or not after.known_zone or not re.fullmatch(r"[0-9]{1,5}", hour):
        return math.nan
    hours = int(hour) % 12 + 12 * (after.half - 1) if after.half else int(hour)
    return hours + after.microseconds / HOUR
