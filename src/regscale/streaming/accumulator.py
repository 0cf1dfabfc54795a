"""One pass over consecutive chunks, in memory that does not grow with the rows."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from regscale._ext import blocks as kernel
from regscale.data.centring import LARGEST_VARIANCE, SMALLEST_VARIANCE, TINY_MAGNITUDE
from regscale.data.chunks import Chunk, check_chunk, locate_errors
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, merge
from regscale.data.summary import Summary, common_columns, require_same_width
from regscale.data.summary_file import LEVELS, SLOTS
from regscale.data.types import Floats, Indices, Seed
from regscale.data.validation import check_random_state, require_finite
from regscale.runtime.threads import map_threads
from regscale.streaming.memory import BLOCKS, queue_rows, require_memory

_PRODUCTS_BETWEEN_POLLS = 2**32
_LONGEST_STEP = 2**18
_PRODUCTS_WORTH_A_THREAD = 2**25
# Measuring sparse rows has a fixed cost for each block, so they wait until there are this many
# entries, or a few for each entry of a scatter matrix.
_SPARSE_ENTRIES, _SPARSE_ENTRIES_PER_PRODUCT = 2**22, 8


def draw_keys(random_state: Seed, count: int = 1) -> list[int]:
    """Draw the keys that, with a row's position, choose its block."""
    keys = check_random_state(random_state).integers(2**64, size=count, dtype=np.uint64)
    return [int(key) for key in keys]


def summarize_stream(
    chunks: Iterable[Chunk], key: int, *, max_memory: float, start: int = 0, threads: int = 1
) -> Summary | None:
    """Summarise chunks whose first row is at position ``start``. No rows give ``None``."""
    accumulator, columns, position = None, None, start
    for chunk in chunks:
        with locate_errors(position):
            data = check_chunk(chunk)
            if data is None:
                continue
            if accumulator is None:
                require_memory(data.n_columns, max_memory)
                accumulator = _Accumulator(data.n_columns, key, threads)
            require_same_width(accumulator.n_columns, data.n_columns)
            columns = common_columns(columns, tuple(map(str, data.columns or ())) or None)
            accumulator.add(data, position)
        position += data.n_rows
        del chunk, data  # or two chunks would be in memory while the next is read
    return None if accumulator is None else accumulator.finish(columns)


def check_complete(summary: Summary | None, name: str) -> Summary:
    """Refuse what only the whole of the data can show."""
    if summary is None:
        raise ValueError(f"there are no rows in {name}")
    filled = [block for level in summary.levels for block in level if block.weight != 0]
    if not filled:
        raise ValueError("sample_weight is zero for every row")
    weight = sum(block.weight for block in filled)
    if weight == np.inf:
        raise ValueError("sample_weight is too large to sum; rescale it")
    with np.errstate(over="ignore", invalid="ignore"):
        variance = np.sum([block.scatter.diagonal() for block in filled], axis=0) / weight
    magnitude = np.abs([block.mean for block in filled]).max(axis=0)
    for size, refused in (
        ("large", ~(variance < LARGEST_VARIANCE) | (magnitude > 1e140)),
        ("small", (variance < SMALLEST_VARIANCE) & (magnitude > 0) & (magnitude < TINY_MAGNITUDE)),
    ):
        if refused.any():
            name = "y" if refused[-1] else f"column {np.argmax(refused)} of X"
            raise ValueError(f"{name} has values too {size} to square in float64; rescale it")
    return summary


