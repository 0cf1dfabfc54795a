"""Finding the separator and the header from the first rows of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from regscale.readers.amounts import is_number
from regscale.readers.cells import is_missing
from regscale.readers.headings import count_captions, joined_names
from regscale.readers.options import ReadOptions
from regscale.readers.records import OpenQuoteError, Record, split_records
from regscale.runtime.spelling import option

# A comma comes last because it also turns up in the cells of files that use the others.
_SEPARATORS = ("\t", ";", "|", ",")
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)  # Excel's hint


class Header(NamedTuple):
    """The column names, and the rows that hold them and any units or questions."""

    names: list[str]
    rows: list[Record]
    notes: list[str]  # with {} for the word "line" or "row"


@dataclass(frozen=True)
class Layout:
    """Where the names are, and what separates the cells."""

    separator: str
    header: Header
    first_row_line: int
    n_cells: int  # in most records: trailing separators make it more than the header has


def find_layout(lines: Sequence[str], source: str, options: ReadOptions) -> Layout:
    """Choose the separator that gives the most regular table, and find that table's header."""
    separator, header_line = options.separator, options.header_line
    if declared := _DECLARED.fullmatch(lines[0]):
        separator, lines = separator or declared[1], ["\n", *lines[1:]]
    if header_line is not None:
        lines = ["\n" if number < header_line else line for number, line in enumerate(lines, 1)]
    tables = {mark: _rows(lines, mark) for mark in ([separator] if separator else _SEPARATORS)}
    mark = max(tables, key=lambda mark: _regularity(tables[mark]))
    if separator is None and _width(tables[mark]) == 1:
        mark = ","
    rows = tables[mark]
    if not rows:
        where = "" if header_line is None else f" from line {header_line} on"
        raise ValueError(f"{source} has no table{where}: it is empty, or a quote is not closed")
    header = find_header(rows, source, options)
    number = header.rows[-1].line
    as_written = next(split_records(lines[number - 1 :], mark, source)).cells
    first_row_line = number + 1 + "".join(as_written).count("\n")
    n_cells = max(_usual_length(rows), len(header.names))
    return Layout(mark, header, first_row_line, n_cells)


def find_header(rows: Sequence[Record], source: str, options: ReadOptions) -> Header:
    """Find the names among the first rows that are not empty, unless their line is given."""
    start = end = 0 if options.header_line else _header_place(rows)
    names, notes = rows[start].cells, []
    if not options.header_line:
        _require_names(rows, start, source)
        for top in range(max(start - 1, 0), min(start + 1, len(rows) - 2)):
            (line, upper), (next_line, lower) = rows[top : top + 2]
            is_pair = next_line == line + 1 and (top < start or not _has_numbers(lower))
            if is_pair and _has_numbers(rows[-1].cells) and (both := joined_names(upper, lower)):
                start, end, names = top, top + 1, both
                notes.append(f"the names are in {{0}}s {line} and {next_line}")
                break
    if not notes and rows[start].line > 1:
        notes.append(f"the header is in {{0}} {rows[start].line}")
    captions = count_captions([cells for _, cells in rows[end + 1 :]], options.every_row)
    for line, _ in rows[end + 1 :][:captions]:
        notes.append(f"{{0}} {line} was skipped as units or questions")
    # Nameless columns at the end are real only if they hold something.
    used = max(_used(cells) for _, cells in rows[start:] if len(cells) <= len(names))
    return Header(names[:used], list(rows[start : end + 1 + captions]), notes)


def _rows(lines: Sequence[str], separator: str) -> list[Record]:
    rows = []
    with suppress(OpenQuoteError):  # the last of the lines may end inside a quoted cell
        for number, cells in split_records(lines, separator, ""):
            if any(cells := list(map(str.strip, cells))):
                rows.append(Record(number, cells))
    return rows


def _usual_length(rows: Sequence[Record]) -> int:
    lengths = Counter(len(cells) for _, cells in rows)
    return max(lengths, key=lambda length: (lengths[length], length), default=1)


def _used(cells: Sequence[str]) -> int:
    return next(place for place in range(len(cells), 0, -1) if cells[place - 1])


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _has_numbers(cells: Sequence[str]) -> bool:
    return any(map(is_number, cells))


def _width(rows: Sequence[Record]) -> int:
    """Return the usual number of cells, less those at the end that are always empty."""
    usual = _usual_length(rows)
    return max((_used(cells) for _, cells in rows if len(cells) == usual), default=1)


def _fits(cells: Sequence[str], width: int) -> bool:
    return _used(cells) <= width <= len(cells)


def _regularity(rows: Sequence[Record]) -> tuple[bool, bool, int]:
    """Rank a table: it has columns, hardly any ragged rows, and leaves few lines above it."""
    width = _width(rows)
    if width == 1:
        return False, False, 0
    table = rows[_header_place(rows) :]
    ragged = sum(not _fits(cells, width) for _, cells in table)
    return True, ragged <= len(table) / 2, len(table) - 2 * ragged


def _header_place(rows: Sequence[Record]) -> int:
    """Return the first full row, unless a better row of words follows it before the data."""
    width = _width(rows)
    fitting = [place for place, (_, cells) in enumerate(rows) if _fits(cells, width)]
    best = next((place for place in fitting if 2 * _filled(rows[place][1]) >= width), fitting[0])
    for place in range(best + 1, len(rows) - 1):
        number, cells = rows[place]
        if not _fits(cells, width) or _has_numbers(cells):
            break
        if not _has_numbers(rows[place + 1][1]) or any(is_missing(c) for c in cells if c):
            continue
        after_gap = number > rows[place - 1][0] + 1 and place <= best + 5
        after_comment = place == best + 1 and rows[best][1][0].startswith("# ")
        if _filled(cells) + (after_gap or after_comment) > _filled(rows[best][1]):
            best = place
    return best


def _require_names(rows: Sequence[Record], start: int, source: str) -> None:
    """Refuse to take a row of data for the header."""
    number, header = rows[start]
    if start > 0 and _has_numbers(header):
        line, above = rows[start - 1]
        if _filled(above) > 1 and len(above) != len(header) and not _has_numbers(above):
            raise ValueError(
                f"{source}, line {line} has {len(above)} names but line {number} has "
                f"{len(header)} cells; add the missing names, quote the cells that hold the "
                f"separator, or give {option('header_line')}"
            )
    names = [cell for cell in header if cell]
    if all(map(is_number, names)) and names != [str(place) for place in range(len(names))]:
        raise ValueError(
            f"{source}, line {number} holds numbers where the column names should be; add a "
            f"header, or give {option('header_line', number)} if these are the names"
        )
