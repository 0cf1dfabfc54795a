"""A table in one file, a folder of files or standard input, read in chunks."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from regscale.tables.delimited import DelimitedFile, TextOptions, open_delimited
from regscale.tables.names import find_names
from regscale.tables.parquet import MAGIC, ParquetFile, open_parquet
from regscale.tables.records import Rows, between

# Applies a function to items and yields the results in order, like `map`, perhaps on a cluster.
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

MAX_COLUMNS = 10_000
_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq"}
_CHUNK_CELLS = 2**21
_SAMPLE_CELLS = 3_000_000
_SAMPLE_ROWS = (1_000, 100_000)


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of one file."""

    file: DelimitedFile | ParquetFile
    rows: Rows

    def chunks(self, columns: Mapping[str, str | None], size: int) -> Iterator[pd.DataFrame]:
        """Yield the rows with the given columns, whatever their order or case in this file."""
        own = find_names(columns, self.file.names, self.file.label)
        for frame in self.file.chunks(
            self.rows, dict(zip(own, columns.values(), strict=True)), size
        ):
            yield frame[own].set_axis(list(columns), axis="columns")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one or more files, in order. The first file gives the column names."""

    label: str
    files: tuple[DelimitedFile | ParquetFile, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return self.files[0].names

    @property
    def n_rows(self) -> int:
        """Number of rows in all the files."""
        return sum(file.n_rows for file in self.files)

    @property
    def point_is_usual(self) -> bool:
        """Whether the files' format makes a decimal comma unlikely."""
        return all(file.point_is_usual for file in self.files)

    def find(self, wanted: Iterable[str]) -> list[str]:
        """Return the table's own spelling of each name."""
        hint = " (if these are not its names, give --header-line or --separator)"
        return [find_names([name], self.names, self.label, hint)[0] for name in wanted]

    def parts(self, rows: Rows | None = None) -> list[Part]:
        """Locate the given rows, or all of them, in the files."""
        rows = range(self.n_rows) if rows is None else rows
        parts, start = [], 0
        for file in self.files:
            own = between(rows, start, start + file.n_rows)
            if len(own) and isinstance(own, range):
                parts.append(Part(file, range(own.start - start, own.stop - start)))
            elif len(own):
                parts.append(Part(file, np.asarray(own) - start))
            start += file.n_rows
        return parts

    def sample(self, names: Sequence[str], mapper: Mapper = map) -> pd.DataFrame:
        """Read a uniform sample of the rows, in their order. A small table is read whole.

        The sample depends on the table's shape alone, so an encoding learnt from it is the same
        however the rows are read afterwards, and is fair to a sorted file.
        """
        size = int(np.clip(_SAMPLE_CELLS // len(self.names), *_SAMPLE_ROWS))
        rows = None
        if size < self.n_rows:
            rows = np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))
        read = partial(_read_text, dict.fromkeys(names), size)
        frames: list[pd.DataFrame] = [f for part in mapper(read, self.parts(rows)) for f in part]
        return pd.concat(frames)


@contextmanager
def open_table(source: str, options: TextOptions, mapper: Mapper = map) -> Iterator[Table]:
    """Open a file, a folder, or ``-`` for standard input."""
    label = "standard input" if source == "-" else source
    with ExitStack() as stack:
        if os.path.isdir(source):
            paths = [(path.resolve(), str(path)) for path in data_files(Path(source))]
            if not paths:
                raise ValueError(f"{label} holds no CSV, TSV or Parquet file")
        elif source != "-" and os.path.isfile(source):
            paths = [(Path(source).resolve(), label)]
        else:
            # A pipe can be read only once, and the table is read several times.
            with ExitStack() as reading:
                pipe = (
                    sys.stdin.buffer if source == "-" else reading.enter_context(open(source, "rb"))
                )
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "table"
                shutil.copyfileobj(pipe, reading.enter_context(copy.open("wb")))
            paths = [(copy, label)]
        table = Table(label, tuple(mapper(partial(_open_file, options), paths)))
        require_few_columns(len(table.names), f"{label} has", "save fewer")
        yield table


def data_files(folder: Path) -> list[Path]:
    """List the tables in and below a folder, without hidden files and markers like _SUCCESS."""
    return sorted(
        path
        for path in folder.rglob("*")
        if _SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:])
        and path.suffix.lower() in {*_SUFFIXES, ".gz", ".bz2", ".xz"}
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
        and path.is_file()
    )


def chunk_rows(n_columns: int) -> int:
    """Return how many rows to hold at a time."""
    return max(_CHUNK_CELLS // n_columns, 1)


def require_few_columns(count: int, subject: str, remedy: str) -> None:
    """Refuse a table too wide for work that goes column by column."""
    if count > MAX_COLUMNS:
        raise ValueError(
            f"{subject} {count:,} columns and the limit is {MAX_COLUMNS:,}; {remedy}, or "
            "pass the matrix to the Python functions, which have no such limit"
        )


def _open_file(options: TextOptions, named: tuple[Path, str]) -> DelimitedFile | ParquetFile:
    path, label = named
    with path.open("rb") as stream:
        is_parquet = stream.read(len(MAGIC)) == MAGIC
    return open_parquet(path, label) if is_parquet else open_delimited(path, label, options)


def _read_text(columns: Mapping[str, None], size: int, part: Part) -> list[pd.DataFrame]:
    return list(part.chunks(columns, size))
