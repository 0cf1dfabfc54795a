"""Deciding what a column holds: numbers, dates, times, or the levels of a category."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from regscale.data.types import Indices, Mask
from regscale.encoding import numbers, vocabulary
from regscale.encoding.clock import read_clock
from regscale.encoding.columns import POSIX_CENTURY, Column
from regscale.encoding.dates import SERIAL_DAYS, Stamps
from regscale.encoding.doubts import Doubt, Tally
from regscale.encoding.values import typed_kind
from regscale.readers.amounts import Amount, has_lettered_flag, parse_amount
from regscale.readers.batch import as_text, is_numeric
from regscale.readers.cells import Cells
from regscale.readers.conversion import from_texts, to_numpy

FEW = 10  # no more distinct values than this may be the codes of a category
CODE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|(?:zip|post|postal)[ _]?code|zip5?|fips|plz))$|[a-z](?:Id|ID|Zip)$"
)
_CLOCK_NAME = re.compile(r"(?i)date|time|year|yr|month|week|day|hour|minute|period|^(?:mm|dd|hh)$")
_LETTERED_CODE = re.compile(r"0[0-9]+[A-Za-z]")
_MOSTLY = 0.8
_TRIAL_TEXTS = 2000
_MANY_TIMES = 100
_GLANCE = 50  # cells
_DIGITS = re.compile(r"[0-9]{6,14}(?:\.0|T[0-9]+Z?)?")
_LEAST_SERIAL = 27_000


class Intent(NamedTuple):
    """What the user's options say of a column."""

    is_quantity: bool = False  # its digits are no codes
    is_number: bool = False  # nor are they dates


def recognise(cells: Cells, tally: Tally, intent: Intent = Intent()) -> Column:  # noqa: B008
    """Choose the first reading that nearly all cells agree with. Others are reported when read."""
    readings = (read(cells, tally, intent) for read in _READINGS)
    return next(filter(None, readings), Column(cells.name, "category"))


