"""Reading CSV and TSV files in batches.

The csv module defines what a record is. Arrow is ten times as fast, and takes each stretch of the
file in which every line is one record of the usual width, since there the two agree. It also
converts the columns that begin with plain decimal numbers, for as long as they stay so.
"""

import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regscale.tables.readers.ahead import map_ahead
from regscale.tables.readers.batch import USUAL_GAPS, Batch, blank_rows, cast_plain, concatenate
from regscale.tables.readers.conversion import Array, from_texts
from regscale.tables.readers.footers import FOOTER_ROWS, find_footers
from regscale.tables.readers.layout import HEAD_ROWS, Layout, find_layout
from regscale.tables.readers.names import has_name, unique_names
from regscale.tables.readers.options import ReadOptions
from regscale.tables.readers.records import OpenQuoteError, Record, split_records
from regscale.tables.readers.text import WINDOWS, find_encoding, open_lines, open_text

_FEWEST_HEAD_ROWS, _HEAD_CHARACTERS = 30, 2**18
_POINTED = re.compile(r"-?(?:(?:0|[0-9]{4,})\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")
_BLOCK_BYTES = 2**18  # small enough to stay in cache
_STRETCH_CHARACTERS = 2**22
_CHARACTERS_PER_COLUMN = 2**17  # a wide file needs longer stretches to pay for each column's work


@dataclass(frozen=True)
class DelimitedFile:
    """A text file whose encoding and layout are known."""

    path: Path
    label: str
    encoding: str
    layout: Layout
    options: ReadOptions
    notes: tuple[str, ...] = ()
    pointed: frozenset[int] = frozenset()  # the places of the columns to convert

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return unique_names(self.layout.header)

    @property
    def separator(self) -> str:
        """What stands between the cells."""
        return self.layout.separator

    def batches(self, notes: list[str]) -> Iterator[Batch]:
        """Yield the rows as text, and add to ``notes`` the last lines that were left out."""
        recent: deque[Batch] = deque(maxlen=2)
        line, left = self.layout.first_row_line, b""
        # Stretches are parsed ahead, in the hope that none ends inside a quoted cell.
        for text, last_lines, arrays in map_ahead(self._parse_ahead, self._stretches()):
            if left:
                text[:0] = left
                arrays = self._parse_plain(text)
            batch, left, n_lines = self._parse(text, arrays, line)
            line += n_lines
            if len(batch):
                recent.append(batch)
            if last_lines is not None:
                end = self._parse_end((left + last_lines).decode(), line, recent, notes)
                batch = concatenate([batch, end])
            if len(batch):
                yield batch

    def _stretches(self) -> Iterator[tuple[bytearray, bytes | None]]:
        """Yield whole lines. The last few, which may be footers, come apart from the others."""
        size = min(max(_STRETCH_CHARACTERS, _CHARACTERS_PER_COLUMN * len(self.names)), 2**24)
        held, skipped, ended = b"", self.layout.first_row_line - 1, False
        with open_lines(self.path, self.label, self.encoding) as read:
            while not ended:
                text, ended = read(held, size)
                if skipped:
                    *head, text = text.split(b"\n", skipped)
                    skipped -= len(head)
                    text = bytearray() if skipped else text
                if b"\0" in text:  # which pads some exports
                    text = text.replace(b"\0", b"")
                cut = self._start_of_last_lines(text)
                held = bytes(text[cut:])
                del text[cut:]
                yield text, held if ended else None

    def _start_of_last_lines(self, text: bytearray) -> int:
        blank = f' \t\n"{self.separator}'.encode()
        start = max(len(text) - 1000, 0)  # stripping copies, so the end is tried first
        end = start + len(kept) if (kept := text[start:].rstrip(blank)) else len(text.rstrip(blank))
        for _ in range(FOOTER_ROWS):
            end = max(text.rfind(b"\n", 0, end), 0)
        return end and end + 1

    def _parse_ahead(
        self, stretch: tuple[bytearray, bytes | None]
    ) -> tuple[bytearray, bytes | None, list[Array] | None]:
        return *stretch, self._parse_plain(stretch[0])

    def _parse(
        self, text: bytearray, arrays: list[Array] | None, line: int
    ) -> tuple[Batch, bytes, int]:
        """Return the whole records in some lines, the text that is left, and the lines taken."""
        if arrays is not None:
            batch = self._batch(arrays, line + np.arange(len(arrays[0])))
            if not self.options.every_row and (blank := blank_rows(arrays)).size:
                batch = batch.take(np.delete(np.arange(len(batch)), blank))
            return batch, b"", len(arrays[0])
        lines, records = io.StringIO(text.decode(), newline="\n").readlines(), []
        taken = len(lines)
        try:
            for record in split_records(lines, self.separator, self.label, line):
                records.append(record)
        except OpenQuoteError as error:
            if not error.ran_out:
                raise
            taken = error.line - line
        return self._gather(self._without_blanks(records)), "".join(lines[taken:]).encode(), taken

    def _parse_end(self, text: str, line: int, earlier: Sequence[Batch], notes: list[str]) -> Batch:
        lines = io.StringIO(text.rstrip("\x1a"), newline="\n").readlines()
        records = self._without_blanks(list(split_records(lines, self.separator, self.label, line)))
        footers = find_footers(records, earlier, len(self.names), self.options.every_row)
        notes += [f"line {line} was skipped as {kind}" for line, kind in footers.items()]
        return self._gather([record for record in records if record.line not in footers])

    def _parse_plain(self, text: bytearray) -> list[Array] | None:
        """Return the columns if every line is one record of the usual width."""
        quoted, spaced = b'"' in text, b" " in text
        if self.separator == " " or not text:
            return None
        if quoted and spaced and b' "' in text and self._space_before_quote.search(b"\n" + text):
            return None
        # Arrow would close a quote that is open at the end, so a row of empty cells follows.
        ending = f'""{self.separator * (self.layout.n_cells - 1)}\n'.encode()
        data = pa.allocate_buffer(len(text) + len(ending))  # memory that Arrow's threads may free
        characters = np.frombuffer(data, np.uint8)
        characters[: len(text)] = np.frombuffer(text, np.uint8)
        characters[len(text) :] = np.frombuffer(ending, np.uint8)
        table = self._read_csv(data, quoted, self.pointed)
        if table is None and self.pointed:
            table = self._read_csv(data, quoted, frozenset())
        if table is None:
            return None
        may_lose_lines = quoted or self.options.every_row  # to a quoted cell, or for being empty
        if may_lose_lines and table.num_rows != np.count_nonzero(characters == ord("\n")):
            return None
        arrays = [column.chunk(0)[:-1] for column in table.combine_chunks().columns]
        arrays, spare = arrays[: len(self.names)], arrays[len(self.names) :]
        if spare and len(blank_rows(spare)) < len(spare[0]):
            return None
        if spaced:
            return [pc.ascii_ltrim(a, " ") if pa.types.is_string(a.type) else a for a in arrays]
        return arrays

    def _read_csv(self, data: Any, quoted: bool, floats: frozenset[int]) -> Any:
        types = {
            str(place): pa.float64() if place in floats else pa.string()
            for place in range(self.layout.n_cells)
        }
        try:
            return pyarrow.csv.read_csv(
                data,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=max(_BLOCK_BYTES, 2**12 * len(types)),
                    column_names=list(types),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=self.options.every_row,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=types, null_values=USUAL_GAPS
                ),
            )
        except pa.ArrowInvalid:
            return None

    @property
    def _space_before_quote(self) -> re.Pattern[bytes]:
        return re.compile(rf'[\n{re.escape(self.separator)}] +"'.encode())

    def _without_blanks(self, records: list[Record]) -> list[Record]:
        if not self.options.every_row:
            return [record for record in records if any(map(str.strip, record.cells))]
        if len(self.names) == 1:
            return records
        return [record for record in records if len(record.cells) > 1 or record.cells[0].strip()]

    def _gather(self, records: Sequence[Record]) -> Batch:
        """Make columns of records, refusing one with too few cells, or too many with content."""
        width = len(self.names)
        for line, cells in records:
            if len(cells) == width:
                continue
            if any(map(str.strip, cells[width:] if len(cells) > width else cells)):
                cause = "it is cut short" if len(cells) < width else "a cell may need quotes"
                raise ValueError(
                    f"{self.label}, line {line} has {len(cells)} cell(s) for {width} columns: "
                    f"{cause}, or --separator or --header-line is needed"
                )
            cells[:] = (cells + [""] * width)[:width]
        by_column = [
            cell for column in zip(*(r.cells for r in records), strict=True) for cell in column
        ]
        flat, n = pc.ascii_ltrim(from_texts(by_column), " "), len(records)
        arrays = [flat.slice(place * n, n) for place in range(width)]
        return self._batch(arrays, [record.line for record in records])

    def _batch(self, arrays: Sequence[Array], lines: object) -> Batch:
        arrays = list(arrays)
        for place in self.pointed:
            if pa.types.is_string(arrays[place].type):
                floats = cast_plain(arrays[place])
                arrays[place] = arrays[place] if floats is None else floats
        return Batch.of(arrays, self.names, f"{self.label}, line", np.asarray(lines, dtype=np.intp))


