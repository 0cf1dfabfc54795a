"""Records of cells that know their line."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

LONGEST_CELL = 2**24
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


class Record(NamedTuple):
    """The cells of one row, and the number of its first line."""

    line: int
    cells: list[str]


class OpenQuoteError(ValueError):
    """A quoted cell is not closed. If the text merely ran out, more of it may close the cell."""

    def __init__(self, label: str, line: int, ran_out: bool) -> None:
        super().__init__(label, line, ran_out)
        self.label, self.line, self.ran_out = label, line, ran_out

    def __str__(self) -> str:
        return f"{self.label}, line {self.line}: a quoted cell starts here and is not closed"


def split_records(
    lines: Sequence[str], separator: str, label: str, first_line: int = 1
) -> Iterator[Record]:
    """Yield each record. It spans several lines if a quoted cell holds a line break."""
    # Only an open quote takes in the extra line.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
            if reader.line_num > start + 1:
                if reader.line_num > len(lines):
                    raise OpenQuoteError(label, first_line + start, ran_out=True)
                # Two stray quotes would otherwise swallow the rows between them.
                next(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
        except csv.Error:
            raise OpenQuoteError(label, first_line + start, ran_out=False) from None
        yield Record(first_line + start, cells or [""])
