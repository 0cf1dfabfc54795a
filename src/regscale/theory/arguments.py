"""Checks for arguments that broadcast against each other."""

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.data.validation import (
    finite_array,
    positive_array,
    real_array,
    require_broadcast,
    require_finite,
    require_non_negative,
)


def check_strength(strength: ArrayLike) -> Floats:
    """Allow infinity, which is the best strength for a coefficient of zero."""
    array = real_array(strength, "strength").astype(np.float64, copy=False)
    require_non_negative(array, "strength")
    require_finite(np.minimum(array, 1), "strength")
    return array


def standard_error(sigma: ArrayLike, n: ArrayLike, **others: Floats) -> Floats:
    """Return ``sigma / sqrt(n)``, having checked that it broadcasts with ``others``."""
    sigma, n = positive_array(sigma, "sigma"), positive_array(n, "n")
    require_broadcast(**others, sigma=sigma, n=n)
    with np.errstate(over="ignore"):
        return positive_array(sigma / np.sqrt(n), "sigma / sqrt(n)")


def standardize(
    theta: ArrayLike, sigma: ArrayLike, n: ArrayLike, *, name: str = "theta", **others: Floats
) -> tuple[Floats, Floats]:
    """Return ``theta`` counted in standard errors, and the standard error."""
    theta = finite_array(theta, name)
    s = standard_error(sigma, n, **{name: theta}, **others)
    try:
        with np.errstate(over="raise"):
            return theta / s, s
    except FloatingPointError:
        raise ValueError(f"{name} / (sigma / sqrt(n)) is too large for float64") from None
