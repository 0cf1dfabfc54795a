"""Turning results into text. Whatever came from a user's file stays inert text."""

import json
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_WIDTH = 88
_UNITS = {0: "", 6: " (in millions)", 9: " (in billions)", 12: " (in trillions)"}


@dataclass(frozen=True)
class Report:
    """What a command found: ``fields`` for --json, or else ``lines`` to read."""

    fields: Mapping[str, Any]
    lines: Sequence[str]
    warnings: Sequence[str] = field(default_factory=list)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def to_json(fields: Mapping[str, Any]) -> str:
    """Write strict JSON, in which a number that is not finite is null."""
    return json.dumps(_plain(fields), allow_nan=False)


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
    power = int(np.clip(math.log10(n_bytes) // 3, 1, 4))
    return f"{figure(n_bytes / 1000**power)} {' kMGT'[power]}B"


def paragraph(text: str, label: str = "", indent: int = 0) -> list[str]:
    """Wrap text, perhaps beside a label that is ``indent`` characters wide."""
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=label.ljust(indent),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lay out rows under a header. ``align`` has ``<`` or ``>`` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(
            f"  {cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
