"""Reading the data frames of pandas, Polars and Arrow. Their columns keep their types."""

import decimal
import numbers
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regscale.readers.batch import Batch, mixed, with_usual_type
from regscale.readers.conversion import Array
from regscale.readers.held import HeldTable
from regscale.readers.names import unique_names


def as_frame(X: Any) -> Any:
    """Return a data frame as one of pandas or as an Arrow table, and None for anything else."""
    if isinstance(X, pd.DataFrame | pa.Table):
        return X
    if isinstance(X, pa.RecordBatch):
        return pa.Table.from_batches([X])
    if hasattr(X, "to_arrow") and hasattr(X, "columns"):
        return X.to_arrow()
    return None


def column_labels(frame: Any) -> list[Any]:
    """Return the labels of a frame's columns."""
    return list(frame.columns if isinstance(frame, pd.DataFrame) else frame.column_names)


def hold_frame(data: Any, label: str = "the frame", first_row: int = 0) -> HeldTable:
    """Take a data frame as a table. Messages count its rows from ``first_row``."""
    if (frame := as_frame(data)) is None:
        raise TypeError(
            "data must be a pandas, Polars or Arrow data frame, or the path of a table; "
            f"got {type(data).__name__}"
        )
    if not (names := unique_names(map(_flat, column_labels(frame)))):
        raise ValueError(f"{label} has no columns")
    rows = read_frame(frame, range(len(names)), names, label)
    return HeldTable(label, replace(rows, numbers=rows.numbers + first_row))


def _flat(label: object) -> str:
    """Join the parts of a name that pandas read from several rows."""
    parts = map(str, label) if isinstance(label, tuple) else [str(label)]
    return " ".join(part for part in parts if not re.fullmatch(r"Unnamed: \d+_level_\d+", part))


def read_frame(frame: Any, places: Sequence[int], names: Sequence[str], label: str = "X") -> Batch:
    """Return the columns at ``places`` under the given names."""
    if isinstance(frame, pd.DataFrame):
        arrays = [with_usual_type(_from_pandas(c)) for _, c in frame.iloc[:, list(places)].items()]
    else:
        arrays = [with_usual_type(frame.column(place), frame.field(place)) for place in places]
    return Batch.of(arrays, names, f"{label}, row", np.arange(len(frame)))


def _from_pandas(column: "pd.Series[Any]") -> Array:
    dtype = column.dtype
    if dtype.kind == "c":
        raise TypeError("X has a column of complex numbers")
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        texts = _texts(dtype.categories.tolist())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)
    if isinstance(dtype, pd.SparseDtype):
        return _from_pandas(pd.Series(np.asarray(column)))
    if dtype.kind == "f":
        return pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    if dtype.kind in "biumM" or isinstance(dtype, pd.ArrowDtype | pd.PeriodDtype):
        return pa.array(column, from_pandas=True)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # lists and dictionaries cannot be hashed
        codes, distinct = pd.factorize(column.map(str))
    values, rows = distinct.tolist(), pa.array(codes, mask=codes < 0)
    texts = _texts(values).take(rows)
    if pd.api.types.infer_dtype(distinct) == "string":
        return texts
    typed = [float(value) if _is_typed_number(value) else None for value in values]
    return mixed(texts, pa.array(typed, pa.float64()).take(rows))


def _is_typed_number(value: object) -> bool:
    return isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(value, bool)


def _texts(values: Sequence[object]) -> Array:
    texts = (
        v.decode(errors="backslashreplace") if isinstance(v, bytes) else str(v) for v in values
    )
    return pa.array([text.encode(errors="replace") for text in texts], pa.string())
