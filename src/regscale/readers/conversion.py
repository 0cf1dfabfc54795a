"""Between Arrow and NumPy or Python.

Arrow's own conversions import pandas, which takes as long as parsing 50 MB of text.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array: TypeAlias = Any  # a pyarrow.Array


def to_numpy(array: Array, missing: float = np.nan) -> NDArray[Any]:
    """View floats, signed integers or booleans, with ``missing`` in place of each null."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.int8()), missing).view(bool)
    kind = f"{'float' if pa.types.is_floating(array.type) else 'int'}{array.type.bit_width}"
    if array.null_count:
        array = pc.fill_null(array, from_numpy(np.array([missing], kind))[0])
    values = np.frombuffer(array.buffers()[1] or b"", kind, array.offset + len(array))
    values.flags.writeable = False
    return values[array.offset :]


def from_numpy(values: NDArray[Any]) -> Array:
    """View a vector of numbers, or copy one of booleans."""
    if values.dtype == bool:
        return from_numpy(values.view(np.int8)).cast(pa.bool_())
    memory = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, memory])


def from_texts(texts: Iterable[str]) -> Array:
    """Make a column of text."""
    encoded = list(map(str.encode, texts))
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())
