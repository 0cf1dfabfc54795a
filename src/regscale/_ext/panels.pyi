from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

HAS_PANELS: bool
WIDTH: int
DEPTH: int

def multiply(
    X: NDArray[np.floating[Any]], residuals: _Floats, scale: _Floats, out: _Floats
) -> None: ...
