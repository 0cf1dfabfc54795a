"""Python threads over nogil kernels, with BLAS held to one thread and Ctrl-C passed on."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TURN_SECONDS = 0.02
_worker = threading.local()


def poll() -> None:
    """Stop here if the job was interrupted. Long computations call this several times a second.

    In the main thread, running any Python code delivers Ctrl-C. Workers get no signals, so they
    ask their job, which may also have them wait for another task's turn.
    """
    job = getattr(_worker, "job", None)
    if job is not None:
        job.poll()


@cache
def _blas_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide, so overlapping callers share it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._limiter = _blas_pools().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limiter.restore_original_limits()


single_threaded_blas = _BlasLimit()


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
        return _Job(threads).map(run, items)


class _Job:
    """Tasks that share a number of seats, one for each thread that may run at a time.

    Five equal tasks on two threads would take three rounds, the last half idle. So the tasks that
    do not divide evenly start at once, on threads of their own, and all take turns in the seats.
    """

    def __init__(self, seats: int) -> None:
        self._seats = self._free = seats
        self._lock = threading.Lock()
        self._waiting: deque[threading.Event] = deque()
        self._cancelled = False

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        def seated(item: Item) -> Result:
            _worker.job = self
            self._sit()
            try:
                return function(item)
            finally:
                self._rise()

        extra = len(items) % self._seats
        with ThreadPoolExecutor(self._seats) as pool, ThreadPoolExecutor(self._seats) as side:
            try:
                futures = [
                    (side if place < extra else pool).submit(seated, item)
                    for place, item in enumerate(items)
                ]
                pending = set(futures)
                while pending:
                    # The timeout lets Ctrl-C through on platforms where a bare wait would not.
                    done, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                return [future.result() for future in futures]
            finally:
                self._cancelled = True

    def poll(self) -> None:
        if self._waiting and monotonic() > _worker.seated_at + _TURN_SECONDS:
            self._rise()
            self._sit()
        if self._cancelled:
            raise CancelledError

    def _sit(self) -> None:
        """Wait in line. A semaphore would let the thread that just rose sit straight down."""
        turn = threading.Event()
        with self._lock:
            if self._free:
                self._free -= 1
                turn.set()
            else:
                self._waiting.append(turn)
        turn.wait()
        _worker.seated_at = monotonic()

    def _rise(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


@contextmanager
def _progress_bar(label: str | None, total: int) -> Iterator[Callable[[], object]]:
    if label is None:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=label, leave=False) as bar:
        yield bar.update
