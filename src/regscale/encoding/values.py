"""Reading a column of numbers, dates or times as floats, whatever its type."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regscale.data.types import Floats, Mask
from regscale.encoding import dates, numbers
from regscale.encoding.clock import read_clock
from regscale.encoding.columns import Column, Kind
from regscale.encoding.doubts import FENCED, UNREADABLE, Doubt, Tally
from regscale.encoding.missing_codes import look_like_codes
from regscale.readers.batch import as_floats, is_numeric
from regscale.readers.cells import Cells
from regscale.readers.conversion import Array, to_numpy

_LARGEST = 1e100  # keeps sums of squares far from overflow


def typed_kind(cells: Cells) -> Kind | None:
    """Return the kind that a column's type settles, if it does."""
    array = cells.array
    if pa.types.is_string(array.type):
        return None
    if pa.types.is_dictionary(array.type):
        return "category"
    if is_numeric(array) or pa.types.is_boolean(array.type) or pa.types.is_duration(array.type):
        return "number"
    return "date" if dates.is_typed_date(array) else None


def read_values(column: Column, cells: Cells, tally: Tally) -> Floats:
    """Return a column as floats, NaN where missing or unreadable."""
    values, unreadable = _READERS.get(column.kind, _read_numbers)(column, cells, tally)
    if column.missing_codes:
        values = _without_codes(cells, values, np.isin(values, column.missing_codes), tally)
    if unreadable.any():
        remedy = "correct it, or fit with {categorical}"
        doubt = Doubt(UNREADABLE, f"is not a {column.kind}", "treated as missing", remedy)
        tally.add(doubt, cells, unreadable)
        values = np.where(unreadable, np.nan, values)
    if (huge := np.abs(values) > _LARGEST).any():
        raise ValueError(
            f"{cells.locate(int(huge.argmax()))} is beyond {_LARGEST:g}; rescale the column, or "
            "empty the cell if it stands for a missing value"
        )
    return values


def without_far_codes(column: Column, cells: Cells, values: Floats, tally: Tally) -> Floats:
    """Blank the values beyond the fence that look like codes which training did not show."""
    if (
        column.kind != "number"
        or not column.fence
        or not (far := column.fence.excludes(values)).any()
    ):
        return values
    far[far] = look_like_codes(values[far])
    return _without_codes(cells, values, far, tally)


def _without_codes(cells: Cells, values: Floats, codes: Mask, tally: Tally) -> Floats:
    remedy = "fit with {keep} if it is a real value"
    tally.add(
        Doubt("code", "is a code for a missing value", "treated as missing", remedy), cells, codes
    )
    return np.where(codes, np.nan, values)


def within_fence(column: Column, cells: Cells, values: Floats, tally: Tally) -> Floats:
    """Pull back the values that lie beyond the column's fence."""
    if column.fence is None or not (beyond := column.fence.excludes(values)).any():
        return values
    complaint = "is far outside the other values of its column in training"
    remedy = "correct it, or fit with {keep} if it is right"
    tally.add(Doubt(FENCED, complaint, "pulled back to their edge", remedy), cells, beyond)
    return column.fence.hold(values)


def label_hashes(cells: Cells) -> tuple[NDArray[np.uint64], Mask]:
    """Return a hash of each cell's text, and which cells have one."""
    from pandas.util import hash_array  # slow to import

    labels = cells.distinct.without_missing()
    hashes = hash_array(np.array([*labels.texts, ""], dtype=object))
    return hashes[labels.codes], labels.codes >= 0


def _read_numbers(column: Column, cells: Cells, tally: Tally) -> tuple[Floats, Mask]:
    if typed_kind(cells) != "number":
        return numbers.read_numbers(column, cells, tally)
    values = _typed_numbers(cells.array)
    if column.unit:
        numbers.check_unit(column, cells, np.isfinite(values) & (values != 0), tally)
    return values, np.isinf(values)


def _typed_numbers(array: Array) -> Floats:
    if pa.types.is_duration(array.type):
        seconds = array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
        return np.asarray(seconds / 86_400)
    return to_numpy(as_floats(array))


def _read_times(column: Column, cells: Cells, tally: Tally) -> tuple[Floats, Mask]:
    texts = cells.distinct.without_missing()
    values = np.array([*map(read_clock, texts.texts), np.nan])[texts.codes]
    return values, np.isnan(values) & (texts.codes >= 0)


# Each gives the values, and which cells are not of its kind.
_READERS = {"number": _read_numbers, "date": dates.read_dates, "time": _read_times}
