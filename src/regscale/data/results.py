"""Helpers shared by the public result classes."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from pandas import DataFrame

_WIDTH = 80


class Result(ABC):
    """A frozen answer that a notebook shows as a table."""

    @abstractmethod
    def to_frame(self) -> "DataFrame":
        """Return the answer as a table."""

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(
            index=False, max_rows=20, max_cols=14, float_format=_brief, escape=True
        )
        return f"<p><b>{type(self).__name__}</b></p>\n{table}"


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
