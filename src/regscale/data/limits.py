"""Refusing work that cannot fit in memory, before any of it is allocated."""

import os
from functools import cache

_ASSUMED_MEMORY = 64 * 10**9  # where the system does not say


@cache
def _physical_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return _ASSUMED_MEMORY


def require_room(entries: float, what: str, remedy: str) -> None:
    """Raise if ``entries`` eight-byte numbers are more than this machine's memory holds."""
    if 8 * entries > _physical_memory():
        raise ValueError(
            f"{what} would take {8 * entries / 1e9:,.0f} GB, and this machine has "
            f"{_physical_memory() / 1e9:,.0f} GB; {remedy}"
        )
