from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

TILE_SHAPE: tuple[int, int]

class QuantisedColumns:
    @property
    def margin(self) -> float: ...
    def __init__(self, n_rows: int, n_columns: int) -> None: ...
    def fill(
        self,
        X: NDArray[np.floating[Any]],
        shift: _Floats,
        scale: _Floats,
        roots: _Floats,
        first: int,
        end: int,
    ) -> None: ...
    def cosines(
        self, residuals: QuantisedColumns, first: int, end: int, out: NDArray[np.float32]
    ) -> None: ...

class EntryLevels:
    @property
    def size(self) -> int: ...
    def __init__(
        self, reach: _Floats, blocks: NDArray[np.intp] | None, outputs: int, positive: bool
    ) -> None: ...
    def of_sum(self, cosines: NDArray[np.float32], factors: _Floats) -> _Floats: ...
    def highest(self, cosines: NDArray[np.float32], factors: _Floats, margin: float) -> _Floats: ...

def sparse_cosines(
    values: _Floats,
    rows: NDArray[np.signedinteger[Any]],
    starts: NDArray[np.signedinteger[Any]],
    column_scale: _Floats,
    residuals: _Floats,
    residual_scale: _Floats,
    out: NDArray[np.float32],
) -> None: ...
