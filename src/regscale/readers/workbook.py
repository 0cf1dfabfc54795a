"""Reading one sheet of a workbook. Its numbers and dates keep their types."""

import datetime
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regscale.readers.batch import Batch, mixed
from regscale.readers.conversion import Array
from regscale.readers.footers import FOOTER_ROWS, find_footers
from regscale.readers.headings import HEAD_ROWS, repeats_of
from regscale.readers.held import HeldTable
from regscale.readers.layout import find_header
from regscale.readers.names import has_name, listing, unique_names
from regscale.readers.options import ReadOptions
from regscale.readers.records import Record
from regscale.readers.sheet_xml import Marks, Place, address, inspect
from regscale.runtime.spelling import option

# What zipfile raises for damage, a lock or an unknown method, and what the parsers do.
_FAULTS = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
    ParseError,
    LookupError,
    CalamineError,
)
_COMPUTE = "open the workbook in Excel or LibreOffice and save it, which stores the values"
_FEW_ROWS = 20

SheetRow = tuple[int, list[Any]]  # its number, and its values


class _Percentage(float):
    """A number that its cell shows in hundredths."""


class _Sheet(NamedTuple):
    """The rows from the first that holds anything, and the errors that were blanked in them."""

    rows: list[SheetRow]
    errors: list[tuple[Place, str]]
    left: int  # the first column


def open_workbook(path: Path, label: str, options: ReadOptions) -> HeldTable:
    """Read the sheet that was asked for, or else the first that has the wanted column."""
    with _open(path, label) as (book, marked):
        heads = {
            name: head
            for name in _candidates(book, label, options.sheet)
            if (head := _read_sheet(book, name, Marks(), options, HEAD_ROWS).rows)
        }
        if not heads:
            raise ValueError(f"{label} has no table: its sheet is empty")
        fitting = [name for name in heads if _has_column(heads[name], options)] or heads
        # A few lines that name the column are more likely notes on it.
        name, *others = sorted(fitting, key=lambda name: len(heads[name]) < _FEW_ROWS)
        marks = marked.get(name, Marks())
        sheet, several = _read_sheet(book, name, marks, options), len(book.sheet_names) > 1
    place = f"{label}, sheet {name!r}" if several else label
    table = _read_table(sheet.rows, label, place, options)
    for column, own in enumerate(table.names, sheet.left):
        cells = (
            [each for each in marks.uncomputed if each[1] == column]
            if has_name(options.wanted or "", [own])
            else []
        )
        if 2 * len(cells) > len(table.rows):
            raise ValueError(f"{place}, column {own!r} holds formulas with no values; {_COMPUTE}")
    doubt = (
        f"{label}: only sheet {name!r} was read, and not {listing(list(map(repr, others)))}; "
        f"choose one with {option('sheet')}"
    )
    found = [
        [(each, f"{text[:40]!r} is an error", "treated as missing") for each, text in sheet.errors],
        [
            (each, "its formula has no value", f"treated as missing; {_COMPUTE}")
            for each in marks.uncomputed
        ],
        [(each, "it is far from the table", "left out") for each in marks.strays],
    ]
    warnings = [doubt] * bool(others) + [
        f"{place}, cell {address(cells[0][0])}: {cells[0][1]}"
        + f" (one of {len(cells):,} such cells)" * (len(cells) > 1)
        + f"; {cells[0][2]}"
        for cells in found
        if cells
    ]
    notes = (f"sheet {name!r}",) * several + table.notes
    return replace(table, notes=notes, warnings=tuple(warnings))


@contextmanager
def _open(path: Path, label: str) -> Iterator[tuple[Any, dict[str, Marks]]]:
    with path.open("rb") as file:
        try:
            is_zipped = file.peek(2).startswith(b"PK")
            content, marks = inspect(file, label) if is_zipped else (file, {})
            yield CalamineWorkbook.from_filelike(content), marks
        except _FAULTS as error:
            raise ValueError(
                f"{label} is an archive, or a workbook that is damaged or locked ({error}); "
                "save the table as CSV or .xlsx"
            ) from None


