"""Checks on one chunk of a stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from regscale.data.dataset import Dataset, check_dataset
from regscale.data.validation import check_vector, require_non_negative

Chunk: TypeAlias = Sequence[Any]  # (X, y) or (X, y, weights)


def check_chunk(chunk: Chunk) -> Dataset | None:
    """Validate a chunk, apart from the values of a dense X. An empty one gives ``None``.

    Unlike a whole table, a chunk may have no rows, or no weight.
    """
    if not isinstance(chunk, (tuple, list)) or len(chunk) not in (2, 3):
        found = f"{len(chunk)} items" if isinstance(chunk, (tuple, list)) else type(chunk).__name__
        raise TypeError(f"each chunk must be a tuple (X, y) or (X, y, weights), got {found}")
    X, y, weights = (*chunk, None)[:3]
    if _has_no_rows(X) and _has_no_rows(y) and (weights is None or _has_no_rows(weights)):
        return None
    data = check_dataset(X, y, scan=False)
    if weights is None:
        return data
    weights = check_vector(weights, "sample_weight", data.n_rows, "row")
    require_non_negative(weights, "sample_weight")
    return replace(data, weights=weights)


def require_length(found: int, expected: int | None, first_row: int) -> None:
    """Refuse a part of another size than the one by which later rows were given positions."""
    if expected not in (None, found):
        raise ValueError(
            f"the part of X that starts at row {first_row:,} should have {expected:,} rows and has "
            f"{found:,}: its size is wrongly declared, or the rows changed, or changed their "
            "order, while being read"
        )


@contextmanager
def locate_errors(first_row: int) -> Iterator[None]:
    """Say where in the stream a refused chunk lies, since its own indices count from zero."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if first_row == 0:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in the chunk that starts at row {first_row:,}: {error}") from None


def _has_no_rows(values: Any) -> bool:
    if isinstance(values, (list, tuple)):
        return not values
    return tuple(getattr(values, "shape", ()))[:1] == (0,)
