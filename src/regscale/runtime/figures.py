"""Numbers, as people read them."""

import math
from collections.abc import Callable

_UNITS = {0: "", 6: " (in millions)", 9: " (in billions)", 12: " (in trillions)"}


def figure(value: float, digits: int = 3) -> str:
    """Round a number for reading."""
    if 10 ** min(digits, 3) <= abs(value) < 1e12:
        return f"{float(f'{value:.{digits}g}'):,.0f}"
    return f"{value:.{digits}g}"


def common_format(least: float) -> tuple[str, Callable[[float], str]]:
    """Return a unit and a format that show ``least``, and numbers above it, to four digits."""
    if not 1e-3 <= least < 1e15:
        return "", lambda value: f"{value:.3e}"
    digits = math.floor(math.log10(least)) + 1
    power = 3 * ((digits - 1) // 3) if digits > 6 else 0
    decimals = max(4 - digits + power, 0)
    return _UNITS[power], lambda value: f"{value / 10**power:,.{decimals}f}"


def percent(share: float) -> str:
    """Show a share to a tenth of a percent."""
    return f"{round(100 * share, 1) + 0.0:,.1f}%"


def count(number: int, noun: str) -> str:
    """Write ``1 row`` or ``2,000 rows``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(n_bytes: float) -> str:
    """Show an amount of memory."""
    power = min(max(int(math.log10(n_bytes) // 3), 1), 4)
    return f"{figure(n_bytes / 1000**power)} {' kMGT'[power]}B"
