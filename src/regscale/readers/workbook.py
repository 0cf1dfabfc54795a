"""Reading one sheet of a workbook. Its numbers and dates keep their types."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from regscale.readers.held import HeldTable
from regscale.readers.layout import HEAD_ROWS, find_header
from regscale.readers.names import has_name, listing, unique_names
from regscale.readers.options import ReadOptions
from regscale.readers.records import Record
from regscale.runtime.spelling import option

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FEW_ROWS = 20

SheetRow = tuple[int, list[Any]]  # its number, and its values
ErrorCell = tuple[str, str]  # its address, and what it shows, such as #DIV/0!


def is_workbook(path: Path) -> bool:
    """Whether a file starts as workbooks do."""
    with path.open("rb") as file:
        return file.read(4) in _MAGIC


def open_workbook(path: Path, label: str, options: ReadOptions) -> HeldTable:
    """Read the sheet that was asked for, or else the first that has the wanted column."""
    with _open(path, label) as book:
        heads = {
            name: head
            for name in _candidates(book, label, options.sheet)
            if (head := _rows(book, name, options, HEAD_ROWS)[0])
        }
        if not heads:
            raise ValueError(f"{label} has no table: its sheet is empty")
        fitting = [name for name in heads if _has_column(heads[name], options)] or heads
        # A few lines that name the column are more likely notes on it.
        name, *others = sorted(fitting, key=lambda name: len(heads[name]) < _FEW_ROWS)
        rows, errors = _rows(book, name, options)
        several = len(book.sheet_names) > 1
    place = f"{label}, sheet {name!r}" if several else label
    sheet = _read_table(rows, label, place, options)
    doubt = (
        f"{label}: only sheet {name!r} was read, and not {listing(list(map(repr, others)))}; "
        f"choose one with {option('sheet')}"
    )
    notes = (f"sheet {name!r}",) * several + sheet.notes
    warnings = (doubt,) * bool(others) + _error_warnings(errors, place)
    return replace(sheet, notes=notes, warnings=warnings)


def _error_warnings(errors: list[ErrorCell], place: str) -> tuple[str, ...]:
    if not errors:
        return ()
    (address, text), count = errors[0], len(errors)
    others = f" (one of {count:,} such cells)" if count > 1 else ""
    return (f"{place}, cell {address}: {text[:40]!r} is an error{others}; treated as missing",)


@contextmanager
def _open(path: Path, label: str) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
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
        header = find_header(head, "", given=options.header_line is not None)
    except ValueError:
        return False
    return options.wanted is None or has_name(options.wanted, header.cells)


def _rows(
    book: Any, name: str, options: ReadOptions, limit: int | None = None
) -> tuple[list[SheetRow], list[ErrorCell]]:
    """Return a sheet's rows from the first that holds anything, and the errors blanked in them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return [], []
    top, left = sheet.start
    count = limit and limit + (options.header_line or 0)
    values, errors = sheet.to_python(nrows=count, preserve_errors=True), []
    for number, row in enumerate(values, top + 1):
        for column in [j for j, value in enumerate(row) if type(value) is CellError]:
            errors.append((f"{_column_letters(left + column)}{number}", row[column].value))
            row[column] = ""
    for (first, column), (last, _) in merged:
        # A cell merged downwards shows its value in each of its rows.
        if top <= first < top + len(values) and 0 <= column - left < len(values[0]):
            for row in values[first - top : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    rows = list(enumerate(values, top + 1))[max((options.header_line or 0) - top - 1, 0) :]
    return rows if any(map(_is_filled, rows)) else [], errors


def _column_letters(index: int) -> str:
    rest, last = divmod(index, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def _read_table(rows: list[SheetRow], label: str, place: str, options: ReadOptions) -> HeldTable:
    filled = [row for row in rows if _is_filled(row)]
    head = [_record(row) for row in filled[:HEAD_ROWS]]
    line, header = find_header(head, place, given=options.header_line is not None)
    # As in a text file, a blank row is a row only where it is the gap of a single column.
    keeps_blanks = options.every_row and len(header) == 1
    body = [row for row in (rows if keeps_blanks else filled) if row[0] > line]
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
    notes = [f"the header is in row {line}"] * (line > 1)
    notes += [f"row {number} was skipped as {kind}" for number, kind in footers.items()]
    return HeldTable(label, batch(body[: len(body) - len(footers)]), tuple(notes))


def _is_filled(row: SheetRow) -> bool:
    return any(not isinstance(value, str) or value.strip() for value in row[1])


def _record(row: SheetRow) -> Record:
    return Record(row[0], [_text(value).strip() for value in row[1]])


def _column(values: Sequence[Any]) -> Array:
    numbers = [float(value) if type(value) in (int, float) else None for value in values]
    n_numbers = len(values) - numbers.count(None)
    if n_numbers and n_numbers + values.count("") == len(values):
        return pa.array(numbers, pa.float64())
    texts = pa.array([_text(value) for value in values], pa.string())
    return mixed(texts, pa.array(numbers, pa.float64())) if n_numbers else texts


def _text(value: object) -> str:
    """Spell a value. Dates come out year first, which cannot be misread."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
