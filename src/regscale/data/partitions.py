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

from regscale.data.chunks import Chunk
from regscale.data.stream import Reducer
from regscale.runtime.cluster import reduce_tree


def count_columns(X: Any) -> int:
    """Count the columns of a Dask table."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask DataFrame, or a Dask array of two dimensions")
    n_columns = X.shape[1] if isinstance(X, da.Array) else len(X.columns)
    if math.isnan(n_columns):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes() first")
    return int(n_columns)


def aligned_parts(X: Any, vectors: dict[str, Any]) -> tuple[tuple[int, ...], list[list[Any]]]:
    """Return the rows in each part of X, and the delayed parts of X and of each vector."""
    parts = _row_parts(X)
    if _has_known_rows(X):
        lengths = X.chunks[0]
    else:
        # A row's block or fold depends on its position, so an extra pass counts the rows first.
        lengths = dask.compute(*map(dask.delayed(_count_rows), parts))
    return lengths, [parts, *(_matching_parts(v, name, lengths) for name, v in vectors.items())]


def collection_reducer(X: Any, vectors: dict[str, Any], progress: bool) -> Reducer:
    """Return the way to pass over X with its y, weights and offset."""
    count_columns(X)
    if vectors["y"] is None:
        raise TypeError("y is required, got None")
    lengths, parts = aligned_parts(X, vectors)

    def reducer(measure: Callable[[Chunk, int], Any], merge: Callable[..., Any]) -> Any:
        task = dask.delayed(partial(_measure_part, measure), name="measure")
        leaves = list(map(task, accumulate(lengths, initial=0), *parts))
        return reduce_tree(leaves, merge, "pass" if progress else None)

    return reducer


def _measure_part(measure: Callable[[Chunk, int], Any], start: int, *parts: Any) -> Any:
    return measure(as_chunks(start, *parts)[0], start)


def _has_known_rows(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not math.isnan(collection.shape[0])


def _count_rows(part: Any) -> int:
    return int(part.shape[0])


def _row_parts(collection: Any) -> list[Any]:
    """Return one delayed for each run of rows.

    Optimised one by one, X and y would each read their common source, and might cut or order it
    differently.
    """
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    if collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed(optimize_graph=False).ravel())


def _matching_parts(vector: Any, name: str, lengths: tuple[int, ...]) -> list[Any]:
    if vector is None:
        return [None] * len(lengths)
    if _is_pandas(vector) and len(vector) == sum(lengths):
        # The slices keep their index, to be compared with that of X.
        return [vector.iloc[a:b] for a, b in pairwise(accumulate(lengths, initial=0))]
    if not dask.is_dask_collection(vector):
        if np.ma.is_masked(vector):
            raise ValueError(f"{name} has masked values; fill or drop them")
        vector = da.from_array(np.asarray(vector), chunks=-1, name=False)
    if getattr(vector, "ndim", 0) not in (1, 2):
        raise ValueError(f"{name} must have one value for each row of X")
    if _has_known_rows(vector):
        if len(vector) != sum(lengths):
            raise ValueError(
                f"{name} must have one value for each row of X ({sum(lengths)}), "
                f"got shape {vector.shape}"
            )
        vector = vector.rechunk({0: lengths})
    parts = _row_parts(vector)
    if len(parts) != len(lengths):
        raise ValueError(
            f"{name} has {len(parts)} partitions and X has {len(lengths)}; take both from one "
            "DataFrame, or give them the same partitions"
        )
    return parts


def as_chunks(start: int, X: Any, *vectors: Any) -> list[Chunk]:
    """Pair the rows of X from position ``start`` with its vectors, if their indexes agree.

    Dask reorders rows unasked: ``from_pandas`` sorts them by their index.
    """
    for name, vector in zip(("y", "sample_weight", "offset"), vectors, strict=False):
        if _is_pandas(X) and _is_pandas(vector) and not _same_rows(X.index, vector.index, start):
            raise ValueError(
                f"{name} and X hold different rows, or the same in another order: their indexes "
                f"differ. Take both from one DataFrame, or pass {name} as a NumPy array to pair "
                "the rows by position"
            )
    return [(X, *vectors)]


def _is_pandas(values: object) -> bool:
    return isinstance(values, (pd.Series, pd.DataFrame))


def _same_rows(index: "pd.Index[Any]", other: "pd.Index[Any]", start: int) -> bool:
    """Dask's file readers number each partition from zero, where pandas numbers the whole."""
    count = len(index)
    return index.equals(other) or (
        index.equals(pd.RangeIndex(count)) and other.equals(pd.RangeIndex(start, start + count))
    )
