"""Splitting delimited text into cells, with Arrow, so that each record knows its line."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regscale.data.types import Indices
from regscale.readers.batch import USUAL_GAPS
from regscale.readers.conversion import Array, to_numpy

_BLOCK_BYTES = 2**18  # small enough to stay in cache
_QUOTED = rb'"(?:[^"]++|"")*+"'


class Record(NamedTuple):
    """The cells of one row, and the number of its first line."""

    line: int
    cells: list[str]


class OpenQuoteError(ValueError):
    """A quoted cell is not closed."""

    def __str__(self) -> str:
        return "{}, line {}: a quoted cell starts here and is not closed".format(*self.args)


class Parsed(NamedTuple):
    """The records in some lines, counted from zero, up to any whose quote is not closed."""

    arrays: list[Array]  # the columns of the records that have the expected number of cells
    lines: Indices  # of those records; an empty line is one of them
    ragged: list[Record]  # the others
    n_lines: int  # that they all take
    is_open: bool = False  # whether the next record ran out inside a quote
    is_broken: bool = False  # whether its quotes are strays, which no more text would mend


def parse(
    text: bytes | bytearray, separator: str, n_cells: int, floats: frozenset[int] = frozenset()
) -> Parsed:
    """Split whole lines. The columns at ``floats`` are converted, if all their cells allow it."""
    mark, quoted, spaced = re.escape(separator).encode(), b'"' in text, b" " in text
    if separator == " " or (quoted and spaced and b' "' in text):
        # Arrow takes a space before a quote as text, and each space of a run as a separator.
        text = re.sub(rb"(?:^|(?<=[\n%s])) *(%s)?" % (mark, _QUOTED), rb"\1", text)
    # Arrow would close a quote that is open at the end, so a row of empty cells follows.
    ending = "\n" * (text[-1:] not in b"\n") + f'""{separator * (n_cells - 1)}\n'
    data = pa.allocate_buffer(len(text) + len(ending))  # memory that Arrow's threads may free
    characters = np.frombuffer(data, np.uint8)
    characters[: len(text)] = np.frombuffer(text, np.uint8)
    characters[len(text) :] = np.frombuffer(ending.encode(), np.uint8)
    try:
        block = max(_BLOCK_BYTES, 2**12 * n_cells)
        arrays, skipped = _read(data, separator, n_cells, floats, quoted, block)
    except pa.ArrowInvalid:  # a cell is no number, or a record is longer than a block
        arrays, skipped = _read(data, separator, n_cells, frozenset(), quoted, len(data))
    is_regular = np.ones(len(arrays[0]) + len(skipped), dtype=bool)
    is_regular[list(skipped)] = False
    heights, is_open, is_broken = np.ones(len(is_regular), dtype=np.intp), False, False
    if quoted and len(heights) != len(ends := np.flatnonzero(characters == ord("\n"))):
        for array in filter(lambda array: pa.types.is_string(array.type), arrays):
            heights[is_regular] += to_numpy(pc.count_substring(array, "\n"))
        heights[~is_regular] += np.array(
            [r.text.count("\n") for r in skipped.values()], dtype=np.intp
        )
    starts, last = heights.cumsum() - heights, len(heights) - 1
    if heights.max() > 1:
        is_open, offsets = bool(heights[-1] > 1), np.append(0, ends + 1)
        # Two stray quotes would otherwise swallow the rows between them.
        cell = rb'(?:%s|(?!")[^\n%s]*+)' % (_QUOTED, mark)
        is_strict = re.compile(rb"%s(?:%s%s)*+(?:\n|$)" % (cell, mark, cell)).match
        tall = np.flatnonzero(heights[:-1] > 1).tolist()
        broken = next((k for k in tall if not is_strict(text, offsets[starts[k]])), None)
        last, is_broken = last if broken is None else broken, broken is not None
    lines = starts[:last][is_regular[:last]]
    arrays = [array[: len(lines)] for array in arrays]
    if spaced:
        arrays = [pc.ascii_ltrim(a, " ") if pa.types.is_string(a.type) else a for a in arrays]
    ragged = {int(starts[k]): row for k, row in skipped.items() if k < last}
    records = _split_ragged(ragged, separator)
    return Parsed(arrays, lines, records, int(starts[last]), is_open, is_broken)


def split_records(
    lines: Sequence[str], separator: str, label: str, first_line: int = 1
) -> Iterator[Record]:
    """Yield each record of a few lines, whatever its width."""
    found = parse("".join(lines).encode(), separator, 1)
    single = zip(found.lines.tolist(), found.arrays[0].to_pylist(), strict=True)
    for line, cells in sorted([*((line, [cell]) for line, cell in single), *found.ragged]):
        yield Record(first_line + line, cells)
    if found.is_open or found.is_broken:
        raise OpenQuoteError(label, first_line + found.n_lines)


def _read(
    data: Any, separator: str, n_cells: int, floats: frozenset[int], quoted: bool, block: int
) -> tuple[list[Array], dict[int, Any]]:
    """Return the columns, and the rows of another width by their place among all the records."""
    types = {str(j): pa.float64() if j in floats else pa.string() for j in range(n_cells)}
    skipped = {}

    def skip(row: Any) -> str:
        skipped[row.number - 1] = row
        return "skip"

    table = pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=block, column_names=list(types)),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, null_values=USUAL_GAPS),
    )
    return [column.combine_chunks() for column in table.columns], skipped


def _split_ragged(rows: dict[int, Any], separator: str) -> list[Record]:
    """Parse again, one width at a time, the rows that Arrow skipped."""
    by_width: dict[int, list[int]] = {}
    for line, row in rows.items():
        by_width.setdefault(row.actual_columns, []).append(line)
    records = []
    for width, lines in by_width.items():
        text = "".join(f"{rows[line].text}\n" for line in lines).encode()
        columns = (array.to_pylist() for array in parse(text, separator, width).arrays)
        records += [Record(line, cells) for line, *cells in zip(lines, *columns, strict=True)]
    return sorted(records)
