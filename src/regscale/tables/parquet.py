"""Reading Parquet files in chunks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regscale.tables.names import unique_names
from regscale.tables.records import Rows, between

MAGIC = b"PAR1"


@dataclass(frozen=True)
class ParquetFile:
    """A Parquet file. It offers what `DelimitedFile` does."""

    path: Path
    label: str
    stored: dict[str, str]  # the name in the file, for each tidied name
    n_rows: int
    notes: tuple[str, ...] = ()
    point_is_usual = True

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return tuple(self.stored)

    def chunks(
        self, rows: Rows, columns: Mapping[str, str | None], size: int
    ) -> Iterator[pd.DataFrame]:
        """Yield the given rows, at most ``size`` at a time."""
        stored = [self.stored[name] for name in columns]
        with _open(self.path, self.label) as file:
            stop = 0
            for group in range(file.num_row_groups):
                start, stop = stop, stop + file.metadata.row_group(group).num_rows
                if len(between(rows, start, stop)) == 0:
                    continue
                for batch in file.iter_batches(size, [group], stored, use_threads=False):
                    taken = np.asarray(between(rows, start, start + len(batch)))
                    if len(taken):
                        yield self._frame(batch.take(taken - start).select(stored), taken, columns)
                    start += len(batch)

    def _frame(self, batch: Any, rows: Any, names: Iterable[str]) -> pd.DataFrame:
        frame: pd.DataFrame = batch.to_pandas(
            ignore_metadata=True, date_as_object=False, integer_object_nulls=True
        )
        frame.index = pd.MultiIndex.from_product([[f"{self.label}, row"], rows + 1])
        return frame.set_axis(list(names), axis="columns")


def open_parquet(path: Path, label: str) -> ParquetFile:
    """Read a file's names and its number of rows."""
    with _open(path, label) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        if len(set(names)) < len(names):
            raise ValueError(f"{label} has two columns of the same name; rename one")
        stored = dict(zip(unique_names(names), names, strict=True))
        return ParquetFile(path, label, stored, file.metadata.num_rows)


@contextmanager
def _open(path: Path, label: str) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError(
            f"{label} is a Parquet file, which needs the parquet extra: "
            'pip install ".[parquet]" in the regscale folder'
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{label} is damaged or is not Parquet: {error}") from None
