"""Columns of dates, as days since 1970.

Timestamps rarely repeat, but their days, hours and minutes do. So Arrow cuts each cell into those
three, and each distinct piece is parsed once.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regscale.data.types import Floats, Indices, Mask
from regscale.encoding.clock import HOUR, AfterHour, parse_after_hour
from regscale.encoding.columns import Column
from regscale.encoding.days import Day, parse_day
from regscale.encoding.doubts import AmbiguousCellError, Doubt, Tally
from regscale.encoding.numbers import plain_mark, plain_values
from regscale.readers.batch import as_text
from regscale.readers.cells import Cells, factorize
from regscale.readers.conversion import Array, from_numpy, from_texts, to_numpy

Piece = TypeVar("Piece")

_BEFORE_HOUR = re.compile(r"(?:T|,?\s+(?:at\s)?)$")
_RESPELLINGS = [  # of a cell that is not a day and then a time
    (r"^(.*?) (\d\d?:\d\d.*) (\d{4})$", r"\1 \3 \2"),  # the date command
    (r"^(\d\d?[-/]?[A-Za-z]{3}[-/]?\d{2,4}):(\d\d?:)", r"\1 \2"),  # SAS, and web servers
    (r"^(\d{8})[T _]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{8})[T _]?(\d\d)(\d\d)(?:\.0)?(Z?)$", r"\1 \2:\3\4"),
]
SERIAL_DAYS, _SERIAL_1970 = (10_000, 80_000), 25_569  # a spreadsheet's numbers for days
_PLAUSIBLE_DAYS = (-719_000, 375_000)  # from late in the year 1 to the year 2996


@dataclass(frozen=True, eq=False)
class Stamps:
    """Row ``i`` is ``microseconds[i]`` after the start of ``days[codes[i]]``, in UTC."""

    days: list[Day | None]  # the last is None, for the rows that hold no date
    codes: Indices
    microseconds: Indices
    unknown_zone: Mask

    @classmethod
    def of(cls, texts: Array) -> "Stamps":
        """Take a column of text apart."""
        texts = texts.fill_null(from_texts([""])[0])
        found = cls._parse(texts)
        failed = np.flatnonzero(~found.rows(lambda day: True) | found.unknown_zone)
        others = written = texts.take(from_numpy(failed))
        for pattern, plain in _RESPELLINGS if len(failed) else ():
            others = pc.replace_substring_regex(others, pattern, plain)
        if others.equals(written):
            return found
        more = cls._parse(others)
        found.codes[failed] = np.where(more.codes < 0, -1, len(found.days) + more.codes)
        found.microseconds[failed], found.unknown_zone[failed] = (
            more.microseconds,
            more.unknown_zone,
        )
        return replace(found, days=found.days + more.days)

    @classmethod
    def _parse(cls, texts: Array) -> "Stamps":
        halves = pc.split_pattern(texts, ":", max_splits=1)
        starts, pieces = to_numpy(halves.offsets), halves.values
        timed = np.flatnonzero(np.diff(starts) == 2)
        untimed = np.flatnonzero(np.diff(starts) != 2)
        codes, microseconds = np.empty(len(texts), np.intp), np.zeros(len(texts), np.int64)
        unknown_zone = np.zeros(len(texts), dtype=bool)
        days, codes[untimed] = _parse_distinct(texts.take(from_numpy(untimed)), parse_day)
        if len(timed):
            heads, tails = (pieces.take(from_numpy(starts[timed] + half)) for half in (0, 1))
            stems = pc.ascii_rtrim(heads, "0123456789")
            more, places = _parse_distinct(stems, _parse_day_before_hour)
            microseconds[timed], valid, unknown_zone[timed] = _times(heads, stems, tails)
            codes[timed] = np.where(valid, len(days) + places, -1)
            days += more
        return cls([*days, None], codes, microseconds, unknown_zone)

    def rows(self, holds: Callable[[Day], object]) -> Mask:
        """Mark the rows whose day meets a condition."""
        return np.array([day is not None and bool(holds(day)) for day in self.days])[self.codes]

    def since_1970(self, dayfirst: bool | None, century: int) -> Floats:
        """Count the days. With ``dayfirst=None``, each is read in whichever order is possible."""
        days = [day and day.since_1970(dayfirst, century) for day in self.days]
        whole = np.array([day or 0 for day in days], dtype=np.int64)[self.codes]
        values = (24 * HOUR * whole + self.microseconds) / (24 * HOUR)
        return np.where(np.array([day is None for day in days])[self.codes], np.nan, values)


def stamps_of(cells: Cells) -> Stamps:
    """Take a column apart."""
    return Stamps.of(as_text(cells.array))


def read_dates(column: Column, cells: Cells, tally: Tally) -> tuple[Floats, Mask]:
    """Return the days, NaN where there are none, and which cells are not dates."""
    unreadable = np.zeros(len(cells), dtype=bool)
    if is_typed_date(cells.array):
        values = _typed_days(cells.array)
    else:
        stamps = stamps_of(cells)
        if column.dayfirst is None and (rows := stamps.rows(lambda d: d.reads_two_ways)).any():
            where = cells.locate(int(rows.argmax()))
            raise AmbiguousCellError(f"{where} could have the day or the month first", "order")
        values = stamps.since_1970(column.dayfirst, column.century)
        if len(gaps := np.flatnonzero(np.isnan(values))):
            others = cells.take(gaps)
            serials = plain_values(others, plain_mark(others))
            is_serial = (SERIAL_DAYS[0] < serials) & (serials < SERIAL_DAYS[1])
            values[gaps[is_serial]] = serials[is_serial] - _SERIAL_1970
            unreadable[gaps] = (others.distinct.without_missing().codes >= 0) & ~is_serial
        remedy = "write its offset, such as +05:30, or fit with {drop}"
        doubt = Doubt("zone", "has a time zone that is not known", "read as UTC", remedy)
        tally.add(doubt, cells, stamps.unknown_zone & ~np.isnan(values))
    placeholder = (values < _PLAUSIBLE_DAYS[0]) | (values > _PLAUSIBLE_DAYS[1])
    remedy = "empty the cell, or fit with {drop}"
    doubt = Doubt("placeholder", "stands for no real date", "treated as missing", remedy)
    tally.add(doubt, cells, placeholder)
    return np.where(placeholder, np.nan, values), unreadable


def is_typed_date(array: Array) -> bool:
    """Whether a column's type is a date or a timestamp."""
    return bool(pa.types.is_timestamp(array.type) or pa.types.is_date(array.type))


