"""Checking numbers of rows, and risks measured at them."""

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.data.validation import finite_array, real_array, require_non_negative
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.power_laws import Points

LARGEST_SIZE = 10**15
_FEWEST_POINTS = 3


def check_sizes(n: ArrayLike) -> list[float]:
    """Return whole numbers of rows, or infinity."""
    sizes = np.atleast_1d(real_array(n, "n"))
    if sizes.ndim != 1 or sizes.size == 0:
        raise ValueError(f"n must be a number of rows or a list of them, got shape {sizes.shape}")
    whole = (sizes == np.floor(sizes)) & (sizes >= 2) & (sizes <= LARGEST_SIZE)
    bad = sizes[~whole & (sizes != np.inf)]
    if bad.size:
        raise ValueError(
            f"n must be a whole number from 2 to {LARGEST_SIZE:.0e}, or infinity, got {bad[0]:g}"
        )
    return [int(size) if size < np.inf else np.inf for size in sizes]


def check_points(sizes: ArrayLike, risks: ArrayLike, risk_se: ArrayLike | None) -> Points:
    """Sort measured risks by size, and average those of one size."""
    rows = finite_array(sizes, "sizes")
    if rows.ndim != 1:
        raise ValueError(f"sizes must be a list of numbers of rows, got shape {rows.shape}")

    def checked(given: ArrayLike, name: str) -> Floats:
        if (values := finite_array(given, name)).shape != rows.shape:
            raise ValueError(
                f"{name} needs a value for each of {len(rows)} sizes, got shape {values.shape}"
            )
        require_non_negative(values, name)
        return values

    values = checked(risks, "risks")
    distinct, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
    if len(distinct) < _FEWEST_POINTS:
        raise ValueError(f"sizes must have at least three different values, got {len(distinct)}")
    if not 1 <= distinct[0] <= distinct[-1] <= LARGEST_SIZE:
        raise ValueError(f"sizes count rows, so they must be from 1 to {LARGEST_SIZE:.0e}")
    means = np.bincount(places, values / counts[places]).astype(np.float64)
    errors = np.full(len(distinct), np.nan)
    if risk_se is not None:
        unit = means.max() + TINY  # their squares could overflow
        squares = np.bincount(places, (checked(risk_se, "risk_se") / unit) ** 2)
        errors = unit * np.sqrt(squares) / counts
    return Points(
        distinct, means, errors, np.minimum(errors / np.maximum(means, errors + TINY), 1) ** 2
    )
