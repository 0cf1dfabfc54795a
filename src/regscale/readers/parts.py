"""One file of a table: the first pass over it, and reading its rows again."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from regscale.readers.batch import Batch
from regscale.readers.conversion import from_numpy, from_texts
from regscale.readers.formats import TableFile
from regscale.readers.names import find_names
from regscale.readers.parquet import ParquetFile
from regscale.readers.progress import progress_bar
from regscale.readers.sampling import Reservoir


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
    keys: dict[str, str]  # the columns that the file's folders stand for, with their values
    copy: ScratchCopy | None = None
    rows: range = range(0)
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return *self.file.names, *self.keys

    def with_keys(self, batch: Batch) -> Batch:
        """Add the columns that the folders stand for."""
        for name, value in self.keys.items():
            column = from_texts([value]).take(from_numpy(np.zeros(len(batch), dtype=np.intp)))
            batch = replace(batch, table=batch.table.append_column(name, column))
        return batch

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Yield the rows with the given columns, whatever their order or case in this file."""
        own, n_rows = self.own_names(names), 0
        for batch in self._read():
            n_rows += len(batch)
            if len(batch):
                yield self.with_keys(batch).select(own, names)
        if n_rows != len(self.rows):
            raise ValueError(f"{self.file.label} changed while it was being read")

    def own_names(self, names: Sequence[str]) -> list[str]:
        """Return this file's spelling of each name."""
        return find_names(names, self.names, self.file.label)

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


def survey(n_columns: int, progress: bool, part: FilePart) -> tuple[FilePart, Reservoir]:
    """Count, check and sample a whole file's rows in one pass."""
    sample, notes, copy = Reservoir(n_columns), list(part.file.notes), part.copy
    with progress_bar("scanning", progress) as bar:
        for batch in part.file.batches(notes):
            sample.add(part.number, part.with_keys(batch))
            if copy:
                copy.add(batch)
            bar.update(len(batch))
    copy = copy if copy and copy.complete and copy.n_batches else None
    return replace(part, rows=range(sample.n_rows), notes=tuple(notes), copy=copy), sample
