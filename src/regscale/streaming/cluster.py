"""Summaries as a Dask tree reduction.

Each task is a pure function of its rows, its key and its position, so Dask can run it again after
losing a worker, and no block is lost or counted twice.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import dask

from regscale.data.chunks import Chunk, require_length
from regscale.data.partitions import collection_reducer, count_columns
from regscale.data.summary import Summary, combine
from regscale.data.types import Seed
from regscale.runtime.cluster import reduce_tree
from regscale.streaming.accumulator import check_complete, draw_keys, summarize_stream
from regscale.streaming.memory import DEFAULT_MAX_MEMORY, require_memory

Reader: TypeAlias = Callable[[], Iterable[Chunk]]


def summarize_collections(
    X: Any, y: Any, weights: Any, *, random_state: Seed, max_memory: float, progress: bool
) -> Summary:
    """Summarise a Dask X. ``y`` and ``weights`` may be collections too, or in memory."""
    require_memory(count_columns(X), max_memory)
    vectors = {"y": y, "sample_weight": weights}
    reducer = collection_reducer(X, vectors, progress, label="summarize", once=True)
    (key,) = draw_keys(random_state)
    return check_complete(reducer(partial(_summarize_chunk, key, max_memory), _merge_parts), "X")


def _summarize_chunk(key: int, max_memory: float, chunk: Chunk, start: int) -> Summary | None:
    return summarize_stream([chunk], key, max_memory=max_memory, start=start)


def summarize_parts(
    readers: Sequence[Reader],
    n_columns: int,
    *,
    client: Any = None,
    lengths: Sequence[int] | None = None,
    random_state: Seed = None,
    max_memory: float = DEFAULT_MAX_MEMORY,
    progress: bool = False,
    patience: float = math.inf,
) -> Summary:
    """Summarise the chunks that each of ``readers`` returns, in one task a reader.

    A reader is a callable that returns chunks, and may be delayed. With ``lengths``, the
    rows of each, the blocks are those of one stream over them all. Without, each is dealt alone.
    ``client`` defaults to the current one, and without any the tasks run on Dask's threads.
    ``patience`` is as in `wait_for`.
    """
    require_memory(n_columns, max_memory)
    plans: list[tuple[int, int, int | None]]
    if lengths is None:
        plans = [(key, 0, None) for key in draw_keys(random_state, len(readers))]
    else:
        (key,) = draw_keys(random_state)
        plans = [(key, end - n, n) for end, n in zip(accumulate(lengths), lengths, strict=True)]
    task = dask.delayed(partial(_summarize_part, max_memory=max_memory), name="summarize")
    leaves = [task(reader, *plan) for reader, plan in zip(readers, plans, strict=True)]
    label = "summarize" if progress else None
    summary = reduce_tree(leaves, _merge_parts, label, client, patience) if leaves else None
    return check_complete(summary, "X")


def _summarize_part(
    reader: Reader, key: int, start: int, length: int | None, *, max_memory: float
) -> Summary | None:
    summary = summarize_stream(reader(), key, max_memory=max_memory, start=start)
    require_length(0 if summary is None else summary.n_rows, length, start)
    return summary


def _merge_parts(*parts: Summary | None) -> Summary | None:
    filled = [part for part in parts if part is not None]
    return combine(*filled) if filled else None
