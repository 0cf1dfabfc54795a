"""One file of a table: the first pass over it, and reading its rows again."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from regscale.readers.batch import Batch
from regscale.readers.delimited import DelimitedFile, open_delimited
from regscale.readers.held import HeldTable
from regscale.readers.names import find_names
from regscale.readers.options import ReadOptions
from regscale.readers.parquet import ParquetFile, is_parquet, open_parquet
from regscale.readers.progress import progress_bar
from regscale.readers.sampling import Reservoir
from regscale.readers.workbook import is_workbook, open_workbook
from regscale.runtime.spelling import option

TableFile: TypeAlias = DelimitedFile | ParquetFile | HeldTable


@dataclass
class ScratchCopy:
    """A temporary file of parsed rows, which is quicker to read than the text.

    It only saves time, so it is given up if it outgrows its allowance or the disk.
    """

    path: Path
    allowance: float
    n_batches: int = 0
    complete: bool = True

    def add(self, batch: Batch) -> None:
        """Append some rows."""
        if not self.complete:
            return
        self.complete = False
        with suppress(OSError), self.path.open("ab") as file:
            pickle.dump(batch, file, protocol=5)
            file.flush()
            self.complete = file.tell() <= self.allowance
        self.n_batches += 1
        if not self.complete:
            self.path.unlink(missing_ok=True)

    def batches(self) -> Iterator[Batch]:
        """Yield the rows again."""
        with self.path.open("rb") as file:
            for _ in range(self.n_batches):
                yield pickle.load(file)


@dataclass(frozen=True, eq=False)
class FilePart:
    """Consecutive rows of one file, which is the table's file of that ``number``."""

    file: TableFile
    number: int
    rows: range
    notes: tuple[str, ...]
    copy: ScratchCopy | None = None

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Yield the rows with the given columns, whatever their order or case in this file."""
        own, n_rows = self.own_names(names), 0
        for batch in self._read():
            n_rows += len(batch)
            if len(batch):
                yield batch.select(own, names)
        if n_rows != len(self.rows):
            raise ValueError(f"{self.file.label} changed while it was being read")

    def own_names(self, names: Sequence[str]) -> list[str]:
        """Return this file's spelling of each name."""
        return find_names(names, self.file.names, self.file.label)

    def _read(self) -> Iterator[Batch]:
        if isinstance(self.file, ParquetFile):
            yield from self.file.read(self.rows)
            return
        start = 0
        for batch in self.copy.batches() if self.copy else self.file.batches([]):
            first, last = max(self.rows.start - start, 0), min(self.rows.stop - start, len(batch))
            yield batch.take(np.arange(first, last))
            if (start := start + len(batch)) >= self.rows.stop:
                break


def open_file(options: ReadOptions, named: tuple[Path, str]) -> TableFile:
    """Find a file's format and its names."""
    path, label = named
    if is_workbook(path):
        return open_workbook(path, label, options)
    if options.sheet is not None:
        raise ValueError(f"{option('sheet')} needs a workbook, and {label} is not one")
    return open_parquet(path, label) if is_parquet(path) else open_delimited(path, label, options)


def survey(
    n_columns: int, progress: bool, job: tuple[int, TableFile, ScratchCopy | None]
) -> tuple[FilePart, Reservoir]:
    """Count, check and sample a file's rows in one pass."""
    number, file, copy = job
    sample, notes = Reservoir(n_columns), list(file.notes)
    with progress_bar("scanning", progress) as bar:
        for batch in file.batches(notes):
            sample.add(number, batch)
            if copy:
                copy.add(batch)
            bar.update(len(batch))
    copy = copy if copy and copy.complete and copy.n_batches else None
    return FilePart(file, number, range(sample.n_rows), tuple(notes), copy), sample
