from collections.abc import Callable

from regscale._ext.loss import LossKernel
from regscale.data.types import Floats, Indices, Matrix

class Columns: ...

class DenseColumns(Columns):
    def __init__(self, X: Matrix, mean: Floats, norms: Floats, direct: bool) -> None: ...

class SparseColumns(Columns):
    def __init__(self, by_columns: Matrix, by_rows: Matrix | None) -> None: ...

class NewtonPath:
    gradient: Floats
    findings: dict[str, float]
    def __init__(
        self,
        loss: LossKernel,
        columns: Columns,
        shares: Floats,
        offset: Floats | None,
        norm: Floats,
        l1_weight: Floats,
        l2_weight: Floats,
        start: Floats,
        *,
        blocks: Indices | None,
        bounds: Floats | None,
        on_rows: bool,
        max_iter: int,
        hardness: float,
        null_objective: float,
        poll: Callable[[], None],
    ) -> None: ...
    def run(
        self,
        l1: Floats,
        l2: Floats,
        tol: float,
        step_tol: float,
        solutions: Floats,
        figures: Floats,
        gradients: Floats | None,
        budget: float,
    ) -> None: ...
