"""Helpers shared by the public result classes."""

import numpy as np
from numpy.typing import ArrayLike

_WIDTH = 80


def describe(name: str, **fields: ArrayLike | None) -> str:
    """Build a ``repr``: four digits for a number, the two ends of a long array.

    A long one breaks between fields, so that it fits a notebook's cell.
    """
    lines = [f"{name}("]
    for key, value in fields.items():
        entry = f"{key}={_brief(value)}, "
        if len(lines[-1]) + len(entry) > _WIDTH and not lines[-1].endswith("("):
            lines.append(" " * (len(name) + 1))
        lines[-1] += entry
    return "\n".join(map(str.rstrip, lines)).removesuffix(",") + ")"


def _brief(value: ArrayLike | None) -> str:
    if value is None or isinstance(value, str):
        return repr(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array.item():.4g}" if array.dtype.kind == "f" else str(array.item())
    if len(array) > 4:
        return f"[{_brief(array[0])} ... {_brief(array[-1])}; {len(array)} values]"
    return f"[{', '.join(map(_brief, array))}]"