def _as_digit_dates(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    """Know 20240131, and under a date's name a spreadsheet's 45321, for what they are."""
    name, kind = cells.name, typed_kind(cells)
    if intent.is_number or kind not in (None, "number") or CODE_NAME.search(name):
        return None
    glance = cells.array[:_GLANCE]
    texts = (glance if is_numeric(glance) else as_text(glance)).to_pylist()
    first = list(filter(_DIGITS.fullmatch, map(str, texts)))
    is_named = vocabulary.names_date(name)
    if not (first or is_named):
        return None
    if first and 2 * _are_dates(first).sum() > len(first):
        distinct = cells.distinct.without_missing()
        is_date, is_varied = _are_dates(distinct.texts), len(distinct.texts) > FEW
        if is_named or vocabulary.names_calendar(name):
            return Column(name, "date") if _agree(is_date, cells.count(distinct)) else None
        return Column(name, "date") if is_varied and (~is_date).sum() <= 1 else None
    if not is_named:
        return None
    values = numbers.plain_values(cells, numbers.plain_mark(cells))
    rows = np.flatnonzero(~np.isnan(values))
    is_serial = (SERIAL_DAYS[0] < values[rows]) & (values[rows] < SERIAL_DAYS[1])
    # Other programs count days from 1960 or 1970, and have not yet come this far.
    if not (len(rows) and is_serial.mean() > _MOSTLY and np.median(values[rows]) > _LEAST_SERIAL):
        return None
    doubt = Doubt(
        "serial",
        "is a spreadsheet's number for a day",
        "read as a date",
        "{keep} reads it as a number",
    )
    tally.note(doubt, cells, int(rows[is_serial.argmax()]))
    return Column(name, "date")


def _as_typed(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    return Column(cells.name, kind) if (kind := typed_kind(cells)) else None


def _as_codes(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    is_code = not intent.is_quantity and _holds_codes(cells, tally)
    return Column(cells.name, "category") if is_code else None


def _as_dates(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    return Column(cells.name, "date") if _all_are(_are_dates, cells) else None


def _as_times(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    texts = cells.distinct.without_missing()
    fewest = max(FEW, min(_MANY_TIMES, cells.count(texts).sum() / 4))
    is_duration = intent.is_quantity or any("day" in t and ":" in t for t in texts.texts[:_GLANCE])
    if not ((is_duration or len(texts.texts) > fewest) and _all_are(_are_times, cells)):
        return None
    _check_durations(cells, tally)
    return Column(cells.name, "time")


def _all_are(test: Callable[[Sequence[str]], Mask], cells: Cells) -> bool:
    texts = cells.distinct.without_missing()
    share = float(test(_trial(texts.texts)).mean())
    return share > 0.2 and _agree(test(texts.texts), cells.count(texts))


def _agree(readable: Mask, counts: Indices, plain_values: int = 0, plain_rows: int = 0) -> bool:
    """Whether the unreadable texts are strays, and not levels such as "3+" beside 1 and 2."""
    values, words = plain_values + int(readable.sum()), int((~readable).sum())
    strays, rows = int(counts[~readable].sum()), plain_rows + int(counts.sum())
    if strays <= max(0.01 * rows, min(1, values - 1)):
        return True
    return values > FEW and (words <= 3 or strays <= (1 - _MOSTLY) * rows)


def _trial(texts: Sequence[str]) -> Sequence[str]:
    """Return enough of the texts to rule out a reading that hardly any of them fit."""
    return texts if len(texts) <= _TRIAL_TEXTS else sorted(texts)[:: len(texts) // _TRIAL_TEXTS]


def _as_numbers(cells: Cells, tally: Tally, intent: Intent) -> Column | None:
    shares = bool(numbers.shown_as_percent(cells).any())
    mark = numbers.plain_mark(cells)
    others, distinct, rows = numbers.other_texts(cells, mark)
    if not distinct.texts:
        return Column(cells.name, "number", shares=shares)
    texts, counts = distinct.texts, others.count(distinct)
    plain = np.unique(numbers.plain_values(cells, mark)[~rows])
    is_hopeless = len(texts) > _TRIAL_TEXTS and not any(map(parse_amount, _trial(texts)))
    if is_hopeless and len(plain) <= FEW:
        return None
    amounts = [amount for text in texts if (amount := parse_amount(text))]
    multipliers = _has_multipliers(amounts)
    units = Counter(amount.before if multipliers else amount.unit for amount in amounts)
    units[""] += len(plain)
    unit = min(units, key=lambda unit: (-units[unit], unit))
    if shares or (len(plain) > FEW and has_lettered_flag(f"0 {unit}") and len(units) > 2):
        unit = ""
    column = Column(cells.name, "number", unit=unit, multipliers=multipliers, shares=shares)
    readable = ~np.isnan([numbers.read_text(text, column) for text in texts])
    # Among a few values, ">3" is a level of its own.
    if len(plain) + len(texts) <= FEW and not intent.is_quantity:
        readable &= [not numbers.remark_of(text, column) for text in texts]
    return column if _agree(readable, counts, len(plain), cells.n_rows - others.n_rows) else None


def _has_multipliers(amounts: Sequence[Amount]) -> bool:
    """Whether the suffixes are those of 950, 1.2k and $3M. Alone, M and K may be units."""
    suffixes = {amount.after for amount in amounts} - {""}
    if not suffixes or not suffixes <= numbers.MULTIPLIERS.keys():
        return False
    is_money = any(amount.before and amount.after for amount in amounts)
    return is_money or "k" in suffixes or ("K" in suffixes and len(suffixes) > 1)


def _holds_codes(cells: Cells, tally: Tally) -> bool:
    """Whether whole numbers are padded with zeros, as in 02110 and 0606D, and are no quantities."""
    texts = cells.written
    if numbers.has_marks(cells) or not pc.any(pc.starts_with(texts, "0")).as_py():
        return False
    padded = to_numpy(pc.match_substring_regex(texts, r"^0[0-9]+[A-Za-z]?$"), False)
    if not padded.any() or _CLOCK_NAME.search(cells.name):
        return False
    distinct = cells.distinct.without_missing().texts
    if CODE_NAME.search(cells.name) or any(map(_LETTERED_CODE.fullmatch, distinct)):
        return True
    if np.mean([text.isdigit() for text in distinct]) < _MOSTLY:
        return False
    repeats = len(distinct) <= max(FEW, cells.n_rows / 2)
    doubt = Doubt("zeros", "has a leading zero", "read as a code", "{keep} reads it as a number")
    if not repeats:
        doubt = Doubt("zeros", doubt.complaint, "read as a number", "{categorical} reads codes")
    tally.note(doubt, cells, int(padded.argmax()))
    return repeats


def _are_dates(texts: Sequence[str]) -> Mask:
    stamps = Stamps.of(from_texts(texts))
    days = [day for day in stamps.days if day]
    if all(day.short_year and not day.has_day for day in days):
        numbered = {day.year for day in days}
        if len(numbered) >= 28 and numbered <= set(range(1, 32)):  # Jan-01, Jan-02 are no years
            return np.zeros(len(texts), dtype=bool)
    return ~np.isnan(stamps.since_1970(None, POSIX_CENTURY))


def _are_times(texts: Sequence[str]) -> Mask:
    return np.asarray(~np.isnan([read_clock(text) for text in texts]))


def _check_durations(cells: Cells, tally: Tally) -> None:
    """Doubt 59:30 beside 1:02:10, where the short form counts minutes."""
    texts = cells.distinct
    if any(text.count(":") == 2 for text in texts.texts):
        rows = texts.rows([text.count(":") == 1 and read_clock(text) > 24 for text in texts.texts])
        if rows.any():
            remedy = "write every cell as h:mm:ss, or fit with {drop}"
            doubt = Doubt("duration", "may be minutes and seconds", "read as hours", remedy)
            tally.note(doubt, cells, int(rows.argmax()))


_READINGS = _as_digit_dates, _as_typed, _as_codes, _as_numbers, _as_dates, _as_times
