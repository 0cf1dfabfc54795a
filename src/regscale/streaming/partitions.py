"""Dask arrays and DataFrames, cut into chunks of matching rows."""

import math
from typing import Any

import dask
import dask.array as da

from regscale.data.summary import Summary
from regscale.data.types import Seed
from regscale.data.validation import real_array
from regscale.streaming.chunks import Chunk
from regscale.streaming.cluster import summarize_parts
from regscale.streaming.memory import require_memory


def summarize_collections(
    X: Any, y: Any, weights: Any, *, random_state: Seed, max_memory: float, progress: bool
) -> Summary:
    """Summarise a Dask X. ``y`` and ``weights`` may be collections too, or arrays in memory."""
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
        # A row's block depends on its position, so this costs a pass.
        lengths = dask.compute(*map(dask.delayed(_count_rows), parts))
    vectors = [_matching_parts(y, "y", lengths)]
    if weights is not None:
        vectors.append(_matching_parts(weights, "sample_weight", lengths))
    return summarize_parts(
        list(map(dask.delayed(_as_chunks), parts, *vectors)),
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


def _as_chunks(X: Any, *vectors: Any) -> list[Chunk]:
    for name, vector in zip(("y", "sample_weight"), vectors, strict=False):
        if hasattr(X, "index") and hasattr(vector, "index") and not X.index.equals(vector.index):
            raise ValueError(
                f"the partitions of {name} and X hold different rows: their indexes differ"
            )
    return [(X, *vectors)]
