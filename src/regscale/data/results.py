"""Helpers shared by the public result classes."""

import numpy as np
from numpy.typing import ArrayLike


def describe(name: str, **fields: ArrayLike | None) -> str:
    """Build a one-line ``repr``: four digits for a number, the two ends of a long array."""
    return f"{name}({', '.join(f'{key}={_brief(value)}' for key, value in fields.items())})"


def _brief(value: ArrayLike | None) -> str:
    if value is None or isinstance(value, str):
        return repr(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array.item():.4g}" if array.dtype.kind == "f" else str(array.item())
    if len(array) > 4:
        return f"[{_brief(array[0])} ... {_brief(array[-1])}; {len(array)} values]"
    return f"[{', '.join(map(_brief, array))}]"
