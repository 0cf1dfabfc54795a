"""Hold BLAS to one thread, and leave its limits as they were found."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class _Limit:
    """A limit of one thread on some libraries, which the last of its holders lifts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._found: dict[Any, int] = {}

    @contextmanager
    def hold(self, libraries: list[Any]) -> Iterator[None]:
        with self._lock:
            self._holders += 1
            for library in libraries:
                count = library.num_threads
                if count not in (1, None) and _set_threads(library, 1):
                    self._found[library] = count
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                while self._found and not self._holders:
                    library, count = self._found.popitem()
                    if library.num_threads == 1:  # or else the user has set a new limit since
                        _set_threads(library, count)


_PROCESS_WIDE = _Limit()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread for calls from this thread. Also works as a decorator."""
    process_wide, per_thread = _libraries()
    with _PROCESS_WIDE.hold(process_wide), _Limit().hold(per_thread):
        yield


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """Return the BLAS libraries with one limit for the process, and those with one a thread."""
    found = _controller().select(user_api="blas").lib_controllers
    per_thread = [
        library
        for library in found
        if library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
    ]
    return [library for library in found if library not in per_thread], per_thread


def _set_threads(library: Any, count: int) -> bool:
    """Set a limit, and say whether it took effect.

    From threadpoolctl 3.8, the first thread to set OpenBLAS's limit owns it, and other threads are
    ignored until it leaves its outermost limiter. Leaving this empty one gives up our claim at
    once, but not that of a user's ``with`` block.
    """
    with _controller().select(user_api=[]).limit(limits=None):
        library.set_num_threads(count)
    return bool(library.num_threads == count)
