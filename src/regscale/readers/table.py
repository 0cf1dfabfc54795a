"""A table in one file, a folder of files or standard input, read in batches."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from regscale.readers.batch import Batch, concatenate
from regscale.readers.delimited import DelimitedFile
from regscale.readers.folders import data_files
from regscale.readers.formats import TableFile, open_file
from regscale.readers.headings import without_headings
from regscale.readers.held import HeldTable
from regscale.readers.names import find_names, has_name, match_names
from regscale.readers.options import ReadOptions
from regscale.readers.parts import FilePart, ScratchCopy, survey
from regscale.readers.sampling import Reservoir
from regscale.runtime.spelling import option

# Applies a function to items and yields the results in order, like `map`, perhaps on a cluster.
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

MAX_COLUMNS = 10_000
_WORTH_A_COPY = 2**23  # bytes of text


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one or more files, in order. The first file gives the column names."""

    label: str
    parts: tuple[FilePart, ...]  # one for each file
    reservoir: Reservoir

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return self.parts[0].names

    @property
    def n_rows(self) -> int:
        """Number of rows in all the files."""
        return self.reservoir.n_rows

    @property
    def point_is_usual(self) -> bool:
        """Whether the files' format makes a decimal comma unlikely."""
        return all(part.file.separator == "," for part in self.parts)

    @property
    def pointed(self) -> frozenset[str]:
        """The columns of text files that were converted, having shown a decimal point."""
        texts = [part.file for part in self.parts if isinstance(part.file, DelimitedFile)]
        return frozenset(file.names[place] for file in texts for place in file.pointed)

    @property
    def warnings(self) -> list[str]:
        """The doubts about which rows were meant, and about a workbook's error cells."""
        sheets = [part.file for part in self.parts if isinstance(part.file, HeldTable)]
        return [warning for sheet in sheets for warning in sheet.warnings]

    def find(self, wanted: Iterable[str]) -> list[str]:
        """Return the table's own spelling of each name."""
        hint = (
            f" (if these are not its names, give {option('header_line')} or {option('separator')})"
        )
        return [find_names([name], self.names, self.label, hint)[0] for name in wanted]

    def has_everywhere(self, name: str) -> bool:
        """Whether every file with rows has this column."""
        return all(match_names([name], part.names) for part in self.parts if part.rows)

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Yield every row, with the given columns."""
        if self.reservoir.is_whole:
            return self._sampled(names)
        return (batch for part in self.parts if part.rows for batch in part.batches(names))

    def sample(self, names: Sequence[str]) -> Batch:
        """Return a uniform sample of the rows, in their order: all of them, if they are few."""
        return concatenate(list(self._sampled(names)))

    def split(self, most_rows: int) -> list[FilePart]:
        """Cut the files into parts of at most so many rows."""
        return [
            replace(part, rows=part.rows[start : start + most_rows])
            for part in self.parts
            for start in part.rows[::most_rows]
        ]

    def _sampled(self, names: Sequence[str]) -> Iterator[Batch]:
        own = {part.number: part.own_names(names) for part in self.parts if part.rows}
        return (batch.select(own[file], names) for file, batch in self.reservoir.batches())


@contextmanager
def open_table(
    source: str | HeldTable, options: ReadOptions, mapper: Mapper = map
) -> Iterator[Table]:
    """Open a file, a folder, a frame or ``-`` for standard input, and pass once over its rows."""
    with ExitStack() as stack:
        files: list[TableFile]
        if isinstance(source, HeldTable):
            label, keys = source.label, [dict[str, str]()]
            files = [source if options.every_row else _without_headings(source)]
        else:
            label = "standard input" if source == "-" else source
            paths, keys = _paths(source, label, stack)
            files = list(mapper(partial(open_file, options), paths))
        copies = _scratch_copies(files, options.scratch_bytes if mapper is map else 0, stack)
        jobs = [
            FilePart(
                file, n, {k: own[k] for k in own if not has_name(k, file.names)}, copies.get(n)
            )
            for n, (file, own) in enumerate(zip(files, keys, strict=True))
        ]
        require_few_columns(n_columns := len(jobs[0].names), f"{label} has", "save fewer")
        parts, reservoir = [], Reservoir(n_columns)
        for part, sample in mapper(partial(survey, n_columns, options.progress), jobs):
            parts.append(part)
            reservoir.update(sample)
        yield Table(label, tuple(parts), reservoir)


def require_few_columns(count: int, subject: str, remedy: str) -> None:
    """Refuse a table too wide for work that goes column by column."""
    if count > MAX_COLUMNS:
        raise ValueError(
            f"{subject} {count:,} columns and the limit is {MAX_COLUMNS:,}; {remedy}, or "
            "pass the matrix to the Python functions, which have no such limit"
        )


def _without_headings(frame: HeldTable) -> HeldTable:
    rows, count = without_headings(frame.rows)
    note = f"{count:,} of its rows held names, units or questions, and were skipped"
    return replace(frame, rows=rows, notes=(note,) * bool(count))


def _paths(
    source: str, label: str, stack: ExitStack
) -> tuple[list[tuple[Path, str]], list[dict[str, str]]]:
    """List the files to read, with what messages call each, and then their partitions' keys."""
    if os.path.isdir(source):
        if not (paths := data_files(Path(source))):
            raise ValueError(f"{label} holds no CSV, TSV, Parquet or Excel file")
        return [(path.resolve(), str(path)) for path in paths], list(paths.values())
    is_file = source != "-" and os.path.isfile(source)
    return [(Path(source).resolve() if is_file else _save_pipe(source, stack), label)], [{}]


def _save_pipe(source: str, stack: ExitStack) -> Path:
    """Copy a pipe, which can be read only once."""
    with ExitStack() as reading:
        pipe = sys.stdin.buffer if source == "-" else reading.enter_context(open(source, "rb"))
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "table"
        shutil.copyfileobj(pipe, reading.enter_context(copy.open("wb")))
    return copy


def _scratch_copies(
    files: Sequence[TableFile], allowance: float, stack: ExitStack
) -> dict[int, ScratchCopy]:
    """Share out the allowance among the text files, by their numbers."""
    sizes = {n: f.path.stat().st_size for n, f in enumerate(files) if isinstance(f, DelimitedFile)}
    total = sum(sizes.values())
    if not _WORTH_A_COPY < total < allowance:
        return {}
    try:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    except OSError:
        return {}
    return {n: ScratchCopy(folder / str(n), allowance * size / total) for n, size in sizes.items()}
