"""A uniform sample of rows that go by once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regscale.readers.batch import Batch, concatenate

_WHOLE_CELLS = 3_000_000
_WHOLE_ROWS = (1_000, 100_000)
_SAMPLED_SHARE = 1 / 4  # of the rows of the largest table that is used whole


@dataclass
class Reservoir:
    """Keeps every row of a small table, and of a larger one the rows of lowest priority.

    A row's priority is a hash of its position, so the sample is the same however the rows are
    batched or stored, and is fair to a sorted file.
    """

    n_columns: int
    n_rows: int = 0
    cutoff: float = 1.0
    held: list[tuple[int, Batch, NDArray[np.float64]]] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        """Whether no row was left out."""
        return self.n_rows <= self._most_whole

    def add(self, file: int, batch: Batch) -> None:
        """Consider some rows of the file with that number."""
        self._hold(file, batch, _priorities(file, self.n_rows + np.arange(len(batch))))
        self.n_rows += len(batch)
        self._prune(slack=3)

    def update(self, later: "Reservoir") -> None:
        """Consider what was kept of later rows."""
        self.n_rows += later.n_rows
        for entry in later.held:
            self._hold(*entry)
        self._prune(slack=3)

    def batches(self) -> Iterator[tuple[int, Batch]]:
        """Yield the sample in the order of the rows, with the number of each file."""
        self._prune(slack=1)
        return ((file, batch) for file, batch, _ in self.held)

    def sample(self) -> Batch:
        """Return the sample, if all its batches have the same names."""
        return concatenate([batch for _, batch in self.batches()])

    @property
    def _most_whole(self) -> int:
        return int(np.clip(_WHOLE_CELLS // self.n_columns, *_WHOLE_ROWS))

    def _hold(self, file: int, batch: Batch, priorities: NDArray[np.float64]) -> None:
        if len(rows := np.flatnonzero(priorities <= self.cutoff)):
            self.held.append((file, batch.take(rows), priorities[rows]))

    def _prune(self, slack: int) -> None:
        size = max(int(_SAMPLED_SHARE * self._most_whole), _WHOLE_ROWS[0])
        if self.is_whole or sum(len(batch) for _, batch, _ in self.held) <= slack * size:
            return
        held, self.held = self.held, []
        priorities = np.concatenate([entry[2] for entry in held])
        self.cutoff = float(np.partition(priorities, size - 1)[size - 1])
        for entry in held:
            self._hold(*entry)


def _priorities(file: int, positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """Spread rows evenly over (0, 1), by the SplitMix64 hash."""
    x = (positions.astype(np.uint64) + np.uint64(file << 40)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((x ^ (x >> np.uint64(31))) / 2.0**64)
