"""Some rows of a table as Arrow columns, each row knowing where it came from."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regscale.data.types import Indices
from regscale.readers.conversion import Array, from_numpy, from_texts, to_numpy

# A column in which some cells are typed numbers and others text, as a workbook allows. A typed
# number keeps its value beside its text, so that no decimal mark is ever guessed for it.
MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])
_CALENDAR = -9 * 10**9, 9 * 10**9  # seconds from 1970 that every version of pandas can hold
USUAL_GAPS = ["", "NA"]


@dataclass(frozen=True, eq=False)
class Batch:
    """Row ``i`` is at ``labels[files[i]]``, ``numbers[i]``: for example "sales.csv, line", 7."""

    table: Any  # a pyarrow.Table
    labels: tuple[str, ...]
    files: Indices
    numbers: Indices

    @classmethod
    def of(
        cls, arrays: Sequence[Array], names: Sequence[str], label: str, numbers: Indices
    ) -> "Batch":
        """Gather the columns of rows that come from one place."""
        table = pa.Table.from_arrays(list(arrays), list(names))
        return cls(table, (label,), np.zeros(len(numbers), dtype=np.intp), numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def names(self) -> list[str]:
        """The column names."""
        return list(self.table.column_names)

    def column(self, name: str) -> Array:
        """Return one column."""
        column = self.table.column(name)
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def select(self, names: Sequence[str], new_names: Sequence[str] | None = None) -> "Batch":
        """Keep some columns, perhaps under other names."""
        table = self.table.select(list(names))
        return replace(self, table=table.rename_columns(list(new_names or names)))

    def take(self, rows: Indices) -> "Batch":
        """Keep the rows at the given rising positions."""
        if len(rows) == len(self):
            return self
        table = self.table.take(from_numpy(rows))
        return Batch(table, self.labels, self.files[rows], self.numbers[rows])

    def in_order(self) -> "Batch":
        """Sort the rows of one file by their numbers."""
        order = np.argsort(self.numbers)
        return replace(self, table=self.table.take(from_numpy(order)), numbers=self.numbers[order])

    def slice(self, start: int, stop: int) -> "Batch":
        """Keep some consecutive rows, without copying them."""
        part = slice(start, stop)
        return Batch(self.table[part], self.labels, self.files[part], self.numbers[part])

    def where(self, row: int) -> str:
        """Say where a row is."""
        return f"{self.labels[self.files[row]]} {self.numbers[row]}"


def concatenate(batches: Sequence[Batch]) -> Batch:
    """Join batches with the same names. A column whose types differ becomes `MIXED`."""
    if len(batches) == 1:
        return batches[0]
    tables = [batch.table for batch in batches]
    if all(table.schema.equals(tables[0].schema) for table in tables):
        table = pa.concat_tables(tables).combine_chunks()
    else:
        names = batches[0].names
        table = pa.table([_join([b.column(name) for b in batches]) for name in names], names)
    labels = tuple(dict.fromkeys(label for batch in batches for label in batch.labels))
    places = {label: place for place, label in enumerate(labels)}
    files = [np.array([places[label] for label in b.labels])[b.files] for b in batches]
    numbers = [batch.numbers for batch in batches]
    return Batch(table, labels, np.concatenate(files), np.concatenate(numbers))


def is_numeric(array: Array) -> bool:
    """Whether a column's type is an integer, a float or a decimal."""
    kind = array.type
    return bool(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    )


def as_floats(array: Array) -> Array:
    """Convert a numeric column, to the nearest float."""
    if pa.types.is_float64(array.type):
        return array
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.string())  # the direct cast can be off in the last digit
    return array.cast(pa.float64(), safe=False)


def cast_plain(texts: Array) -> Array | None:
    """Convert a column of bare numbers and usual gaps to floats, or return None for any other."""
    for has_gaps in False, True:
        if has_gaps:
            texts = nulled(texts, pc.is_in(texts, from_texts(USUAL_GAPS)))
        with suppress(pa.ArrowInvalid):
            if len(texts) > 500:
                texts[:50].cast(pa.float64())  # each failure is slow, so a few cells go first
            return texts.cast(pa.float64())
    return None


def nulled(array: Array, rows: Array) -> Array:
    """Make the marked cells null."""
    # Given one null in place of a column of them, older versions of Arrow garble sliced text.
    return pc.if_else(rows, pa.nulls(len(array), array.type), array)


