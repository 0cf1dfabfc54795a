"""Dask arrays and DataFrames, cut into chunks of matching rows."""

import math
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import pandas as pd

from regscale.data.summary import Summary
from regscale.data.types import Seed
from regscale.data.validation import real_array
from regscale.streaming.chunks import Chunk
from regscale.streaming.cluster import summarize_parts
from regscale.streaming.memory import require_memory


def summarize_collections(
    X: Any, y: Any, weights: Any, *, random_state: Seed, max_memory: float, progress: bool
) -> Summary:
    """Summarise a Dask X. ``y`` and ``weights`` may be collections too, or in memory."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask DataFrame, or a Dask array of two dimensions")
    n_columns = X.shape[1] if isinstance(X, da.Array) else len(X.columns)
    if math.isnan(n_columns):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes() first")
    require_memory(n_columns, max_memory)
    parts = _row_parts(X)
    if _has_known_rows(X):
        lengths = X.chunks[0]
    else:
        # A row's block depends on its position, so an extra pass counts the rows first.
        lengths = dask.compute(*map(dask.delayed(_count_rows), parts))
    vectors = [_matching_parts(y, "y", lengths)]
    if weights is not None:
        vectors.append(_matching_parts(weights, "sample_weight", lengths))
    return summarize_parts(
        list(map(dask.delayed(as_chunks), accumulate(lengths, initial=0), parts, *vectors)),
        n_columns,
        lengths=lengths,
        random_state=random_state,
        max_memory=max_memory,
        progress=progress,
    )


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
    if _is_pandas(vector) and len(vector) == sum(lengths):
        # The slices keep their index, to be compared with that of X.
        return [vector.iloc[a:b] for a, b in pairwise(accumulate(lengths, initial=0))]
    if not dask.is_dask_collection(vector):
        vector = da.from_array(real_array(vector, name), chunks=-1, name=False)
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
    """Pair the rows of X from position ``start`` with y and the weights, if their indexes agree.

    Dask reorders rows unasked: ``from_pandas`` sorts them by their index.
    """
    for name, vector in zip(("y", "sample_weight"), vectors, strict=False):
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
