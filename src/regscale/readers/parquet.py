"""Reading Parquet files in batches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regscale.readers.batch import Batch, with_usual_type
from regscale.readers.names import unique_names

SUFFIXES = (".parquet", ".pq")
_MAGIC = b"PAR1"
_BATCH_CELLS = 2**20
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


@dataclass(frozen=True)
class ParquetFile:
    """A Parquet file. It offers what `DelimitedFile` does."""

    path: Path
    label: str
    names: tuple[str, ...]
    stored: tuple[str, ...]  # the same names, as the file spells them
    notes: tuple[str, ...] = ()
    separator = ","

    def batches(self, notes: list[str]) -> Iterator[Batch]:
        """Yield every row."""
        return self.read(range(2**62))

    def read(self, rows: range) -> Iterator[Batch]:
        """Yield the row groups that hold the given rows."""
        size, stored = max(_BATCH_CELLS // len(self.names), 1000), list(self.stored)
        with _open(self.path, self.label) as file:
            stop = 0
            for group in range(file.num_row_groups):
                start, stop = stop, stop + file.metadata.row_group(group).num_rows
                if stop <= rows.start or start >= rows.stop:
                    continue
                for part in file.iter_batches(size, [group], stored, use_threads=False):
                    arrays = [with_usual_type(part.column(n), part.schema.field(n)) for n in stored]
                    positions = start + np.arange(len(part))
                    batch = Batch.of(arrays, self.names, f"{self.label}, row", positions + 1)
                    yield batch.take(
                        np.flatnonzero((rows.start <= positions) & (positions < rows.stop))
                    )
                    start += len(part)


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet, even if cut short, and not text that happens to start like it."""
    with path.open("rb") as file:
        start = file.read(16)
        if not start.startswith(_MAGIC):
            return False
        file.seek(-len(_MAGIC), os.SEEK_END)
        is_binary = any(byte < ord(" ") and byte not in b"\t\r\n" for byte in start)
        return is_binary or file.read() == _MAGIC or path.suffix.lower() in SUFFIXES


def open_parquet(path: Path, label: str) -> ParquetFile:
    """Read a file's names."""
    with _open(path, label) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith(_UNNAMED_INDEX)]
    if not names:
        raise ValueError(f"{label} has no columns")
    if len(set(names)) < len(names):
        raise ValueError(f"{label} has two columns of the same name; rename one")
    return ParquetFile(path, label, unique_names(names), tuple(names))


@contextmanager
def _open(path: Path, label: str) -> Iterator[Any]:
    from pyarrow import parquet  # slow to import

    try:
        # In nanoseconds, a date outside 1677 to 2262 would wrap round.
        options = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
        with parquet.ParquetFile(path, **options) as file:
            yield file
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{label} is damaged or is not Parquet: {error}") from None
