"""A bar for each of some named values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regscale.plots.canvas import name_rows, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_ranking(
    names: Sequence[str],
    values: Sequence[float],
    errors: Sequence[float] | None,
    label: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw the values from the top down."""
    ax = prepare(ax, label, "")
    ax.barh(range(len(names)), values, xerr=errors, color="0.55")
    name_rows(ax, names)
    return ax
