"""A tree reduction on the current Dask scheduler."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from typing import Any

import dask

_FAN_IN = 4  # a merge holds this many parts and its result
_POLL_SECONDS = 0.5


def _tree(nodes: list[Any], merge: Callable[..., Any]) -> Any:
    while len(nodes) > 1:
        groups = (nodes[first : first + _FAN_IN] for first in range(0, len(nodes), _FAN_IN))
        nodes = [dask.delayed(merge)(*group) for group in groups]
    return nodes[0]


def _current_client() -> Any:
    """Return the client whose ``get`` is Dask's scheduler. The local ones are plain functions."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def wait_for(
    future: Any, client: Any, patience: float, poll: Callable[[], object] = lambda: None
) -> Any:
    """Return a future's result, unless the cluster has no worker for ``patience`` seconds.

    Dask itself would wait for ever, since a worker may yet join.
    """
    last_seen, pool = time.monotonic(), ThreadPoolExecutor(1)
    fetched = pool.submit(future.result)  # whose own timeout does not cover a lost result
    pool.shutdown(wait=False)
    try:
        while not wait([fetched], _POLL_SECONDS).done:
            poll()
            if patience == math.inf or client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen >= patience:
                raise ConnectionError(
                    f"every worker of the cluster has gone, and none joined in {patience:g} "
                    "seconds; start some, and run this again"
                )
    except BaseException:
        client.cancel([future])
        raise
    return fetched.result()


def reduce_tree(
    leaves: list[Any],
    merge: Callable[..., Any],
    label: str | None,
    client: Any = None,
    patience: float = math.inf,
) -> Any:
    """Merge the results of delayed tasks, with a bar on stderr if ``label`` names one."""
    from tqdm import tqdm
    from tqdm.dask import TqdmCallback

    client, progress = client or _current_client(), label is not None
    if client is None:
        with TqdmCallback(tqdm_class=tqdm, desc=label, leave=False) if progress else nullcontext():
            return _tree(leaves, merge).compute()
    # Holding a part's future would keep its result in memory to the end. So progress is read
    # from a tiny task that depends on each part.
    root, *marks = client.compute([_tree(leaves, merge), *map(dask.delayed(bool), leaves)])
    try:
        with tqdm(desc=label, total=len(marks), leave=False, disable=not progress) as bar:

            def poll() -> None:
                bar.update(sum(mark.done() for mark in marks) - bar.n)

            return wait_for(root, client, patience, poll)
    finally:
        client.cancel([root, *marks])
