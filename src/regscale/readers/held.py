"""A table that is held in memory: a workbook's sheet, or a data frame."""

from collections.abc import Iterator
from dataclasses import dataclass

from regscale.readers.batch import Batch

_BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class HeldTable:
    """It offers what `DelimitedFile` does."""

    label: str
    rows: Batch
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    separator = ","

    @property
    def names(self) -> tuple[str, ...]:
        """The column names."""
        return tuple(self.rows.names)

    def batches(self, notes: list[str]) -> Iterator[Batch]:
        """Yield every row."""
        size = max(_BATCH_CELLS // len(self.names), 1000)
        return (self.rows.slice(start, start + size) for start in range(0, len(self.rows), size))
