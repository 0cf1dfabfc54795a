"""Columns of numbers. Arrow reads the plain cells, and only the others are taken apart."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regscale.data.types import Floats, Mask
from regscale.encoding.columns import Column
from regscale.encoding.doubts import AmbiguousCellError, Doubt, Tally
from regscale.readers.amounts import (
    CURRENCIES,
    FLAG,
    LIMIT,
    Amount,
    has_lettered_flag,
    is_currency,
    parse_amount,
)
from regscale.readers.batch import MIXED, cast_plain, nulled
from regscale.readers.cells import Cells, Distinct, raw_text
from regscale.readers.conversion import Array, from_numpy, to_numpy

MULTIPLIERS = {"k": 3, "K": 3, "m": 6, "M": 6, "mn": 6, "b": 9, "B": 9, "bn": 9}  # powers of ten
_TRUTH = {"true": 1.0, "false": 0.0}
_PLAIN = r"^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$"
_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_REMARKS = {
    LIMIT: Doubt(LIMIT, "is beyond a limit", "read as that limit"),
    FLAG: Doubt(FLAG, "has a flag", "read as its number"),
}
_NAMES = {".": "point", ",": "comma"}


def plain_values(cells: Cells, mark: str) -> Floats:
    """Return the typed numbers, and those of bare digits with this decimal mark. Others are NaN."""
    if mark not in cells.plain:
        texts = cells.written
        if mark == ",":
            if b"." in raw_text(texts):
                texts = nulled(texts, pc.match_substring(texts, "."))
            texts = pc.replace_substring(texts, ",", ".")
        values = _cast(texts)
        if cells.array.type == MIXED:
            values = pc.coalesce(cells.array.field("number"), values)
        floats = to_numpy(values)
        infinite = np.isinf(floats)
        cells.plain[mark] = np.where(infinite, np.nan, floats) if infinite.any() else floats
    return cells.plain[mark]


def plain_mark(cells: Cells) -> str:
    """Return the decimal mark under which most cells are likely to be plain."""
    text = raw_text(cells.written[:1000])
    return "," if text.count(b",") > text.count(b".") else "."


def other_texts(cells: Cells, mark: str) -> tuple[Cells, Distinct, Mask]:
    """Return the cells that are not plain, their texts, and which rows they are."""
    rows = np.isnan(plain_values(cells, mark))
    if not rows.any():
        return cells, Distinct(np.empty(0, dtype=np.intp), []), rows
    others = cells.take(np.flatnonzero(rows))
    return others, others.distinct.without_missing(), rows


def read_numbers(column: Column, cells: Cells, tally: Tally) -> tuple[Floats, Mask]:
    """Return the values, NaN where there is none, and which cells are not numbers."""
    mark = column.decimal or "."
    values = plain_values(cells, mark)
    if column.decimal is None:
        _require_one_reading(cells, _plain_two_ways(cells) & ~np.isnan(values))
    _, texts, rows = other_texts(cells, mark)
    bare, unreadable = ~rows, np.zeros(len(cells), dtype=bool)
    if column.unit == "%" and (shown := shown_as_percent(cells)).any():
        values, bare = np.where(shown, 100 * values, values), bare & ~shown
    if texts.texts:
        codes = np.full(len(cells), -1)
        codes[rows] = texts.codes
        texts = Distinct(codes, texts.texts)
        read = np.array([read_text(text, column) for text in texts.texts] + [np.nan])
        values = np.where(rows, read[codes], values)
        unreadable = texts.rows(~np.isfinite(read[:-1]))
        amounts = [
            parse_amount(text) if math.isfinite(value) else None
            for text, value in zip(texts.texts, read, strict=False)
        ]
        _check_agreement(column, cells, texts, amounts, tally)
        remarks = [
            a and remark_of(text, column) for text, a in zip(texts.texts, amounts, strict=True)
        ]
        for remark, doubt in _REMARKS.items():
            tally.add(doubt, cells, texts.rows([each == remark for each in remarks]))
        bare |= texts.rows([amount is not None and not amount.after for amount in amounts])
    check_unit(column, cells, bare & (values != 0), tally)
    return values, unreadable


def shown_as_percent(cells: Cells) -> Mask:
    """Mark the typed numbers that a workbook shows in hundredths."""
    if cells.array.type != MIXED:
        return np.zeros(len(cells), dtype=bool)
    has_sign = to_numpy(pc.ends_with(cells.array.field("text"), "%"), False)
    return np.asarray(has_sign & to_numpy(cells.array.field("number").is_valid()))


def remark_of(text: str, column: Column) -> str:
    """Say whether a text is a limit or has a flag. Letters are a flag only among bare numbers."""
    if (amount := parse_amount(text)) is None:
        return ""
    is_lettered = not (column.unit or column.multipliers) and has_lettered_flag(text)
    return amount.remark or FLAG * is_lettered


def check_unit(column: Column, cells: Cells, bare: Mask, tally: Tally) -> None:
    """Doubt the numbers that lack their column's unit: 0.45 among percentages may be 45%."""
    if column.unit and not is_currency(column.unit):
        complaint = f"lacks the unit of its column, {column.unit!r}"
        remedy = "write the unit, or fit with {drop}"
        tally.add(Doubt("unit", complaint, "read as if it had it", remedy), cells, bare)