class _Accumulator:
    """The moments of every block so far. Blocks that get no rows never touch their memory."""

    def __init__(self, n_columns: int, key: int, threads: int) -> None:
        width = n_columns + 1
        self.n_columns = n_columns
        self._key, self._threads = key, min(threads, SLOTS)
        self._n_rows = np.zeros(BLOCKS, dtype=np.int64)
        self._weight, self._mean = np.zeros(BLOCKS), np.zeros((BLOCKS, width))
        self._scatter = np.zeros((BLOCKS, width, width))
        self._running = kernel.RunningMoments(
            self._weight, self._mean, self._scatter, queue_rows(width)
        )
        self._sparse_queue: list[tuple[sparse.csr_array, Floats, Floats, Indices]] = []
        self._sparse_entries = 0

    def add(self, data: Dataset, position: int) -> None:
        """Add rows that start at ``position``, keeping no reference to the caller's arrays."""
        X = data.X.tocsr() if data.is_sparse else data.X
        step = max(1, min(_PRODUCTS_BETWEEN_POLLS // (self.n_columns + 1) ** 2, _LONGEST_STEP))
        for first in range(0, data.n_rows, step):
            rows = slice(first, first + step)
            y = data.y[rows]
            weights = np.ones(len(y)) if data.weights is None else data.weights[rows]
            blocks = np.empty(len(y), dtype=np.intp)
            kernel.deal(self._key, position + first, LEVELS, SLOTS, blocks)
            self._n_rows += np.bincount(blocks, minlength=BLOCKS)
            if data.is_sparse:
                self._add_sparse(X[rows], y, weights, blocks)
            elif not self._add_dense(X[rows], y, weights, blocks):
                require_finite(X, "X")
                raise ValueError("X, y or sample_weight is too large for float64; rescale it")

    def finish(self, columns: tuple[str, ...] | None) -> Summary:
        """Empty the queues and hand over the blocks."""
        self._flush_sparse()
        queued = [int(block) for block in np.flatnonzero(self._n_rows)]
        map_threads(self._running.finish, queued, self._threads)
        zeros = Moments.empty(self.n_columns)
        blocks = [
            self._moments(block) if weight else Moments(int(rows), 0.0, zeros.mean, zeros.scatter)
            for block, (rows, weight) in enumerate(zip(self._n_rows, self._weight, strict=True))
        ]
        levels = tuple(tuple(blocks[level::LEVELS]) for level in range(LEVELS))
        return Summary(levels, frozenset([self._key]), columns)

    def _moments(self, block: int) -> Moments:
        rows, weight = int(self._n_rows[block]), float(self._weight[block])
        return Moments(rows, weight, self._mean[block], self._scatter[block])

    def _add_dense(self, X: Floats, y: Floats, weights: Floats, blocks: Indices) -> bool:
        """Give each thread its own slots, so that the result does not depend on their number."""
        add = partial(self._running.add, X, y, weights, blocks)
        if X.size * X.shape[1] < _PRODUCTS_WORTH_A_THREAD:
            return add(0, BLOCKS)
        edges = [LEVELS * (SLOTS * thread // self._threads) for thread in range(self._threads + 1)]
        return all(map_threads(lambda span: add(*span), list(pairwise(edges)), self._threads))

    def _add_sparse(self, X: sparse.csr_array, y: Floats, weights: Floats, blocks: Indices) -> None:
        self._sparse_queue.append((X.copy(), y.copy(), weights.copy(), blocks))
        self._sparse_entries += X.nnz + 2 * len(y) + 100  # the arrays' own overhead counts too
        limit = max(_SPARSE_ENTRIES, _SPARSE_ENTRIES_PER_PRODUCT * self.n_columns**2)
        if self._sparse_entries >= limit:
            self._flush_sparse()

    def _flush_sparse(self) -> None:
        if not self._sparse_queue:
            return
        matrices, *vectors = zip(*self._sparse_queue, strict=True)
        y, weights, blocks = map(np.concatenate, vectors)
        data = Dataset(sparse.vstack(matrices, format="csr"), y, weights)
        self._sparse_queue, self._sparse_entries = [], 0

        def add(block: int) -> None:
            self._running.finish(block)
            total = merge([self._moments(block), Moments.of(data, np.flatnonzero(blocks == block))])
            self._weight[block], self._mean[block] = total.weight, total.mean
            self._scatter[block] = total.scatter

        map_threads(add, np.flatnonzero(np.bincount(blocks)).tolist(), self._threads)
