from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Storage:
    @property
    def target_square(self) -> float: ...

class GramStorage(Storage):
    def __init__(self, gram: _Floats, target: _Floats, target_square: float) -> None: ...

class DenseStorage(Storage):
    def __init__(self, columns: _Floats, curvature: _Floats, y: _Floats) -> None: ...

class SparseStorage(Storage):
    def __init__(
        self,
        values: _Floats,
        rows: NDArray[np.intc],
        starts: NDArray[np.intp],
        mean: _Floats,
        curvature: _Floats,
        y: _Floats,
    ) -> None: ...
    def residuals(self, coefs: _Floats, unit: _Floats) -> _Floats: ...

def coefficient_tol(tol: float) -> float: ...
def assess_penalty(
    w: _Floats,
    minus_gradient: _Floats,
    norm: _Floats,
    noise: float,
    l1: float,
    l2: float,
    l1_weight: _Floats,
    l2_weight: _Floats,
    blocks: NDArray[np.intp] | None,
    bounds: _Floats | None,
    pearson: float,
    other_losses: float,
) -> tuple[float, float]: ...

class LeastSquaresPath:
    def __init__(
        self,
        storage: Storage,
        l1_weight: _Floats,
        l2_weight: _Floats,
        start: _Floats,
        *,
        blocks: NDArray[np.intp] | None,
        bounds: _Floats | None,
        tol: float,
        max_iter: int,
        largest_factor: int,
        poll: Callable[[], None],
    ) -> None: ...
    def follow(
        self, before: LeastSquaresPath, places: NDArray[np.intp], from_its_end: bool
    ) -> None: ...
    def run(self, l1: _Floats, l2: _Floats) -> tuple[_Floats, _Floats, NDArray[np.intp]]: ...
