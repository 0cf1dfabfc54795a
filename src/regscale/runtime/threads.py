"""Python threads over nogil kernels, with BLAS held to one thread and Ctrl-C passed on."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from regscale.runtime.blas_limit import single_threaded_blas

__all__ = ["count_cores", "map_threads", "poll", "single_threaded_blas"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def poll() -> None:
    """Stop here if the job was interrupted. Long computations call this several times a second.

    In the main thread, running any Python code delivers Ctrl-C. Workers get no signals, so they
    check a flag that the waiting thread sets.
    """
    cancelled = getattr(_worker, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def count_cores() -> int:
    """Return the cores that this process may use, under its affinity mask and CPU quota."""
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


def map_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    progress: str | None = None,
) -> list[Result]:
    """Apply ``function`` to each item, in order, with a bar on stderr if ``progress`` names one.

    BLAS runs on one thread whatever ``threads`` is, so the results do not depend on it.
    """
    with single_threaded_blas(), _progress_bar(progress, len(items)) as advance:

        def run(item: Item) -> Result:
            poll()
            result = function(item)
            advance()
            return result

        if threads == 1 or len(items) <= 1:
            return [run(item) for item in items]
        return _map_in_pool(run, items, threads)


def _map_in_pool(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    cancelled = threading.Event()

    def run(item: Item) -> Result:
        _worker.cancelled = cancelled
        with single_threaded_blas():  # some libraries keep a limit for each thread
            return function(item)

    # Five equal tasks on two cores would take three rounds, the last half idle. So the tasks left
    # over start at once on extra threads, and the system shares the cores among all. That keeps
    # within `threads` cores only if there are no more.
    left_over = len(items) % threads if threads >= count_cores() else 0
    with ThreadPoolExecutor(threads) as pool, ThreadPoolExecutor(threads) as extra:
        try:
            futures = [extra.submit(run, item) for item in items[:left_over]]
            futures += [pool.submit(run, item) for item in items[left_over:]]
            pending = set(futures)
            while pending:
                # The timeout lets Ctrl-C through on platforms where a bare wait would not.
                done, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
                poll()
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            cancelled.set()


@contextmanager
def _progress_bar(label: str | None, total: int) -> Iterator[Callable[[], object]]:
    if label is None:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=label, leave=False) as bar:
        yield bar.update
