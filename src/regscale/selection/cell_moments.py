"""The moments of any subset of the rows, from those of the folds' cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, merge
from regscale.data.types import Indices
from regscale.selection.folds import Folds, Subset
from regscale.selection.subsamples import Step


class CellMoments:
    """Reads only the rows that whole cells do not account for.

    Where splits list their cells a fold at a time, a fold is merged by doubling, once for the split
    that holds it out and for the subsamples that end in it. Rounding does not depend on who asks.
    """

    def __init__(self, source: Data, folds: Folds, cells: list[Moments]) -> None:
        self._source, self._folds, self._cells = source, folds, cells
        self._merged: dict[tuple[int, ...], Moments] = {}
        self._most_merged = len(cells) // folds.fold_cells * (folds.fold_cells.bit_length() - 1)

    def of_all(self) -> Moments:
        """Return the moments of every row."""
        return self._add(self._cells, Subset(rows=self._folds.loose))

    def of(self, subset: Subset) -> Moments:
        """Return the moments of a subset."""
        return self._add([], subset)

    def of_steps(self, steps: list[Step]) -> Iterator[Moments]:
        """Yield the moments of each of some nested training sets."""
        base, cells, n_loose = list[Moments](), list[int](), 0
        for added, partial in steps:
            cells, n_loose = cells + added.cells.tolist(), n_loose + len(added.rows)
            if len(cells).bit_count() == 1 and len(cells) <= self._folds.fold_cells and not n_loose:
                base = [self._by_doubling(tuple(cells))]
            else:
                base = [self._add(base, added)]
            yield self._add_rows(base, partial) if len(partial) else base[0]

    def _add(self, base: Sequence[Moments], subset: Subset) -> Moments:
        cells, length = subset.cells.tolist(), self._folds.fold_cells
        length = 1 if len(cells) % length else length
        runs = (tuple(cells[start : start + length]) for start in range(0, len(cells), length))
        blocks = [*base, *map(self._by_doubling, runs)]
        if len(subset.rows) and isinstance(self._source, Dataset):
            blocks.append(Moments.of(self._source, np.sort(subset.rows)))
        return merge(blocks or [Moments.empty(self._source.n_columns)])

    def _add_rows(self, base: Sequence[Moments], rows: Indices) -> Moments:
        """Add rows. Of a cell that they nearly fill, the other rows are the fewer to read."""
        assert isinstance(self._source, Dataset)
        rounded, spare = self._folds.round_up(rows)
        found = None
        if len(spare):
            found = self._add(base, rounded).without(Moments.of(self._source, spare))
        return found or self._add(base, Subset(rows=rows))

    def _by_doubling(self, run: tuple[int, ...]) -> Moments:
        if len(run) == 1:
            return self._cells[run[0]]
        if (found := self._merged.get(run)) is None:
            half = len(run) // 2
            found = merge([self._by_doubling(run[:half]), *(self._cells[c] for c in run[half:])])
            if len(self._merged) >= self._most_merged:  # another repeat has begun
                self._merged = {}
            self._merged[run] = found
        return found
