"""Reading CSV and TSV files in batches.

The columns that begin with plain decimal numbers are converted, for as long as they stay so.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from regscale.readers.ahead import map_ahead
from regscale.readers.batch import Batch, blank_rows, cast_plain, concatenate
from regscale.readers.conversion import Array, from_texts
from regscale.readers.footers import FOOTER_ROWS, find_footers
from regscale.readers.headings import HEAD_ROWS, repeats_of
from regscale.readers.layout import Layout, find_layout
from regscale.readers.names import has_name, unique_names
from regscale.readers.options import ReadOptions
from regscale.readers.records import OpenQuoteError, Parsed, Record, parse, split_records
from regscale.readers.text import WINDOWS, find_encoding, not_text, open_lines, open_text
from regscale.runtime.spelling import option

_FEWEST_HEAD_ROWS, _HEAD_CHARACTERS = 30, 2**18
_POINTED = re.compile(r"-?(?:(?:0|[0-9]{4,})\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")
_REPEAT = "was skipped as the header again, with any like it"
_LONGEST_CELL = 2**24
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
        return unique_names(self.layout.header.names)

    @property
    def separator(self) -> str:
        """What stands between the cells."""
        return self.layout.separator

    def batches(self, notes: list[str]) -> Iterator[Batch]:
        """Yield the rows as text, and add to ``notes`` the last lines that were left out."""
        recent: deque[Batch] = deque(maxlen=2)
        line, left = self.layout.first_row_line, b""
        # Stretches are parsed ahead, in the hope that none ends inside a quoted cell.
        for text, last_lines, parsed in map_ahead(self._parse_ahead, self._stretches()):
            if left:
                text[:0] = left
                parsed = self._parse(text)
            batch, line = self._rows(text, parsed, line), line + parsed.n_lines
            left = bytes(text.split(b"\n", parsed.n_lines)[-1]) if parsed.is_open else b""
            if parsed.is_broken or len(left) > _LONGEST_CELL:
                raise OpenQuoteError(self.label, line)
            if len(batch):
                recent.append(batch)
            if last_lines is not None:
                end = self._parse_end((left + last_lines).decode(), line, recent, notes)
                batch = concatenate([batch, end])
            if len(batch := self._without_headers(batch, notes)):
                yield batch

    def _without_headers(self, batch: Batch, notes: list[str]) -> Batch:
        arrays = list(map(batch.column, batch.names))
        if not len(rows := repeats_of([cells for _, cells in self.layout.header.rows], arrays)):
            return batch
        if not any(_REPEAT in note for note in notes):
            notes.append(f"line {batch.numbers[rows[0]]} {_REPEAT}")
        batch = batch.take(np.delete(np.arange(len(batch)), rows))
        return self._batch(list(map(batch.column, batch.names)), batch.numbers)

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
    ) -> tuple[bytearray, bytes | None, Parsed]:
        return *stretch, self._parse(stretch[0])

    def _parse(self, text: bytearray) -> Parsed:
        return parse(text, self.separator, self.layout.n_cells, self.pointed)

    def _rows(self, text: bytearray, parsed: Parsed, line: int) -> Batch:
        """Make a batch of the records in some lines, of which the first has that number."""
        arrays, spare = parsed.arrays[: len(self.names)], parsed.arrays[len(self.names) :]
        if spare and len(empty := blank_rows(spare)) < len(parsed.lines):
            row = np.delete(np.arange(len(parsed.lines)), empty)[0]
            raise self._misfit(line + parsed.lines[row], self.layout.n_cells)
        batch, blank = self._batch(arrays, line + parsed.lines), blank_rows(arrays)
        if self.options.every_row and len(blank):  # an empty line is a row only of one column
            lines = text.split(b"\n")
            blank = blank[[len(arrays) > 1 and not lines[k].strip() for k in parsed.lines[blank]]]
        if len(blank):
            batch = batch.take(np.delete(np.arange(len(batch)), blank))
        ragged = self._without_blanks([Record(line + k, cells) for k, cells in parsed.ragged])
        return concatenate([batch, self._gather(ragged)]).in_order() if ragged else batch

    def _parse_end(self, text: str, line: int, earlier: Sequence[Batch], notes: list[str]) -> Batch:
        lines = [text.rstrip("\x1a")]
        records = self._without_blanks(list(split_records(lines, self.separator, self.label, line)))
        footers = find_footers(records, earlier, len(self.names), self.options.every_row)
        notes += [f"line {line} was skipped as {kind}" for line, kind in footers.items()]
        return self._gather([record for record in records if record.line not in footers])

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
                raise self._misfit(line, len(cells))
            cells[:] = (cells + [""] * width)[:width]
        by_column = [
            cell for column in zip(*(r.cells for r in records), strict=True) for cell in column
        ]
        flat, n = from_texts(by_column), len(records)
        arrays = [flat.slice(place * n, n) for place in range(width)]
        return self._batch(arrays, [record.line for record in records])

    def _misfit(self, line: int, n_cells: int) -> ValueError:
        cause = "it is cut short" if n_cells < len(self.names) else "a cell may need quotes"
        return ValueError(
            f"{self.label}, line {line} has {n_cells} cell(s) for {len(self.names)} columns: "
            f"{cause}, or {option('separator')} or {option('header_line')} is needed"
        )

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
        raise not_text(label, options.encoding or "UTF-8")
    head = [line.replace("\0", "") for line in head]
    layout = find_layout(head, label, options)
    notes = ["not UTF-8, so read as Windows-1252"] * (encoding == WINDOWS and not options.encoding)
    notes += [note.format("line").replace(" in line", " on line") for note in layout.header.notes]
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
            zip(unique_names(layout.header.names), *rows, strict=False)
        )
        if any(map(_POINTED.fullmatch, cells))
        and not "".join(cell for cell in cells if cell != name).strip("0123456789.-+eNA")
        and not (verbatim and has_name(name, verbatim))
    )