def read_text(text: str, column: Column) -> float:
    """Convert one text, or give NaN. The column's decimal mark decides only if either would fit.

    The text may carry the column's unit or, if it has none, a sign of currency.
    """
    amount = parse_amount(text)
    if amount is None:
        return _TRUTH.get(text, math.nan)
    power = MULTIPLIERS.get(amount.after, 0) if column.multipliers else 0
    power = -2 if column.shares and amount.after == "%" else power
    is_flag = amount.after and not amount.remark and remark_of(text, column)
    unit = amount.before if power or is_flag else amount.unit
    if unit not in ("", column.unit) and (column.unit or unit not in tuple(CURRENCIES)):
        return math.nan
    value = amount.values[amount.mark or column.decimal or "."]
    return float(f"{value * 10**power:.15g}") if power else value


def decimal_votes(cells: Cells) -> Counter[str]:
    """Count the distinct cells that make sense with only one of the two decimal marks."""
    mark = plain_mark(cells)
    _, texts, rows = other_texts(cells, mark)
    amounts = filter(None, map(parse_amount, texts.texts))
    votes = Counter(vote for amount in amounts if (vote := _vote(amount)))
    if mark.encode() in raw_text(cells.written):
        plain = cells.written.filter(from_numpy(~rows)) if rows.any() else cells.written
        # Unopposed, one vote is as good as all of them, and the first cells usually give it.
        if not votes and any(_plain_vote(text) == mark for text in plain[:20].to_pylist()):
            return Counter(mark)
        marked = plain.filter(pc.match_substring(plain, mark)).unique()
        two_ways = pc.sum(pc.match_substring_regex(marked, _TWO_WAYS)).as_py() or 0
        votes += Counter({mark: len(marked) - two_ways})
    return votes


def has_marks(cells: Cells) -> set[str]:
    """Return which of a point and a comma occur in the cells."""
    text = raw_text(cells.written)
    return {mark for mark in ".," if mark.encode() in text}


def _vote(amount: Amount) -> str | None:
    if amount.reads_two_ways and amount.before in ("$", "£") and "," in amount.digits:
        return "."
    return amount.mark


def _plain_vote(text: str | None) -> str | None:
    amount = parse_amount(text or "")
    return amount and amount.mark


def _cast(texts: Array) -> Array:
    """Convert the plain texts to floats, and the others to null."""
    if (floats := cast_plain(texts)) is not None:
        return floats
    plain = nulled(texts, pc.invert(pc.match_substring_regex(texts, _PLAIN)))
    return pc.ascii_ltrim(plain, "+").cast(pa.float64())


def _plain_two_ways(cells: Cells) -> Mask:
    if "." not in has_marks(cells):
        return np.zeros(len(cells), dtype=bool)
    return to_numpy(pc.match_substring_regex(cells.written, _TWO_WAYS), False)


def _require_one_reading(cells: Cells, two_ways: Mask) -> None:
    if two_ways.any():
        where = cells.locate(int(two_ways.argmax()))
        message = f"{where} could have three decimals or be in the thousands"
        raise AmbiguousCellError(message, "decimal")


def _check_agreement(
    column: Column, cells: Cells, texts: Distinct, amounts: Sequence[Amount | None], tally: Tally
) -> None:
    """Doubt the readable cells whose decimal mark or currency is not their column's."""
    usual = column.decimal
    if usual is None:
        _require_one_reading(cells, texts.rows([bool(a and a.reads_two_ways) for a in amounts]))
        usual = "," if set(decimal_votes(cells)) == {","} else "."
    other = "," if usual == "." else "."
    doubt = Doubt(
        "mark",
        f"fits only a decimal {_NAMES[other]}, and its column has a decimal {_NAMES[usual]}",
        f"read with the {_NAMES[other]}",
        "{decimal} decides the cells that either would fit",
    )
    tally.add(doubt, cells, texts.rows([bool(a and a.mark == other) for a in amounts]))
    signs = Counter(a.unit for a in amounts if a and is_currency(a.unit))
    if len(signs) > 1:
        ((sign, _),) = signs.most_common(1)
        complaint = f"is not in {sign}, as other cells are"
        doubt = Doubt(
            "currency", complaint, "its sign is ignored", "convert it, or fit with {drop}"
        )
        foreign = [bool(a and a.unit in signs and a.unit != sign) for a in amounts]
        tally.add(doubt, cells, texts.rows(foreign))
