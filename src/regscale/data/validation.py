"""Checks on single arguments. Every error names the argument."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.columns import require_no_times
from regscale.data.row_order import prepare_to_load
from regscale.data.types import Floats, Indices, Seed
from regscale.runtime.threads import count_cores

_SMALL_ARRAY = 10**4
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def real_array(value: object, name: str) -> NDArray[Any]:
    """Return ``value`` as an aligned float32 or float64 array, copying only if it is neither."""
    if type(value) is np.ndarray and value.dtype in _FLOATS and value.flags.aligned:
        return value
    if np.ma.isMaskedArray(value) and np.any(getattr(value, "mask", False)):
        raise ValueError(f"{name} has masked values; fill or drop them")
    if value is None:
        raise TypeError(f"{name} is required, got None")
    prepare_to_load(value, name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    require_no_times(array, name)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}")
    if array.dtype in _FLOATS and array.flags.aligned:
        return array
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers, none missing: {error}") from None


def require_finite(array: NDArray[Any], name: str) -> None:
    """Raise if ``array`` holds NaN or infinity, saying where."""
    if array.size > _SMALL_ARRAY:
        with np.errstate(over="ignore", invalid="ignore"):
            if math.isfinite(array.sum()):  # needs no mask of the array's size
                return
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < finite.size:
        index = [int(i) for i in np.unravel_index(np.argmin(finite), array.shape)]
        raise not_finite(name, float(array[tuple(index)]), index)


def not_finite(name: str, value: float, index: list[int]) -> ValueError:
    """Build the error for a NaN or an infinity at ``index``."""
    kind = "NaN" if math.isnan(value) else "infinity"
    return ValueError(f"{name} contains {kind}" + (f", first at {index}" if index else ""))


def finite_array(value: object, name: str) -> Floats:
    """Return ``value`` as a finite float64 array of any shape."""
    array = real_array(value, name).astype(np.float64, copy=False)
    require_finite(array, name)
    return array


def check_vector(value: object, name: str, length: int, per: str) -> Floats:
    """Return a finite contiguous vector with one entry for each ``per`` ("row" or "column")."""
    array = finite_array(value, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (length,):
        raise ValueError(
            f"{name} must have one value for each {per} of X ({length}), got shape {array.shape}"
        )
    return np.ascontiguousarray(array)


def number_labels(labels: object, name: str) -> Indices:
    """Return each label's place among the distinct ones, sorted."""
    prepare_to_load(labels, name)
    values = np.asarray(labels)
    try:
        if (values != values).any():
            raise ValueError(f"{name} contains NaN")
        return np.asarray(np.unique(values, return_inverse=True)[1], dtype=np.intp)
    except TypeError:
        raise TypeError(f"{name} must be labels of one type, none missing") from None


def require_non_negative(array: Floats, name: str) -> None:
    """Raise if any entry of ``array`` is negative."""
    if array.size and array.min() < 0:
        raise ValueError(f"{name} must not be negative, got {array.min():g}")


def positive_array(value: object, name: str) -> Floats:
    """Return finite values above zero."""
    array = finite_array(value, name)
    if array.size and array.min() <= 0:
        raise ValueError(f"{name} must be positive, got {array.min():g}")
    return array


def non_negative_array(value: object, name: str) -> Floats:
    """Return finite values of zero or more."""
    array = finite_array(value, name)
    require_non_negative(array, name)
    return array


def require_broadcast(**arrays: Floats) -> None:
    """Raise, naming each array's shape, unless they broadcast together."""
    try:
        np.broadcast(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise ValueError(f"these shapes do not broadcast together: {shapes}") from None


def check_number(
    value: object,
    name: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strict: bool = False,
) -> float:
    """Return a finite number in ``[low, high]``, or in ``(low, high)`` if ``strict``."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {number}")
    if not (low < number < high if strict else low <= number <= high):
        bounds = f"above {low:g}" if strict else f"at least {low:g}"
        if high < math.inf:
            bounds += f" and below {high:g}" if strict else f" and at most {high:g}"
        raise ValueError(f"{name} must be {bounds}, got {number:g}")
    return number


def check_count(value: object, name: str, low: int = 1, high: float = math.inf) -> int:
    """Return an integer from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if int(value) < low:
        raise ValueError(f"{name} must be at least {low}, got {value}")
    if int(value) > high:
        raise ValueError(f"{name} must be at most {high:,}, got {int(value):,}")
    return int(value)


def check_choice(value: object, name: str, choices: tuple[str | None, ...]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_flag(value: object, name: str) -> bool:
    """Return a boolean, refusing strings such as ``"False"`` that would silently read as true."""
    if not isinstance(value, (bool, np.bool_, Integral)) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def check_jobs(n_jobs: int | None) -> int:
    """Count threads as joblib does: ``None`` is one, -1 is every core, -2 is all but one."""
    if n_jobs is None:
        return 1
    count = check_count(n_jobs, "n_jobs", -(2**31))
    if count == 0:
        raise ValueError("n_jobs must not be 0; use None for one thread or -1 for all")
    return count if count > 0 else max(count_cores() + 1 + count, 1)


def check_random_state(random_state: Seed) -> np.random.Generator:
    """Return a generator for ``None``, a seed, a ``Generator`` or a ``RandomState``."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_count(random_state, "random_state", 0))
