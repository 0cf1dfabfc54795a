"""A tree reduction on the current Dask scheduler."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import dask

_FAN_IN = 4  # a merge holds this many parts and its result


def _tree(nodes: list[Any], merge: Callable[..., Any]) -> Any:
    while len(nodes) > 1:
        groups = (nodes[first : first + _FAN_IN] for first in range(0, len(nodes), _FAN_IN))
        nodes = [dask.delayed(merge)(*group) for group in groups]
    return nodes[0]


def _current_client() -> Any:
    """Return the client whose ``get`` is Dask's scheduler. The local ones are plain functions."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def reduce_tree(
    leaves: list[Any], merge: Callable[..., Any], label: str | None, client: Any = None
) -> Any:
    """Merge the results of delayed tasks, with a bar on stderr if ``label`` names one."""
    from tqdm import tqdm
    from tqdm.dask import TqdmCallback

    client, progress = client or _current_client(), label is not None
    if client is None:
        with TqdmCallback(tqdm_class=tqdm, desc=label, leave=False) if progress else nullcontext():
            return _tree(leaves, merge).compute()
    from distributed import as_completed

    # Holding a part's future would keep its result in memory to the end. So progress, and any
    # error, is read from a tiny task that depends on each part.
    futures = client.compute([_tree(leaves, merge), *map(dask.delayed(bool), leaves)])
    try:
        finished = as_completed(futures, loop=client.loop)
        for future in tqdm(finished, label, len(futures), leave=False, disable=not progress):
            if future.status != "finished":
                future.result()
        return futures[0].result()
    finally:
        client.cancel(futures)
