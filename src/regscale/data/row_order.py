"""Checks that the rows of a Dask collection meet their own targets, however it is computed.

A shuffle, which merges and sorts use too, collects rows in the order in which they arrive. So it
shows in the task graph. A reordering by the user's own function shows only in the rows.
"""

import re
import sys
from typing import Any

import numpy as np

from regscale.data.types import Floats
from regscale.runtime.tasks import free_worker_thread

# Dask's names for the tasks that exchange rows, and for their results. The results keep their
# names once persisted, when their order is fixed.
_EXCHANGE = re.compile(r"barrier-|split-\w+shuffle-|inter-broadcastjoin-")
_EXCHANGED = re.compile(r"(disk|task|simple|p2p)shuffle-|hashjoinp2p-|broadcastjoin-")
_REMEDY = "call persist() on the whole DataFrame, and take X and y from the result"


def is_lazy(values: object) -> bool:
    """Tell whether ``values`` is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(values)


def row_parts(collection: Any) -> list[Any]:
    """Return one delayed for each run of rows.

    Optimised one by one, X and y would each read their common source, and might cut or order it
    differently.
    """
    if _has_index(collection):
        return list(collection.to_delayed(optimize_graph=False))
    collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(collection.to_delayed(optimize_graph=False).ravel())


def require_pairing(X: Any, vectors: dict[str, Any]) -> bool:
    """Refuse vectors that one pass cannot pair with X. Return whether the rows are shuffled."""
    ours = _shuffles(X)
    given = {name: vector for name, vector in vectors.items() if vector is not None}
    differing = [name for name, vector in given.items() if _shuffles(vector) != ours]
    if not (ours or differing) or all(map(_has_fixed_order, (X, *given.values()))):
        _require_unsorted(X, given)
        return False
    if differing:
        raise ValueError(
            f"{differing[0]} and X hold different rows at the same position: after a shuffle, "
            f"merge or sort, Dask gives rows in another order each time; {_REMEDY}"
        )
    return True


def prepare_to_load(values: Any, name: str) -> None:
    """Refuse a Dask collection whose rows, loaded on their own, could be matched with nothing."""
    if not _has_fixed_order(values):
        raise ValueError(
            f"{name} comes from a shuffle, merge or sort, after which Dask gives rows in another "
            f"order each time; {_REMEDY}"
        )


def require_same_order(X: Any, **vectors: Any) -> None:
    """Refuse Dask collections whose rows would not match if each were loaded on its own."""
    given = {name: vector for name, vector in vectors.items() if vector is not None}
    lazy = {name: values for name, values in ({"X": X} | given).items() if is_lazy(values)}
    if not lazy:
        return
    for name, values in lazy.items():
        prepare_to_load(values, name)
    _require_unsorted(X, given)
    if is_lazy(X):
        dask = sys.modules["dask"]
        marks = list(map(dask.delayed(fingerprint), row_parts(X)))
        require_unchanged(dask.compute(*marks), dask.compute(*marks))
    indexed = [name for name, vector in given.items() if _has_index(vector)]
    if indexed and _has_index(X):
        ours = _index(X)
        for name in indexed:
            theirs = _index(given[name])
            if not ours.equals(theirs) and ours.sort_values().equals(theirs.sort_values()):
                raise ValueError(
                    f"{name} and X hold the same rows in another order, since Dask sorts a table "
                    "by its index; take both from one DataFrame"
                )


def fingerprint(part: Any) -> Floats:
    """Sum each column with a random weight for each position, so that moving a row shows."""
    weights = np.random.default_rng(0).standard_normal(part.shape[0])
    if hasattr(part, "tocsr"):
        return np.asarray(part.T @ weights)
    if not (isinstance(part, np.ndarray) and part.dtype.kind in "biuf"):
        try:
            part = np.asarray(part, dtype=np.float64)
        except (TypeError, ValueError):
            return np.zeros(0)  # not numbers, which the checks on X go on to report
    return np.asarray(np.einsum("i,i...->...", weights, part))


def require_unchanged(before: Any, after: Any) -> None:
    """Compare the parts' fingerprints from two passes. Machines may round differently."""
    for old, new in zip(before, after, strict=True):
        if not np.allclose(old, new, rtol=1e-8, atol=0, equal_nan=True):
            raise ValueError(
                f"the rows of X changed, or changed their order, between two passes; {_REMEDY}"
            )


def _shuffles(values: Any) -> set[str]:
    """Name the shuffles that are run each time that ``values`` is computed."""
    if not is_lazy(values):
        return set()
    free_worker_thread()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in values.__dask_graph__()}
    return set(filter(_EXCHANGED.search, names)) if any(map(_EXCHANGE.search, names)) else set()


def _has_fixed_order(values: Any) -> bool:
    """Tell whether there is no shuffle, or a sort by a distinct index undoes it."""
    if not _shuffles(values):
        return True
    if not getattr(values, "known_divisions", False):
        return False
    dask = sys.modules["dask"]
    return all(dask.compute(*map(dask.delayed(_is_sorted), row_parts(values))))


def _is_sorted(part: Any) -> bool:
    return bool(part.index.is_monotonic_increasing and part.index.is_unique)


def _require_unsorted(X: Any, vectors: dict[str, Any]) -> None:
    """Refuse an array beside rows that ``from_pandas`` has moved: it may be in either order."""
    for name, vector in vectors.items():
        table, other = (X, vector) if is_lazy(X) else (vector, X)
        is_array = not (is_lazy(other) or _has_index(other)) and hasattr(other, "__len__")
        if is_array and is_lazy(table) and _has_index(table) and _was_sorted(table):
            raise ValueError(
                f"{name} and X may be in another order, since from_pandas sorted the rows by their "
                "index, and an array has none; take both from one DataFrame, or give from_pandas "
                "sort=False"
            )


def _was_sorted(table: Any) -> bool:
    return any(
        step.operand("sort") and not step.operand("frame").index.is_monotonic_increasing
        for step in table.expr.walk()
        if type(step).__name__ == "FromPandas"
    )


def _has_index(values: Any) -> bool:
    return hasattr(type(values), "loc")  # pandas or Dask


def _index(values: Any) -> Any:
    return values.index.compute() if is_lazy(values) else values.index
