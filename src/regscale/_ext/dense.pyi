from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Matrix = NDArray[np.floating[Any]]

def gather(
    X: _Matrix, rows: _Indices, columns: _Indices, shift: _Floats, scale: _Floats, out: _Floats
) -> None: ...
def add_moments(
    X: _Matrix,
    y: _Floats,
    rows: _Indices,
    shares: _Floats,
    starts: _Indices,
    height: int,
    limit: float,
    means: _Floats,
    sums: _Floats,
    poll: Callable[[], None],
) -> None: ...
def column_sums(
    X: _Matrix, weights: _Floats, shift: _Floats, first: _Floats, second: _Floats
) -> None: ...
def centre_sums(sums: _Floats, mean: _Floats) -> None: ...
def merge(
    weights: list[float], means: list[_Floats], scatters: list[_Floats]
) -> tuple[_Floats, _Floats]: ...
def residual_scatters(scatter: _Floats, coefs: _Floats) -> _Floats: ...
