from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Matrix = NDArray[np.floating[Any]]

def gather(
    X: _Matrix, rows: _Indices, columns: _Indices, shift: _Floats, scale: _Floats, out: _Floats
) -> None: ...
def add_scatter(
    X: _Matrix,
    y: _Floats,
    rows: _Indices,
    roots: _Floats,
    shift: _Floats,
    height: int,
    scatter: _Floats,
) -> None: ...
def column_sums(
    X: _Matrix, weights: _Floats, shift: _Floats, first: _Floats, second: _Floats
) -> None: ...
def centre_scatter(sums: _Floats, covariance: _Floats) -> None: ...
