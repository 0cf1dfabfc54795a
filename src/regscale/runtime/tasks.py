"""Using Dask from inside one of its own tasks."""

import sys


def free_worker_thread() -> None:
    """In a Dask task, let the worker run other tasks, for as long as this one lasts.

    Tasks that wait for others could otherwise hold every thread of the cluster, and wait for ever.
    """
    pool = sys.modules.get("distributed.threadpoolexecutor")
    # True only on a worker's thread that has not yet seceded. To secede twice is an error.
    if pool is not None and getattr(pool.thread_state, "proceed", False):
        sys.modules["distributed"].secede()
