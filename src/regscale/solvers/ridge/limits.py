"""How large a dense array the closed forms may make from sparse rows."""

from regscale.data.dataset import Dataset

# 1 GiB. A factorisation holds several such arrays, and at this size takes minutes.
MOST_DENSE_ENTRIES = 2**27


def fits_densely(data: Dataset, entries: int) -> bool:
    """Say whether a dense array of this many entries is allowed. One as large as X always is."""
    return entries <= max(MOST_DENSE_ENTRIES, data.X.size)


def require_dense(data: Dataset, rows: int, columns: int, purpose: str, remedy: str) -> None:
    """Refuse a dense array of this shape, unless it is allowed."""
    if not fits_densely(data, rows * columns):
        raise ValueError(
            f"{purpose} needs a dense {rows:,} x {columns:,} array "
            f"({8 * rows * columns / 2**30:,.1f} GiB), and the limit for sparse X is "
            f"{8 * MOST_DENSE_ENTRIES / 2**30:g} GiB; {remedy}"
        )
