from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Matrix = NDArray[np.floating[Any]]

def gather(X: _Matrix, columns: _Indices, shift: _Floats, scale: _Floats, out: _Floats) -> None: ...
def short_batch(n_columns: int) -> int: ...
def measure(
    X: _Matrix,
    y: _Floats,
    weights: _Floats | None,
    row_lists: list[_Indices],
    totals: list[float],
    height: int,
    limit: float,
    poll: Callable[[], None],
) -> tuple[_Floats, _Floats, _Floats]: ...
def column_sums(
    X: _Matrix, weights: _Floats, shift: _Floats, first: _Floats, second: _Floats
) -> None: ...
def centre_sums(sums: _Floats, mean: _Floats) -> None: ...
def merge(
    weights: list[float], means: list[_Floats], scatters: list[_Floats]
) -> tuple[_Floats, _Floats]: ...
def residual_scatters(scatter: _Floats, coefs: _Floats) -> _Floats: ...
