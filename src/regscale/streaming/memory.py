"""How much memory a summary needs, which the columns alone decide."""

from bisect import bisect_right

from regscale.data.summary_file import LEVELS, SLOTS
from regscale.data.validation import check_number

DEFAULT_MAX_MEMORY = 4e9
BLOCKS = LEVELS * SLOTS


def queue_rows(width: int) -> int:
    """Return how many of a block's rows are multiplied at once.

    Short queues stay in cache, but each has to pay for a pass over its scatter matrix.
    """
    return max(64, width // 4)


def summary_bytes(n_columns: int) -> int:
    """Return the most that the blocks' scatter matrices and queues can take, at any row count."""
    width = n_columns + 1
    return 8 * BLOCKS * width * (width + queue_rows(width))


def require_memory(n_columns: int, max_memory: float = DEFAULT_MAX_MEMORY) -> None:
    """Refuse more columns than ``max_memory`` bytes allow, with the numbers."""
    budget = check_number(max_memory, "max_memory", 0, strict=True)
    needed = summary_bytes(n_columns)
    if needed > budget:
        allowed = bisect_right(range(1, n_columns), budget, key=summary_bytes)
        raise ValueError(
            f"a summary of {n_columns:,} columns needs up to {needed / 1e9:,.4g} GB, and the "
            f"memory budget of {budget / 1e9:,.4g} GB allows {allowed:,} columns; "
            "use fewer columns or raise max_memory"
        )
