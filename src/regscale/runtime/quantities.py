"""Reading amounts as people type them: 50k rows, 10x, 4GB."""

import math
import re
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
        raise ValueError(f"{text!r} is not a whole number of rows from 1 to {_MOST_ROWS:.0e}")
    return round(rows)


def target_size(text: str) -> TargetSize:
    """Read a number of rows, or a multiple such as ``10x``."""
    multiple = _amount(text.replace("\N{MULTIPLICATION SIGN}", "x"), {"x": 1})
    if 0 < multiple <= _MOST_ROWS:
        return TargetSize(multiple, relative=True)
    try:
        return TargetSize(row_count(text), relative=False)
    except ValueError as error:
        raise ValueError(f"{error}, or a multiple such as 10x") from None


def memory(text: str) -> float:
    """Read ``500MB`` or ``8GB`` as bytes."""
    amount = _amount(text, _BYTE_UNITS)
    if not 1 <= amount < math.inf:
        raise ValueError(f"{text!r} is not an amount of memory such as 500MB or 8GB")
    return amount


def _amount(text: str, units: dict[str, int]) -> float:
    match = _AMOUNT.fullmatch(text.strip().lower())
    try:
        return float(match[1].replace(",", "")) * units[match[2]] if match else math.nan
    except (KeyError, ValueError):
        return math.nan