def _candidates(book: Any, label: str, asked: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    found = [name for name in names if name == asked] or [n for n in names if has_name(asked, [n])]
    if not found and asked.isdecimal() and 1 <= int(asked) <= len(names):
        found = [names[int(asked) - 1]]
    if not found:
        raise ValueError(f"{label} has no sheet {asked!r}; its sheets are {listing(names, 12)}")
    return found[:1]


def _has_column(rows: Sequence[SheetRow], options: ReadOptions) -> bool:
    head = [_record(row) for row in rows if _is_filled(row)]
    try:
        header = find_header(head, "", options)
    except ValueError:
        return False
    return options.wanted is None or has_name(options.wanted, header.names)


def _read_sheet(
    book: Any, name: str, marks: Marks, options: ReadOptions, limit: int | None = None
) -> _Sheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return _Sheet([], [], 0)
    top, left = sheet.start
    count = limit and limit + (options.header_line or 0)
    values, errors = sheet.to_python(nrows=count, preserve_errors=True), []
    for number, row in enumerate(values, top + 1):
        for column in [j for j, value in enumerate(row) if type(value) is CellError]:
            errors.append(((number - 1, left + column), row[column].value))
            row[column] = ""
    for places, change in (marks.percentages, _Percentage), (marks.uncomputed, lambda _: ""):
        for i, j in ((i - top, j - left) for i, j in places):
            if 0 <= i < len(values) and 0 <= j < len(values[i]) and _is_number(values[i][j]):
                values[i][j] = change(values[i][j])
    for (first, column), (last, _) in merged:
        # A cell merged downwards shows its value in each of its rows.
        if top <= first < top + len(values) and 0 <= column - left < len(values[0]):
            for row in values[first - top : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    rows = list(enumerate(values, top + 1))[max((options.header_line or 0) - top - 1, 0) :]
    return _Sheet(rows if any(map(_is_filled, rows)) else [], errors, left)


def _read_table(rows: list[SheetRow], label: str, place: str, options: ReadOptions) -> HeldTable:
    filled = [row for row in rows if _is_filled(row)]
    head = [_record(row) for row in filled[:HEAD_ROWS]]
    header, headings, notes = find_header(head, place, options)
    # As in a text file, a blank row is a row only where it is the gap of a single column.
    keeps_blanks = options.every_row and len(header) == 1
    body = [row for row in (rows if keeps_blanks else filled) if row[0] > headings[-1].line]
    names = unique_names(header)
    for number, values in body:
        if _is_filled((number, values[len(names) :])):
            # A remark beside the table, far down, is a column like any other without a name.
            names = unique_names(header + [""] * (len(values) - len(header)))
            break

    def batch(rows: Sequence[SheetRow]) -> Batch:
        columns = [_column([row[j] for _, row in rows]) for j in range(len(names))]
        return Batch.of(columns, names, f"{place}, row", np.array([n for n, _ in rows], np.intp))

    last = [_record(row) for row in body[-FOOTER_ROWS:]]
    earlier = batch(body[:-FOOTER_ROWS][-10_000:])
    footers = find_footers(last, [earlier] if len(earlier) else [], len(names), options.every_row)
    notes = [note.format("row") for note in notes]
    notes += [f"row {number} was skipped as {kind}" for number, kind in footers.items()]
    table = batch(body := body[: len(body) - len(footers)])
    again = repeats_of([cells for _, cells in headings], list(map(table.column, names)))
    if len(again):
        notes.append(f"row {body[again[0]][0]} was skipped as the header again, with any like it")
        table = batch([body[k] for k in np.delete(np.arange(len(body)), again)])
    return HeldTable(label, table, tuple(notes))


def _is_filled(row: SheetRow) -> bool:
    return any(not isinstance(value, str) or value.strip() for value in row[1])


def _record(row: SheetRow) -> Record:
    return Record(row[0], [_text(value).strip() for value in row[1]])


def _is_number(value: object) -> bool:
    return type(value) in (int, float, _Percentage)


def _column(values: Sequence[Any]) -> Array:
    kinds = set(map(type, values))
    if kinds & {datetime.date, datetime.datetime}:
        values = _with_durations(values, datetime.time in kinds)
    numbers = [float(value) if _is_number(value) else None for value in values]
    n_numbers = len(values) - numbers.count(None)
    if n_numbers and n_numbers + values.count("") == len(values) and _Percentage not in kinds:
        return pa.array(numbers, pa.float64())
    texts = pa.array([_text(value) for value in values], pa.string())
    return mixed(texts, pa.array(numbers, pa.float64())) if n_numbers else texts


def _with_durations(values: Sequence[Any], has_times: bool) -> Sequence[Any]:
    """Restore the times past a day, which a format such as h:mm turns into the first dates."""
    dates = {value for value in values if isinstance(value, datetime.date)}
    if any(day.year > 1900 or (day.month > 2 and not has_times) for day in dates):
        return values
    moments = {day: datetime.datetime.fromisoformat(day.isoformat()) for day in dates}
    # A spreadsheet counts a 29 February in 1900.
    spans = {
        d: m - datetime.datetime(1899, 12, 31 - (2 < d.month < 12)) for d, m in moments.items()
    }
    return [spans.get(value, value) for value in values]


def _text(value: object) -> str:
    """Spell a value. Dates come out year first, which cannot be misread."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, _Percentage):
        return f"{100 * value:.13g}%"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
