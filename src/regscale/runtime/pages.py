"""Arrays that are cheap to write for the first time.

The system hands out fresh memory a page at a time, and for a short fit that takes as long as the
arithmetic. NumPy asks for huge pages, but only for the aligned middle of an array of 4 MiB or more.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_HUGE_PAGE = 2**21


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Do as `numpy.empty` does, in whole huge pages if the array fills at least half of one."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if 2 * size < _HUGE_PAGE:
        return np.empty(shape, dtype)
    memory = np.empty(size + -size % _HUGE_PAGE + _HUGE_PAGE, np.uint8)
    start = -memory.__array_interface__["data"][0] % _HUGE_PAGE
    return np.ndarray(shape, dtype, memory, start)
