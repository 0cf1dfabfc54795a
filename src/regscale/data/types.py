"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
# A NumPy array, a DataFrame or a SciPy sparse matrix. They share no static type.
Matrix: TypeAlias = Any
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
