"""Outcomes against their predictions."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING

from regscale.data.types import Floats
from regscale.plots.canvas import add_legend, prepare, style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_CURVES = 10  # the length of the default colour cycle


def draw_calibration(curves: Mapping[str, Floats], quantity: str, ax: Axes | None = None) -> Axes:
    """Draw each class's bins, given as rows of predictions, outcomes and their standard errors."""
    ax = prepare(ax, f"predicted {quantity}", "observed, with one standard error")
    entries: dict[Artist, str] = {
        ax.errorbar(*curve, elinewidth=0.8, **style(k)).lines[0]: label
        for k, (label, curve) in enumerate(islice(curves.items(), _MOST_CURVES))
    }
    middle = float(next(iter(curves.values()))[0].mean())
    entries[ax.axline((middle, middle), slope=1, color="0.3", lw=0.7)] = "perfect"
    add_legend(ax, entries)
    return ax


def draw_residuals(
    predictions: Floats, residuals: Floats, target: str, ax: Axes | None = None
) -> Axes:
    """Draw a dot for each row."""
    ax = prepare(ax, f"predicted {target}", "observed less predicted")
    ax.plot(predictions, residuals, ".", ms=3.5, alpha=0.5)
    ax.axhline(0, color="0.3", lw=0.7)
    return ax
