"""The names and types of a table's columns: pandas, Polars, Arrow or Dask."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np

from regscale.data.row_order import prepare_to_load

Names: TypeAlias = tuple[object, ...]


class NotNumericError(TypeError, ValueError):
    """Text or dates where numbers are needed. NumPy and scikit-learn raise either base class."""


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
    prepare_to_load(X, name)
    for column, values in _doubtful_columns(X):
        kinds = _types_in(values)
        text = any(issubclass(kind, str | bytes) for kind in kinds)
        if text or any(map(_is_temporal, kinds)):
            raise NotNumericError(
                f"{name} must hold real numbers, but its column {column!r} holds "
                f"{'text' if text else 'dates or times'}; "
                "give the raw table to regscale.Study, or encode it with regscale.TableEncoder"
            )


def require_no_times(values: np.ndarray[Any, Any], name: str) -> None:
    """Refuse dates and durations, whose unit an array of numbers would lose."""
    if any(map(_is_temporal, _types_in(values))):
        raise NotNumericError(
            f"{name} must hold real numbers, but holds dates or times; choose their unit, "
            "as by dividing durations by np.timedelta64(1, 'D')"
        )


def _doubtful_columns(X: Any) -> Iterator[tuple[object, np.ndarray[Any, Any]]]:
    """Yield the name and values of each column whose type does not prove it numeric."""
    if hasattr(type(X), "iloc") and getattr(X, "ndim", 0) == 2:  # pandas or Dask
        for j, dtype in enumerate(X.dtypes):
            if dtype.kind not in "biuf":
                yield X.columns[j], np.asarray(X.iloc[:, j])
    elif hasattr(type(X), "get_column"):  # Polars
        for column, dtype in X.schema.items():
            if not dtype.is_numeric():
                yield column, X.get_column(column).to_numpy()
    elif hasattr(type(X), "column_names"):  # Arrow
        for column, values in zip(X.column_names, X.columns, strict=True):
            yield column, np.asarray(values)
    elif isinstance(X, list | tuple) or getattr(getattr(X, "dtype", 0), "kind", "f") not in "biuf":
        try:
            array = np.asarray(X)
        except ValueError:
            return  # ragged, which the conversion reports
        if array.dtype.kind in "SU":  # one word in a list makes NumPy spell every number
            array = np.asarray(X, dtype=object)
        if array.ndim == 2 and array.dtype.kind not in "biuf":
            yield from enumerate(array.T)


def _types_in(values: np.ndarray[Any, Any]) -> set[type]:
    return set(map(type, values.flat)) if values.dtype == object else {values.dtype.type}


def _is_temporal(kind: type) -> bool:
    # Dates, times of day and pandas's periods all have strftime.
    return issubclass(kind, np.datetime64 | np.timedelta64 | timedelta) or hasattr(kind, "strftime")
