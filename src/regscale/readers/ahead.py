"""Working ahead of a consumer on other cores, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

from regscale.runtime.spelling import with_spelling
from regscale.runtime.threads import count_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more than this would outrun any consumer


def _count_threads() -> int:
    """Keep within Arrow's setting, which a user may lower, and which ignores a CPU quota."""
    wanted = int(min(pa.cpu_count(), _MOST_THREADS))
    # Learning the quota is slow, and a second thread does no harm under one.
    return wanted if wanted <= 2 else min(wanted, count_cores())


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Do as `map` does, on as many threads as are allowed."""
    items = iter(items)
    first = list(islice(items, 2))
    items, threads = chain(first, items), _count_threads() if len(first) > 1 else 1
    del first
    if threads == 1:
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(with_spelling(function), item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items, while a thread makes the next few."""
    if _count_threads() == 1:
        yield from items
        return
    pool, items = ThreadPoolExecutor(1), iter(items)
    try:
        pending = deque(pool.submit(with_spelling(list), islice(items, 1)) for _ in range(3))
        while found := pending.popleft().result():
            pending.append(pool.submit(with_spelling(list), islice(items, 1)))
            yield found.pop()
    finally:
        pool.shutdown(cancel_futures=True)
