from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Singles = NDArray[np.float32]
_Indices = NDArray[np.intp]
_Mask = NDArray[np.bool_]

LONGEST_RUN: int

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
        poll: Callable[[], None],
    ) -> None: ...
    def cosines(self, residuals: _Floats, poll: Callable[[], None]) -> tuple[_Singles, _Floats]: ...

class EntryLevels:
    def __init__(
        self, reach: _Floats, blocks: _Indices | None, outputs: int, positive: bool
    ) -> None: ...
    def find(
        self, cosines: _Singles, factors: _Floats, margin: float, summed: bool, out: _Floats
    ) -> None: ...

class Screen:
    @property
    def entry(self) -> float: ...
    @property
    def has_trend(self) -> bool: ...
    def __init__(self, levels: EntryLevels, cosines: _Singles, lengths: _Floats) -> None: ...
    def entering(self, l1: float) -> int: ...
    def learn(
        self,
        cosines: _Singles,
        lengths: _Floats,
        l1: _Floats,
        violators: _Indices | None = None,
        violations: _Floats | None = None,
    ) -> None: ...

class Membership:
    def __init__(
        self, screen: Screen, coef: _Floats, usable: _Mask, penalised: _Mask, members: _Indices
    ) -> None: ...
    def members(self) -> _Indices: ...
    def arrange(self, members: _Indices) -> None: ...
    def take_all(self) -> _Indices: ...
    def plan(
        self, l1: _Floats, room: int, largest_set: float, may_leave: bool
    ) -> tuple[int, _Indices] | None: ...
    def doubtful(
        self, cosines: _Singles, lengths: _Floats, margin: float, l1: _Floats
    ) -> _Indices: ...

def row_lengths(rows: _Floats) -> tuple[_Floats, _Floats]: ...
def sparse_cosines(
    values: _Floats,
    rows: NDArray[np.signedinteger[Any]],
    starts: NDArray[np.signedinteger[Any]],
    column_scale: _Floats,
    residuals: _Floats,
    residual_scale: _Floats,
    out: _Singles,
) -> None: ...
def place_solutions(
    solutions: _Floats, members: _Indices, places: _Indices, out: _Floats
) -> None: ...
