"""The names and types of a table's columns: pandas, Polars, Arrow or Dask."""

from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from typing import Any, TypeAlias

import numpy as np

Names: TypeAlias = tuple[object, ...]

_TEMPORAL = (np.datetime64, np.timedelta64, date, time, timedelta)


def column_names(X: object) -> Names | None:
    """Return the names of a table's columns, and None for an array."""
    # Ask the class, since a DataFrame's own columns are attributes too.
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)
    return None if names is None else tuple(names)


def require_same_names(found: Sequence[object] | None, fitted: Sequence[object] | None) -> None:
    """Refuse new rows whose columns are not named as those of the fit, where both have names."""
    for j, (new, old) in enumerate(zip(found or (), fitted or (), strict=False)):
        if str(new) != str(old):
            raise ValueError(f"column {j} of X is {new!r}, but was {old!r} in the fit")


def require_numeric_columns(X: Any, name: str) -> None:
    """Refuse dates and text, which an array would turn into numbers of an arbitrary unit."""
    for column, held in _non_numeric(X):
        raise TypeError(
            f"{name} must hold real numbers, but its column {column!r} holds {held}; "
            "encode the table with regscale.TableEncoder"
        )


def _non_numeric(X: Any) -> Iterator[tuple[object, str]]:
    if hasattr(type(X), "iloc") and getattr(X, "ndim", 0) == 2:  # pandas
        for j, dtype in enumerate(X.dtypes):
            if dtype.kind not in "biuf" and (held := _held(np.asarray(X.iloc[:, j]))):
                yield X.columns[j], held
    elif hasattr(type(X), "collect_schema"):  # Polars
        for column, dtype in X.collect_schema().items():
            if not dtype.is_numeric() and (held := _held(X[column].to_numpy())):
                yield column, held
    elif hasattr(type(X), "column_names"):  # Arrow
        for column, values in zip(X.column_names, X.columns, strict=True):
            if held := _held(np.asarray(values)):
                yield column, held
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind not in "biuf":
        yield from ((j, held) for j, values in enumerate(X.T) if (held := _held(values)))


def _held(values: np.ndarray[Any, Any]) -> str | None:
    """Say what a column holds, if that is text, dates or times."""
    kinds = set(map(type, values)) if values.dtype == object else {values.dtype.type}
    if any(issubclass(kind, str | bytes) for kind in kinds):
        return "text"
    return "dates or times" if any(issubclass(kind, _TEMPORAL) for kind in kinds) else None
