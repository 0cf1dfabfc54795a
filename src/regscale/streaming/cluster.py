"""Summaries as a Dask tree reduction.

Each task is a pure function of its rows, its key and its position, so Dask can run it again after
losing a worker, and no block is lost or counted twice.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import dask

from regscale.data.summary import Summary, combine
from regscale.data.types import Seed
from regscale.streaming.accumulator import check_complete, draw_keys, summarize_stream
from regscale.streaming.chunks import Chunk
from regscale.streaming.memory import DEFAULT_MAX_MEMORY, require_memory

Reader: TypeAlias = Callable[[], Iterable[Chunk]] | list[Chunk]

_FAN_IN = 4  # a merge holds this many summaries and its result


def summarize_parts(
    readers: Sequence[Reader],
    n_columns: int,
    *,
    client: Any = None,
    lengths: Sequence[int] | None = None,
    random_state: Seed = None,
    max_memory: float = DEFAULT_MAX_MEMORY,
    progress: bool = False,
) -> Summary:
    """Summarise the chunks that each of ``readers`` returns, in one task a reader.

    A reader is a callable that returns chunks, or a delayed list of them. With ``lengths``, the
    rows of each, the blocks are those of one stream over them all. Without, each is dealt alone.
    ``client`` defaults to the current one, and without any the tasks run on Dask's threads.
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
    summary = _compute(leaves, client or _current_client(), progress) if leaves else None
    return check_complete(summary, "X")


def _summarize_part(
    reader: Reader, key: int, start: int, length: int | None, *, max_memory: float
) -> Summary | None:
    chunks = reader() if callable(reader) else reader
    summary = summarize_stream(chunks, key, max_memory=max_memory, start=start)
    found = 0 if summary is None else summary.n_rows
    if length not in (None, found):
        raise ValueError(
            f"the part of X that starts at row {start:,} should have {length:,} rows and has "
            f"{found:,}: its size is wrongly declared, or the data changed while being read"
        )
    return summary


def _merge_parts(*parts: Summary | None) -> Summary | None:
    filled = [part for part in parts if part is not None]
    return combine(*filled) if filled else None


def _tree(nodes: list[Any]) -> Any:
    while len(nodes) > 1:
        groups = (nodes[first : first + _FAN_IN] for first in range(0, len(nodes), _FAN_IN))
        nodes = [dask.delayed(_merge_parts)(*group) for group in groups]
    return nodes[0]


def _current_client() -> Any:
    """Return the client whose ``get`` is Dask's scheduler. The local ones are plain functions."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def _compute(leaves: list[Any], client: Any, progress: bool) -> Any:
    from tqdm import tqdm
    from tqdm.dask import TqdmCallback

    if client is None:
        with (
            TqdmCallback(tqdm_class=tqdm, desc="summarize", leave=False)
            if progress
            else nullcontext()
        ):
            return _tree(leaves).compute()
    from distributed import as_completed

    # Holding a part's future would keep its summary in memory to the end. So progress, and any
    # error, is read from a tiny task that depends on each part.
    futures = client.compute([_tree(leaves), *map(dask.delayed(bool), leaves)])
    try:
        finished = as_completed(futures, loop=client.loop)
        for future in tqdm(finished, "summarize", len(futures), leave=False, disable=not progress):
            if future.status != "finished":
                future.result()
        return futures[0].result()
    finally:
        client.cancel(futures)
