"""Turning results into text. Whatever came from a user's file stays inert text."""

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_WIDTH = 88


@dataclass(frozen=True)
class Report:
    """What a command found: ``fields`` for --json, or else ``lines`` to read."""

    fields: Mapping[str, Any]
    lines: Sequence[str]


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def to_json(fields: Mapping[str, Any]) -> str:
    """Write strict JSON, in which a number that is not finite is null."""
    return json.dumps(_plain(fields), allow_nan=False)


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
            f"  {cell:{side}{width}}"
            for cell, side, width in zip(row, align, widths, strict=True)
            if width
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