def _typed_days(array: Array) -> Floats:
    """Convert typed dates. Those without a time zone count as UTC."""
    moments = array.to_numpy(zero_copy_only=False).astype("datetime64[us]")
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _parse_distinct(texts: Array, parse: Callable[[str], Piece]) -> tuple[list[Piece], Indices]:
    codes, distinct = factorize(texts)
    return list(map(parse, distinct.to_pylist())), codes


def _parse_day_before_hour(text: str) -> Day | None:
    gap = _BEFORE_HOUR.search(text, max(len(text) - 6, 0))
    return gap and parse_day(text[: gap.start()])


def _times(heads: Array, stems: Array, tails: Array) -> tuple[Indices, Mask, Mask]:
    """Return the microseconds since midnight, which times are valid, and which zones unknown."""
    digits = to_numpy(pc.binary_length(heads)) - to_numpy(pc.binary_length(stems))
    hours, codes = _parse_distinct(
        pc.utf8_slice_codeunits(heads, -2), lambda text: int(re.sub("[^0-9]", "", text) or 0)
    )
    hour = np.array(hours)[codes]
    endings, codes = _parse_distinct(tails, parse_after_hour)
    table = np.array([ending or AfterHour(0, -1, True) for ending in endings], dtype=np.int64)
    microseconds, half, known_zone = table[codes].T
    valid = (digits >= 1) & (digits <= 2) & (half >= 0) & (hour <= np.where(half == 1, 12, 24))
    hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour)
    return HOUR * hour + microseconds, valid, known_zone == 0
