"""Deciding what a column holds: numbers, dates, times, or the levels of a category."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from regscale.data.types import Indices, Mask
from regscale.encoding import numbers
from regscale.encoding.clock import read_clock
from regscale.encoding.columns import POSIX_CENTURY, Column
from regscale.encoding.dates import Stamps
from regscale.encoding.doubts import Doubt, Tally
from regscale.encoding.values import typed_kind
from regscale.readers.amounts import Amount, parse_amount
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


def recognise(cells: Cells, tally: Tally, *, is_quantity: bool = False) -> Column:
    """Choose the reading that nearly all cells agree with. The others are reported when read.

    With ``is_quantity``, digits are never taken for codes.
    """
    name = cells.name
    if kind := typed_kind(cells):
        return Column(name, kind)
    if not is_quantity and _holds_codes(cells, tally):
        return Column(name, "category")
    if column := _as_numbers(cells):
        return column
    distinct = cells.distinct.without_missing()
    texts, counts = distinct.texts, cells.count(distinct)
    trial = _trial(texts)
    if _are_dates(trial).mean() > 0.2 and _agree(_are_dates(texts), counts):
        return Column(name, "date")
    is_varied = len(texts) > max(FEW, min(_MANY_TIMES, counts.sum() / 4))
    if is_varied and _are_times(trial).mean() > 0.2 and _agree(_are_times(texts), counts):
        _check_durations(cells, tally)
        return Column(name, "time")
    return Column(name, "category")


def _agree(readable: Mask, counts: Indices, plain_values: int = 0, plain_rows: int = 0) -> bool:
    """Whether the unreadable texts are strays, and not levels such as "3+" beside 1 and 2."""
    values, words = plain_values + int(readable.sum()), int((~readable).sum())
    strays, rows = counts[~readable].sum(), plain_rows + counts.sum()
    if strays <= max(0.01 * rows, min(1, values - 1)):
        return True
    return values > FEW and (words <= 3 or strays <= (1 - _MOSTLY) * rows)


def _trial(texts: Sequence[str]) -> Sequence[str]:
    """Return enough of the texts to rule out a reading that hardly any of them fit."""
    return texts if len(texts) <= _TRIAL_TEXTS else sorted(texts)[:: len(texts) // _TRIAL_TEXTS]


def _as_numbers(cells: Cells) -> Column | None:
    mark = numbers.plain_mark(cells)
    others, distinct, rows = numbers.other_texts(cells, mark)
    if not distinct.texts:
        return Column(cells.name, "number")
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
    column = Column(cells.name, "number", unit=unit, multipliers=multipliers)
    readable = ~np.isnan([numbers.read_text(text, column) for text in texts])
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
