"""Numbers as people write them: decimal commas, grouped thousands, signs of currency, units."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from regscale.data.types import Floats

_CURRENCIES = frozenset("$€£¥₹₩₽₺₪฿")
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>[A-Z]{{0,2}}[{''.join(_CURRENCIES)}]|(?:USD|EUR|GBP|CHF) )? ?"
    r"(?P<inner>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    r" ?(?P<after>[^\d\s.,()+:/_-][^\s,]{0,9})?"
)
# Whole digits, in threes or in the Indian twos, then perhaps a fraction.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{group}' ])(?:\d{{3}}(?P=gap)|\d\d,)*\d{{3}})"
        rf"(?:[{mark}]\d*)?"
    )
    for mark, group in (".,", ",.")
}
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NO_GAPS = str.maketrans("", "", ".,' ")
_PLAIN_COLUMN = re.compile(r"[-+.\deE\n]*")
_TRUTH = {"true": 1.0, "false": 0.0}
_EVIDENCE = 2000  # cells that vote on a column's decimal mark and unit


class AmbiguousNumberError(ValueError):
    """A cell such as ``1,234`` could be read in two ways."""

    flag = "--decimal . or --decimal ,"


def read_numbers(texts: Sequence[str], decimal: str, unit: str) -> Floats:
    """Convert texts, giving NaN for any that is no number.

    ``decimal`` decides only the texts that either mark would fit. A text may carry ``unit``;
    if that is empty, it may carry a sign of currency.
    """
    if decimal == "." and _PLAIN_COLUMN.fullmatch("\n".join(texts)):
        try:
            return np.array(texts, dtype=np.float64)
        except ValueError:
            pass
    return np.array([_read(text, decimal, unit) for text in texts], dtype=np.float64)


def is_number(text: str) -> bool:
    """Whether a text is a number with at most a sign of currency."""
    return not math.isnan(_read(text, ".", ""))


def reads_two_ways(text: str) -> bool:
    """Whether the only mark in a number could be a decimal mark or could group thousands."""
    parts = _split(text)
    return parts is not None and not parts[2] and bool(_TWO_WAYS.fullmatch(parts[1]))


def decimal_votes(texts: Sequence[str]) -> Counter[str]:
    """Count the texts that make sense with only one of the two decimal marks."""
    votes: Counter[str] = Counter()
    for text in _spread([text for text in texts if "." in text or "," in text]):
        if parts := _split(text):
            marks = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(parts[1])]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and parts[3] in ("$", "£") and "," in parts[1]:
                votes["."] += 1
    return votes


def common_unit(texts: Sequence[str]) -> str:
    """Return the unit that most of the numbers carry, which may be none."""
    units = Counter(parts[3] for text in _spread(texts) if (parts := _split(text)))
    return min(units, key=lambda unit: (-units[unit], unit), default="")


def _spread(texts: Sequence[str]) -> Sequence[str]:
    return texts if len(texts) <= _EVIDENCE else sorted(texts)[:: len(texts) // _EVIDENCE]


def _split(text: str) -> tuple[bool, str, str, str] | None:
    """Return whether the number is negative, its digits, its power of ten and its unit."""
    if not text.isascii():
        text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        # Full-width forms only: NFKC would also turn a superscript into a digit.
        text = "".join(unicodedata.normalize("NFKC", c) if c > "\uff00" else c for c in text)
    in_brackets = text.startswith("(") and text.endswith(")")  # an accountant's minus
    match = _AMOUNT.fullmatch(text[1:-1] if in_brackets else text)
    if match is None:
        return None
    sign, before, inner, digits, power, after = match.groups("")
    minuses = in_brackets + (sign == "-") + (inner == "-")
    return None if minuses > 1 else (bool(minuses), digits, power, before.strip() + after)


def _read(text: str, decimal: str, unit: str) -> float:
    parts = _split(text)
    if parts is None:
        return _TRUTH.get(text, math.nan)
    negative, digits, power, found = parts
    if found not in ("", unit) and (unit or found not in _CURRENCIES):
        return math.nan
    for mark in ".," if decimal == "." else ",.":
        whole, _, fraction = digits.partition(mark)
        plain = whole.translate(_NO_GAPS)
        if _DIGITS[mark].fullmatch(digits) and not (power and plain != whole):
            value = float(f"{plain}.{fraction}{power}")
            return -value if negative else value
    return math.nan
