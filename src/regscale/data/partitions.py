"""Dask arrays and DataFrames, cut into chunks of matching rows."""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from regscale.data.chunks import Chunk, require_length
from regscale.data.row_order import (
    fingerprint,
    is_lazy,
    require_pairing,
    require_unchanged,
    row_parts,
)
from regscale.data.stream import Reducer, join_lists
from regscale.data.types import Floats
from regscale.runtime.cluster import reduce_tree


def count_columns(X: Any) -> int:
    """Count the columns of a Dask table."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask DataFrame, or a Dask array of two dimensions")
    n_columns = X.shape[1] if isinstance(X, da.Array) else len(X.columns)
    if math.isnan(n_columns):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes() first")
    return int(n_columns)


def collection_reducer(
    X: Any, vectors: dict[str, Any], progress: bool, *, label: str = "pass", once: bool = False
) -> Reducer:
    """Return the way to pass over X with its y, weights and offset, ``once`` or many times.

    A row's fold follows from its position, so every pass must find the rows in the same order.
    """
    count_columns(X)
    if vectors["y"] is None:
        raise TypeError("y is required, got None")
    is_shuffled, parts = require_pairing(X, vectors), row_parts(X)
    # Cut all before computing any. Dask names a task by its function's state, which running it
    # may change, and under two names X and y would each run their common source.
    cut = {name: row_parts(v) for name, v in vectors.items() if _has_unknown_rows(v)}
    seen: list[Floats] = []  # each part's fingerprint, from the first pass
    if not _has_unknown_rows(X):
        lengths = X.chunks[0]
    else:
        # Positions need the sizes of the earlier parts, so an extra pass counts the rows first.
        lengths, marks = zip(*dask.compute(*map(dask.delayed(_survey_part), parts)), strict=True)
        seen = [] if is_shuffled else list(marks)
    columns = [parts, *(cut.get(name) or _cut(v, name, lengths) for name, v in vectors.items())]
    for name, own in cut.items():
        if len(own) != len(parts):
            raise ValueError(
                f"{name} has {len(own)} partitions and X has {len(parts)}; take both from one "
                "DataFrame, or give them the same partitions"
            )

    def reducer(measure: Callable[[Chunk, int], Any], merge: Callable[..., Any]) -> Any:
        nonlocal seen
        work = partial(_measure_part, measure, is_shuffled and not once)
        task = dask.delayed(work, name="measure")
        leaves = list(map(task, accumulate(lengths, initial=0), lengths, *columns))
        result, marks = reduce_tree(leaves, partial(_merge, merge), label if progress else None)
        seen = seen or marks
        require_unchanged(seen, marks)
        return result

    return reducer


def _measure_part(
    measure: Callable[[Chunk, int], Any], sort: bool, start: int, length: int, *parts: Any
) -> tuple[Any, list[Floats]]:
    require_length(parts[0].shape[0], length, start)
    chunk = as_chunk(start, *parts)
    chunk = _sort_rows(chunk) if sort else chunk
    return measure(chunk, start), [fingerprint(chunk[0])]


def _merge(merge: Callable[..., Any], *parts: tuple[Any, list[Floats]]) -> tuple[Any, list[Floats]]:
    results, marks = zip(*parts, strict=True)
    return merge(*results), join_lists(*marks)


def _sort_rows(chunk: Chunk) -> Chunk:
    """Order rows by their values. A shuffle fixes which rows a part has, but not their order."""
    dense = [part for part in chunk if isinstance(part, (np.ndarray, pd.Series, pd.DataFrame))]
    order = np.lexsort([hash_pandas_object(pd.DataFrame(part), index=False) for part in dense])
    rows: list[Any] = [getattr(part, "iloc", part) for part in chunk]
    return [None if part is None else part[order] for part in rows]


def _has_unknown_rows(values: Any) -> bool:
    return math.isnan(sum(values.shape[:1])) if isinstance(values, da.Array) else is_lazy(values)


def _survey_part(part: Any) -> tuple[int, Floats]:
    return int(part.shape[0]), fingerprint(part)


def _cut(vector: Any, name: str, lengths: tuple[int, ...]) -> list[Any]:
    if vector is None:
        return [None] * len(lengths)
    if _is_pandas(vector) and len(vector) == sum(lengths):
        # The slices keep their index, to be compared with that of X.
        return [vector.iloc[a:b] for a, b in pairwise(accumulate(lengths, initial=0))]
    if not is_lazy(vector):
        if np.ma.is_masked(vector):
            raise ValueError(f"{name} has masked values; fill or drop them")
        vector = da.from_array(np.asarray(vector), chunks=-1, name=False)
    if vector.ndim not in (1, 2) or len(vector) != sum(lengths):
        raise ValueError(
            f"{name} must have one value for each row of X ({sum(lengths)}), "
            f"got shape {vector.shape}"
        )
    return row_parts(vector.rechunk({0: lengths}))


def as_chunk(start: int, X: Any, *vectors: Any) -> Chunk:
    """Pair the rows of X from position ``start`` with its vectors, if their indexes agree.

    Dask reorders rows unasked: ``from_pandas`` sorts them by their index.
    """
    for name, vector in zip(("y", "sample_weight", "offset"), vectors, strict=False):
        if _is_pandas(X) and _is_pandas(vector) and not _same_rows(X.index, vector.index, start):
            raise ValueError(
                f"{name} and X hold different rows, or the same in another order: their indexes "
                "differ. Take both from one DataFrame"
            )
    return (X, *vectors)


def _is_pandas(values: object) -> bool:
    return isinstance(values, (pd.Series, pd.DataFrame))


def _same_rows(index: "pd.Index[Any]", other: "pd.Index[Any]", start: int) -> bool:
    """Dask's file readers number each partition from zero, where pandas numbers the whole."""
    count = len(index)
    return index.equals(other) or (
        index.equals(pd.RangeIndex(count)) and other.equals(pd.RangeIndex(start, start + count))
    )
