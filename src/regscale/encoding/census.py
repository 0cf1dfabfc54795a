"""Counting every distinct cell of some columns, since a sample can miss the rare ones."""

from dataclasses import dataclass, field

import numpy as np

from regscale.data.types import Indices
from regscale.readers.batch import MIXED, Batch, concatenate
from regscale.readers.cells import Cells, factorize

MOST_DISTINCT = 100_000


@dataclass
class Census:
    """The distinct cells of each column, with their counts. None marks one that has too many."""

    columns: dict[str, list[Cells] | None] = field(default_factory=dict)

    def add(self, cells: Cells) -> None:
        """Count some more rows of one column."""
        held = self.columns.setdefault(cells.name, [])
        if held is None or not len(cells):
            return
        held.append(_condensed(cells))
        if sum(map(len, held)) > 2 * MOST_DISTINCT:
            merged = _merged(held)
            self.columns[cells.name] = [merged] if len(merged) <= MOST_DISTINCT else None

    def update(self, later: "Census") -> None:
        """Add the counts of later rows."""
        for name, held in later.columns.items():
            if held is None:
                self.columns[name] = None
            for cells in held or ():
                self.add(cells)

    def complete(self) -> dict[str, Cells]:
        """Return the columns that were counted in full."""
        merged = (_merged(held) for held in self.columns.values() if held)
        return {cells.name: cells for cells in merged if len(cells) <= MOST_DISTINCT}


def _merged(pieces: list[Cells]) -> Cells:
    batch = concatenate([cells.batch for cells in pieces])
    counts = np.concatenate([np.asarray(cells.counts) for cells in pieces])
    return _condensed(Cells(batch, pieces[0].name, counts))


def _condensed(cells: Cells) -> Cells:
    """Keep the first of each distinct cell, with the number of rows that it stands for."""
    array = cells.array
    codes: Indices = factorize(array.field("text") if array.type == MIXED else array)[0] + 1
    counts = np.bincount(codes, cells.counts).astype(np.intp)
    first = np.full(len(counts), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    rows = np.sort(first[counts > 0])
    batch: Batch = cells.batch.select([cells.name]).take(rows)
    return Cells(batch, cells.name, counts[codes[rows]])
