"""Observed rates against predicted probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING

from regscale.data.types import Floats
from regscale.plots.canvas import add_legend, prepare

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_CURVES = 10  # the length of the default colour cycle


def draw_calibration(curves: Mapping[str, Floats], ax: Axes | None = None) -> Axes:
    """Draw each class's bins, given as rows of predictions, rates and their standard errors."""
    ax = prepare(ax, "predicted probability", "observed rate, with one standard error")
    entries: dict[Artist, str] = {
        ax.errorbar(*curve, marker="o", ms=4, elinewidth=0.8).lines[0]: label
        for label, curve in islice(curves.items(), _MOST_CURVES)
    }
    ax.axline((0, 0), slope=1, color="0.3", ls="--", lw=1)
    add_legend(ax, entries)
    return ax
