"""Dates in their common spellings, as days since 1970."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from regscale.data.types import Floats
from regscale.tables.cells import Series

_TIME = r"(?P<time>(?:T|,? )\d\d?:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}(?:([-/.])\d\d?\1\d\d?{_TIME}|-(?:0[1-9]|1[0-2]))")
_YEAR_LAST = re.compile(
    rf"(?!\d\.\d\d?\.\d\d$)(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>\d{{4}}|\d\d){_TIME}"
)  # the first clause leaves out version numbers
_NAMED_MONTH = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[ /-]?{_MONTH},?[ /-]?(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[ -](?:{_DAY},?[ -])?\d{{4}}|\d{{4}}[ -]{_MONTH}[ -]\d\d?){_TIME}",
    re.IGNORECASE,
)
_CENTURY_PIVOT = 69  # as in strptime: 68 is 2068 and 69 is 1969


class AmbiguousDateError(ValueError):
    """A cell such as ``01/02/2024`` could be read in two ways."""

    flag = "--date-order dmy or --date-order mdy"


def read_dates(texts: Sequence[str], dayfirst: bool | None) -> Floats:
    """Convert texts, giving NaN for any that is no date.

    With ``dayfirst=None``, each text is read in whichever order is possible.
    """
    spelled = pd.Series([_respell(text, dayfirst) for text in texts], dtype=object)
    days = days_since_1970(pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True))
    left = np.isnan(days) & spelled.notna().to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on names of time zones
        days[left] = days_since_1970(
            pd.to_datetime(spelled[left], format="mixed", errors="coerce", utc=True)
        )
    return days


def days_since_1970(dates: Series) -> Floats:
    """Convert a column of timestamps. Those without a time zone count as UTC."""
    if dates.dt.tz is not None:
        dates = dates.dt.tz_convert(None)
    elapsed = dates.to_numpy().astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(elapsed / np.timedelta64(1, "D"), dtype=np.float64)


def reads_two_ways(text: str) -> bool:
    """Whether swapping the day and the month gives another valid date."""
    match = _YEAR_LAST.fullmatch(text)
    return match is not None and 0 < min(_pair(match)) < max(_pair(match)) <= 12


def dayfirst_votes(texts: Sequence[str]) -> Counter[bool]:
    """Count the texts that make sense only with the day first (True), or only with it second."""
    pairs = [_pair(match) for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    return Counter(a > 12 for a, b in pairs if (a > 12) != (b > 12))


def _pair(match: re.Match[str]) -> tuple[int, int]:
    return int(match["a"]), int(match["b"])


def _respell(text: str, dayfirst: bool | None) -> str | None:
    """Return a spelling that pandas cannot misread, or None for what is no date."""
    match = _YEAR_LAST.fullmatch(text)
    if match is None:
        return text if _YEAR_FIRST.fullmatch(text) or _NAMED_MONTH.fullmatch(text) else None
    a, b = _pair(match)
    day, month = (a, b) if dayfirst or (dayfirst is None and a > 12) else (b, a)
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 1900 if year >= _CENTURY_PIVOT else 2000
    time = (match["time"] or "").lstrip(",")
    return f"{year:04}-{month:02}-{day:02}{time}" if month <= 12 else None
