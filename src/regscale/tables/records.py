"""Cutting delimited text into records that know their line, without parsing their cells."""

import csv
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from regscale.data.types import Indices

Rows: TypeAlias = range | Indices  # positions among the rows of data, rising
Record = tuple[int, str]  # the number of its first line, and its text


def between(rows: Rows, start: int, stop: int) -> Rows:
    """Return the positions from ``start`` up to ``stop``."""
    return rows[bisect_left(rows, start) : bisect_left(rows, stop)]


def split_records(lines: Iterable[str], separator: str, source: str) -> Iterator[Record]:
    """Yield each record. It spans several lines if a quoted cell holds a line break."""
    lines = iter(lines)
    number = 1
    for line in lines:
        if '"' in line and line.count('"') % 2:
            parts = _finish_record(line, lines, separator, f"{source}, line {number}")
            yield number, "".join(parts)
            number += len(parts)
        else:
            yield number, line
            number += 1


def split_cells(text: str, separator: str) -> list[str]:
    """Return the cells of one record."""
    if '"' not in text and separator != " ":
        return [cell.strip() for cell in text.split(separator)]
    try:
        cells = next(csv.reader([text.strip("\n ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell beyond the csv module's limit
        cells = "".join(text.split('"')[::2]).split(separator)
    return [cell.strip() for cell in cells] or [""]


def _finish_record(first: str, lines: Iterator[str], separator: str, place: str) -> list[str]:
    """Let the csv module take as many lines as the record needs."""
    parts = [first]

    def further_lines() -> Iterator[str]:
        for line in lines:
            parts.append(line)
            yield line
        raise csv.Error

    try:
        next(
            csv.reader(chain([first], further_lines()), delimiter=separator, skipinitialspace=True)
        )
        if len(parts) > 1:
            # Two stray quotes would otherwise swallow the rows between them.
            next(csv.reader(parts, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(f"{place}: a quoted cell starts here and is not closed") from None
    return parts
