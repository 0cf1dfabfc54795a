"""A progress bar over rows."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    task: str, show: bool, rows: Iterable[Any] | None = None, total: int | None = None
) -> Any:
    """Return a bar on standard error that appears if the task is slow, and leaves no trace."""
    return tqdm(
        rows, task, total, leave=False, disable=not show, unit=" rows", unit_scale=True, delay=0.3
    )
