from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]

def deal(key: int, start: int, levels: int, slots: int, out: _Indices) -> None: ...

class RunningMoments:
    def __init__(
        self, weight: _Floats, mean: _Floats, scatter: _Floats, queue_rows: int
    ) -> None: ...
    def add(
        self,
        X: NDArray[np.floating[Any]],
        y: _Floats,
        weights: _Floats,
        blocks: _Indices,
        first: int,
        stop: int,
    ) -> bool: ...
    def finish(self, block: int) -> None: ...
