"""What the library for workbooks does not tell: far cells, uncomputed formulas and percentages.

It lays each sheet out as a full rectangle, so one far cell would take gigabytes. Such cells are
cut from a copy of the workbook before it is read.
"""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import IO
from xml.etree.ElementTree import Element, fromstring
from zipfile import BadZipFile, ZipFile

import numpy as np

from regscale.runtime.figures import size

MOST_BYTES = 10**9  # unpacked, which is about 25 million cells
_SPARE_CELLS, _MOST_STRAYS = 2 * 10**6, 100
_GAPS = 1000, 50  # of empty rows and of empty columns, past which a cell is not the table's
_STRETCH = 2**23
_ADDRESS = rb' r="([A-Z]{1,3})(\d{1,9})"'
_FILLED = re.compile(_ADDRESS + rb"[^>]*+(?<!/)>")
_CELL = re.compile(rb"<((?:\w+:)?c)\b([^>]*+)(?<!/)>((?:[^<]++|<(?!/?\1\b))*+)</\1>")
_FORMULA, _VALUE = re.compile(rb"<(?:\w+:)?f[ >]"), re.compile(rb"<(?:\w+:)?v\b[^>]*>([^<]+)")
_PERCENT_FORMATS = {"9", "10"}  # those that are built in

Place = tuple[int, int]  # a row and a column, from zero


@dataclass
class Marks:
    """The cells of one sheet that need more than their value."""

    strays: list[Place] = field(default_factory=list)
    uncomputed: list[Place] = field(default_factory=list)
    percentages: list[Place] = field(default_factory=list)


def inspect(file: IO[bytes], label: str) -> tuple[IO[bytes], dict[str, Marks]]:
    """Return a zipped workbook without its far cells, and the marks of each sheet by its name."""
    with ZipFile(file) as archive:
        if (total := sum(entry.file_size for entry in archive.infolist())) > MOST_BYTES:
            raise ValueError(
                f"{label} unpacks to {size(total)}, and the limit for a workbook is "
                f"{size(MOST_BYTES)}; save the table as CSV or Parquet"
            )
        if broken := archive.testzip():
            raise BadZipFile(f"its part {broken} fails its check")
        marks, cut, styles = {}, {}, _percent_styles(archive)
        for name, path in _sheets(archive):
            xml = archive.read(path)
            marks[name] = own = Marks(_strays(xml, f"{label}, sheet {name!r}"))
            if styles or _FORMULA.search(xml):
                own.uncomputed, own.percentages = _special_cells(xml, styles)
            if own.strays:
                cut[path] = _CELL.sub(_unless_among(set(own.strays)), xml)
        if cut:
            with ZipFile(file := io.BytesIO(), "w") as copy:
                for path in dict.fromkeys(archive.namelist()):
                    copy.writestr(path, cut.get(path) or archive.read(path))
    file.seek(0)
    return file, marks


def address(place: Place) -> str:
    """Spell a place as B7."""
    row, column, letters = *place, ""
    while column >= 0:
        column, letters = column // 26 - 1, chr(ord("A") + column % 26) + letters
    return f"{letters}{row + 1}"


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0) - 1


def _place(attributes: bytes) -> Place | None:
    found = re.search(_ADDRESS, attributes)
    return (int(found[2]) - 1, _column(found[1])) if found else None


def _unless_among(places: set[Place]) -> Callable[[re.Match[bytes]], bytes]:
    return lambda cell: b"" if _place(cell[2]) in places else cell[0]


def _elements(archive: ZipFile, path: str, query: str) -> list[Element]:
    return fromstring(archive.read(path)).findall(query) if path in archive.namelist() else []


def _sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Yield each sheet's name and path. Other formats than .xlsx have none."""
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    targets = {e.get("Id"): e.get("Target", "").lstrip("/").removeprefix("xl/") for e in links}
    parts = {path.lower(): path for path in archive.namelist()}
    for sheet in _elements(archive, "xl/workbook.xml", ".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if link in targets:  # a sheet whose part is lost raises, lest another be read in its place
            yield sheet.get("name", ""), parts[f"xl/{targets[link]}".lower()]


def _percent_styles(archive: ZipFile) -> set[bytes]:
    formats = _PERCENT_FORMATS | {
        each.get("numFmtId", "")
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
        if "%" in re.sub(r'"[^"]*"|\\.', "", each.get("formatCode", ""))  # a quoted % is mere text
    }
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")
    return {b"%d" % k for k, style in enumerate(styles) if style.get("numFmtId") in formats}


def _strays(xml: bytes, sheet: str) -> list[Place]:
    """List the cells far from the table, if its rectangle is too large with them."""
    rows, columns, count = set[bytes](), set[bytes](), 0
    for start in range(0, len(xml), _STRETCH):
        found = _FILLED.findall(xml, start, start + _STRETCH + 1000)
        columns.update(letters for letters, _ in found)
        rows.update(number for _, number in found)
        count += len(found)
    axes = [np.sort([int(row) - 1 for row in rows]), np.sort(list(map(_column, columns)))]

    def fits() -> bool:
        return (
            not count or np.prod([np.ptp(own) + 1.0 for own in axes]) <= 20 * count + _SPARE_CELLS
        )

    if fits():
        return []
    runs = (
        np.split(own, np.flatnonzero(np.diff(own) > gap) + 1)
        for own, gap in zip(axes, _GAPS, strict=True)
    )
    axes = down, across = [max(each, key=len) for each in runs]
    places = ((int(cell[2]) - 1, _column(cell[1])) for cell in _FILLED.finditer(xml))
    strays = [
        (i, j) for i, j in places if not (down[0] <= i <= down[-1] and across[0] <= j <= across[-1])
    ]
    if len(strays) > _MOST_STRAYS or not fits():
        raise ValueError(f"{sheet} has cells scattered far apart; move the table to its own file")
    return strays


def _special_cells(xml: bytes, styles: set[bytes]) -> tuple[list[Place], list[Place]]:
    """List the formulas that have no saved value, and the cells that show a percentage."""
    empty, zeros, percentages, has_value = [], [], [], False
    for cell in _CELL.finditer(xml):
        style = styles and re.search(rb' s="(\d+)"', cell[2])
        if style and style[1] in styles and (place := _place(cell[2])):
            percentages.append(place)
        if _FORMULA.match(cell[3]) and (place := _place(cell[2])):
            value = _VALUE.search(cell[3])
            if value is None and b'"str"' not in cell[2]:  # which may be empty text
                empty.append(place)
            elif value and value[1] == b"0":
                zeros.append(place)
            else:
                has_value = True
    # Some programs save a zero for every formula.
    return empty + zeros * (len(zeros) > _MOST_STRAYS // 10 and not has_value), percentages
