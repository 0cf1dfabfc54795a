from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def add_scatter(
    values: _Floats,
    columns: NDArray[np.signedinteger[Any]],
    starts: NDArray[np.intp],
    y: _Floats,
    weights: _Floats,
    scatter: _Floats,
) -> None: ...
def column_sums(
    values: _Floats,
    places: NDArray[np.signedinteger[Any]],
    starts: NDArray[np.intp],
    by_rows: bool,
    weights: _Floats,
    first: _Floats,
    second: _Floats,
) -> None: ...
