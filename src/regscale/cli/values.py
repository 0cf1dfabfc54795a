"""Reading the values of flags."""

import codecs
import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass

_AMOUNT = re.compile(r"(\d{1,3}(?:,\d{3})+|[\d_.]+(?:e\+?\d+)?) ?([a-z]*)")
_ROW_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_BYTE_UNITS = {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_MOST_ROWS = 10**15


@dataclass(frozen=True)
class TargetSize:
    """A number of rows, or a multiple of those in the table."""

    amount: float
    relative: bool

    def rows(self, today: int) -> int:
        """Return the number of rows."""
        return min(round(self.amount * today if self.relative else self.amount), _MOST_ROWS)


def row_count(text: str) -> int:
    """Read ``5000``, ``1e6``, ``1,000,000`` or ``50k``."""
    rows = _amount(text, _ROW_UNITS)
    if not (1 <= rows <= _MOST_ROWS and math.isclose(rows, round(rows), rel_tol=1e-14)):
        raise ArgumentTypeError(
            f"{text!r} is not a whole number of rows from 1 to {_MOST_ROWS:.0e}"
        )
    return round(rows)


def target_size(text: str) -> TargetSize:
    """Read a number of rows, or a multiple such as ``10x``."""
    multiple = _amount(text.replace("\N{MULTIPLICATION SIGN}", "x"), {"x": 1})
    if 0 < multiple <= _MOST_ROWS:
        return TargetSize(multiple, relative=True)
    try:
        return TargetSize(row_count(text), relative=False)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"{error}, or a multiple such as 10x") from None


def memory(text: str) -> float:
    """Read ``500MB`` or ``8GB`` as bytes."""
    amount = _amount(text, _BYTE_UNITS)
    if not 1 <= amount < math.inf:
        raise ArgumentTypeError(f"{text!r} is not an amount of memory such as 500MB or 8GB")
    return amount


def share(text: str) -> float:
    """Read ``10%`` or ``0.1``."""
    try:
        amount = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        amount = math.nan
    if not 0 < amount < 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 100%; write it as 10% or 0.1")
    return amount


def separator(text: str) -> str:
    """Read one character, or a name for one that is awkward to type."""
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is not one punctuation mark, 'tab' or 'space'")
    return mark


def encoding(text: str) -> str:
    """Check the name of a text encoding."""
    try:
        "".encode(codecs.lookup(text).name)
    except LookupError:
        raise ArgumentTypeError(f"{text!r} is not a known encoding") from None
    return text


def checked(
    convert: Callable[[str], float], holds: Callable[[float], bool], wanted: str
) -> Callable[[str], float]:
    """Make a reader of finite numbers that meet a condition."""

    def read(text: str) -> float:
        try:
            if math.isfinite(value := convert(text)) and holds(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise ArgumentTypeError(f"{text!r} is not {wanted}")

    return read


def _amount(text: str, units: dict[str, int]) -> float:
    match = _AMOUNT.fullmatch(text.strip().lower())
    try:
        return float(match[1].replace(",", "")) * units[match[2]] if match else math.nan
    except (KeyError, ValueError):
        return math.nan
