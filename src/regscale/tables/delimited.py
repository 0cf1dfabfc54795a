"""Reading CSV and TSV files in chunks.

pandas parses the cells. It is handed whole records whose width has been checked, because on its
own it pads short rows and shifts or cuts long ones without a word.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from regscale.tables.cells import USUAL_MISSING
from regscale.tables.layout import Layout, find_layout
from regscale.tables.names import unique_names
from regscale.tables.progress import progress_bar
from regscale.tables.records import Record, Rows, split_cells, split_records

_HEAD_LINES = 200
_FOOTER_LINES = 10
_CHUNK_CHARACTERS = 2**24
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Before 3.1, pandas drops digits unless asked not to. Since then the option is deprecated.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?|sum(?:me)?:?|gesamt:?")


@dataclass(frozen=True)
class TextOptions:
    """What the user said about the files. None leaves it to be found out."""

    separator: str | None = None
    header_line: int | None = None
    encoding: str | None = None
    every_row: bool = False  # keep a row of empty cells or of totals
    progress: bool = False


@dataclass(frozen=True)
class DelimitedFile:
    """A text file whose layout is known and whose rows have been counted."""

    path: Path
    label: str
    encoding: str
    layout: Layout
    options: TextOptions
    n_rows: int = 0
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return unique_names(self.layout.header)

    @property
    def point_is_usual(self) -> bool:
        """Whether the separator makes a decimal comma unlikely."""
        return self.layout.separator == ","

    def chunks(
        self, rows: Rows, columns: Mapping[str, str | None], size: int
    ) -> Iterator[pd.DataFrame]:
        """Yield the given rows, at most ``size`` at a time.

        ``columns`` maps each wanted name to its decimal mark, or to None to keep it as text.
        """
        batch: list[Record] = []
        characters, previous = 0, -1
        # A sample passes through the whole file for one chunk, so its caller sees no progress.
        show = self.options.progress and not isinstance(rows, range)
        with self.records() as records, progress_bar("sampling", show, rows) as wanted:
            for row in map(int, wanted):
                skip, previous = row - previous - 1, row
                record = next(islice(records, skip, None) if skip else records, None)
                if record is None:
                    raise ValueError(f"{self.label} changed while it was being read")
                batch.append(record)
                characters += len(record[1])
                if len(batch) == size or characters > _CHUNK_CHARACTERS:
                    yield self._parse(batch, columns)
                    batch, characters = [], 0
        if batch:
            yield self._parse(batch, columns)

    @contextmanager
    def records(self) -> Iterator[Iterator[Record]]:
        """Open the records below the header, leaving out the blank ones."""
        separator, header_line = self.layout.separator, self.layout.header_line
        blank = " \t\n\0\x1a" + separator + '"'
        if self.options.every_row:
            blank = " \n\0\x1a" if len(self.layout.header) > 1 else ""
        with _open_text(self.path, self.label, self.encoding) as lines:
            titled = ("\n" for _ in islice(lines, header_line - 1))  # a title may hold any quotes
            records = split_records(chain(titled, lines), separator, self.label)
            yield (
                record for record in islice(records, header_line, None) if record[1].strip(blank)
            )

    def _require_width(self, batch: Iterable[Record]) -> None:
        """Raise at the first record that has too few cells, or too many that are not empty."""
        separator, width = self.layout.separator, len(self.layout.header)
        for number, text in batch:
            bare = "".join(text.split('"')[::2]) if '"' in text else text
            if bare.count(separator) == width - 1 and separator != " ":
                continue
            cells = split_cells(text, separator)
            if any(cells[width:]) or (len(cells) < width and any(cells)):
                cause = "it is cut short" if len(cells) < width else "a cell may need quotes"
                raise ValueError(
                    f"{self.label}, line {number} has {len(cells)} cell(s) for {width} columns: "
                    f"{cause}, or --separator or --header-line is needed"
                )

    def _parse(self, batch: list[Record], columns: Mapping[str, str | None]) -> pd.DataFrame:
        self._require_width(batch)
        separator, names = self.layout.separator, self.names
        numbers, texts = zip(*batch, strict=True)
        decimal = "," if "," in columns.values() and separator != "," else "."
        numeric = [name for name in columns if columns[name] == decimal]
        heading = separator.join(map(str, range(len(names)))) + "\n"
        try:
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO((heading + "".join(texts)).replace("\0", "").encode()),
                sep=separator,
                header=0,
                names=list(names),
                usecols=list(columns),
                index_col=False,
                dtype={name: object for name in columns if columns[name] != decimal},
                decimal=decimal,
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, USUAL_MISSING),
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **_EXACT_FLOATS,
            )
            return frame.set_axis(pd.MultiIndex.from_product([[f"{self.label}, line"], numbers]))
        except ValueError:
            raise ValueError(
                f"{self.label}, lines {numbers[0]} to {numbers[-1]}: the quotes do not pair up"
            ) from None


def open_delimited(path: Path, label: str, options: TextOptions) -> DelimitedFile:
    """Find a file's encoding and layout, and count its rows."""
    with _open_bytes(path, label) as stream:
        start = stream.read(4)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{label} is a workbook or a zip archive; save the table as CSV")
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)]
    known = [options.encoding] if options.encoding else marked[:1]
    for encoding in known or ["utf-8", "cp1252"]:
        try:
            file = _survey(path, label, encoding, options)
        except UnicodeError:
            continue
        if encoding == "cp1252" and not known:
            return replace(file, notes=("not UTF-8, so read as Windows-1252", *file.notes))
        return file
    raise ValueError(f"{label} is not {(known or ['UTF-8'])[0]} text; give its --encoding")


def _survey(path: Path, label: str, encoding: str, options: TextOptions) -> DelimitedFile:
    with _open_text(path, label, encoding) as lines:
        head = list(islice(lines, _HEAD_LINES + (options.header_line or 0)))
    if not any(line.strip() for line in head):
        raise ValueError(f"{label} is empty")
    if "\0" in head[0].rstrip("\0\n"):
        raise UnicodeError
    layout = find_layout(head, label, options.separator, options.header_line)
    file = DelimitedFile(path, label, encoding, layout, options)
    with file.records() as records, progress_bar("counting", options.progress, records) as counted:
        tail = deque(enumerate(counted, 1), maxlen=_FOOTER_LINES)
    notes = [f"the header is on line {layout.header_line}"] * (layout.header_line > 1)
    while len(tail) > 1 and (kind := _footer_kind(file, tail[-1][1][1], tail[0][1][1])):
        notes.append(f"line {tail.pop()[1][0]} was skipped as {kind}")
    return replace(file, n_rows=tail[-1][0] if tail else 0, notes=tuple(notes))


def _footer_kind(file: DelimitedFile, text: str, earlier: str) -> str | None:
    cells = split_cells(text, file.layout.separator)
    if len(cells) == 1 < len(file.layout.header):
        return "a footer"
    first = next(filter(None, cells), "")
    if file.options.every_row or not _TOTAL.fullmatch(first) or first in earlier:
        return None
    return "a row of totals"


@contextmanager
def _open_bytes(path: Path, label: str) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        start = stream.read(6)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{label} is damaged or cut short: {error}") from None


@contextmanager
def _open_text(path: Path, label: str, encoding: str) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with _open_bytes(path, label) as stream, io.TextIOWrapper(stream, encoding) as text:
        yield text
