import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def run_passes(
    moments: _Floats,
    n: float,
    variances: _Floats,
    prior_count: float,
    noise_floor: float,
    uniforms: _Floats,
    normals: _Floats,
    chi_squares: _Floats,
    w: _Floats,
    labels: NDArray[np.intp],
) -> float: ...
