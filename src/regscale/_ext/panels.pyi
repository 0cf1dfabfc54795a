from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

HAS_PANELS: bool
WIDTH: int

def pack(residuals: _Floats, scale: _Floats) -> _Floats: ...
def multiply(X: NDArray[np.floating[Any]], panels: _Floats, out: _Floats) -> None: ...
