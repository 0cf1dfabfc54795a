import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]

def run_pass(
    values: _Floats,
    rows: _Indices,
    starts: _Indices,
    precisions: _Floats,
    variances: _Floats,
    groups: _Indices,
    uniforms: _Floats,
    normals: _Floats,
    residuals: _Floats,
    w: _Floats,
    labels: _Indices,
    counts: _Floats,
) -> None: ...