def open_delimited(path: Path, label: str, options: ReadOptions) -> DelimitedFile:
    """Find a file's encoding and layout."""
    encoding = options.encoding or find_encoding(path, label)
    with open_text(path, label, encoding) as file:
        head = list(islice(file, _FEWEST_HEAD_ROWS + (options.header_line or 0)))
        head += file.readlines(_HEAD_CHARACTERS)[: HEAD_ROWS - _FEWEST_HEAD_ROWS]
    if not any(line.strip() for line in head):
        raise ValueError(f"{label} is empty")
    if "\0" in head[0].rstrip("\0\n"):
        raise ValueError(f"{label} is not {options.encoding or 'UTF-8'} text; give its --encoding")
    head = [line.replace("\0", "") for line in head]
    layout = find_layout(head, label, options.separator, options.header_line)
    notes = ["not UTF-8, so read as Windows-1252"] * (encoding == WINDOWS and not options.encoding)
    notes += [f"the header is on line {layout.header_line}"] * (layout.header_line > 1)
    pointed = _pointed_columns(head, layout, options.verbatim)
    return DelimitedFile(path, label, encoding, layout, options, tuple(notes), pointed)


def _pointed_columns(
    head: Sequence[str], layout: Layout, verbatim: Sequence[str] | None
) -> frozenset[int]:
    """Find the columns whose first cells are numbers that only a decimal point explains."""
    if verbatim is None:
        return frozenset()
    lines = head[layout.first_row_line - 1 :][:_FEWEST_HEAD_ROWS]
    try:
        rows = [cells for _, cells in split_records(lines, layout.separator, "") if len(cells) > 1]
    except OpenQuoteError:
        return frozenset()
    return frozenset(
        place
        for place, (name, *cells) in enumerate(
            zip(unique_names(layout.header), *rows, strict=False)
        )
        if any(map(_POINTED.fullmatch, cells))
        and not "".join(cells).strip("0123456789.-+eNA")
        and not (verbatim and has_name(name, verbatim))
    )