def as_text(array: Array) -> Array:
    """Spell each cell of a column as Python would. Missing cells stay null."""
    if pa.types.is_string(array.type):
        return array
    if array.type == MIXED:
        return array.field("text")
    if pa.types.is_dictionary(array.type):
        return as_text(array.dictionary).take(array.indices)
    if pa.types.is_integer(array.type) or pa.types.is_date(array.type):
        return array.cast(pa.string())
    if pa.types.is_timestamp(array.type):
        return spell_timestamps(array, lambda moments: map(str, moments.tolist()))
    values = array.to_pandas().tolist() if pa.types.is_duration(array.type) else array.to_pylist()
    return nulled(from_texts(map(str, values)), array.is_null(nan_is_null=True))


def spell_timestamps(array: Array, spell: Callable[[Any], Iterable[str]]) -> Array:
    """Spell a pandas series of them. Those that a zone could push off the calendar are in UTC."""
    universal = array.cast(pa.timestamp(array.type.unit)).cast(pa.timestamp("s"), safe=False)
    seconds = to_numpy(universal.cast(pa.int64()), 0)
    far = from_numpy((seconds < _CALENDAR[0]) | (seconds > _CALENDAR[1]))
    texts = from_texts(spell(nulled(array, far).to_pandas()))
    return nulled(pc.if_else(far, universal.cast(pa.string()), texts), array.is_null())


def mixed(texts: Array, numbers: Array) -> Array:
    """Make a `MIXED` column."""
    return pa.StructArray.from_arrays([texts, numbers], fields=list(MIXED))


def with_usual_type(array: Array, field: Any = None) -> Array:
    """Put a column from Parquet or a frame into one of the types that the encoding knows."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    # Arrow knows pandas' periods only once pandas has told it of them.
    about = getattr(field, "metadata", None) or {}
    if isinstance(array.type, pa.ExtensionType) and array.type.extension_name == "pandas.period":
        return _period_starts(array.storage, array.type.freq)
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return _period_starts(array, json.loads(about[b"ARROW:extension:metadata"])["freq"])
    if str(array.type).startswith(("binary", "large_binary", "fixed_size_binary")):
        with suppress(pa.ArrowInvalid):  # bytes that are not text are spelled out
            return array.cast(pa.binary()).cast(pa.string())
    if str(array.type) in ("large_string", "string_view", "null"):
        return array.cast(pa.string())
    if array.type == MIXED:
        return array
    if pa.types.is_float16(array.type):
        return pa.array(array.to_numpy(zero_copy_only=False).astype(np.float64))
    if pa.types.is_dictionary(array.type):
        texts = as_text(with_usual_type(array.dictionary))
        return pa.DictionaryArray.from_arrays(array.indices.cast(pa.int32()), texts)
    typed = is_numeric(array) or pa.types.is_boolean(array.type) or pa.types.is_temporal(array.type)
    return array if typed and not pa.types.is_time(array.type) else as_text(array)


def _period_starts(ordinals: Array, frequency: str) -> Array:
    import pandas as pd  # slow to import

    periods = pd.PeriodIndex.from_ordinals(
        to_numpy(ordinals, np.iinfo(np.int64).min), freq=frequency
    )
    return pa.array(periods.to_timestamp())


def blank_rows(arrays: Sequence[Array]) -> Indices:
    """Return the positions at which every column is empty."""
    rows = np.arange(len(arrays[0]))
    for array in arrays:
        cells = array if len(rows) == len(array) else array.take(from_numpy(rows))
        if pa.types.is_string(cells.type):
            rows = rows[to_numpy(pc.binary_length(pc.ascii_trim_whitespace(cells)), -1) == 0]
        else:
            rows = rows[to_numpy(cells.is_null())]
        if len(rows) == 0:
            break
    return rows


def _join(arrays: Sequence[Array]) -> Array:
    if any(array.type != arrays[0].type for array in arrays):
        arrays = [_as_mixed(array) for array in arrays]
    return pa.concat_arrays(arrays)


def _as_mixed(array: Array) -> Array:
    if array.type == MIXED:
        return array
    numbers = as_floats(array) if is_numeric(array) else pa.nulls(len(array), pa.float64())
    return mixed(as_text(array), numbers)
