"""A dot and an interval for each of some named models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from regscale.data.types import Floats
from regscale.plots.canvas import Units, add_legend, name_rows, prepare, style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


def draw_ranking(
    names: Sequence[str], series: Mapping[str, Floats], units: Units, ax: Axes | None = None
) -> Axes:
    """Draw from the top down. Each series has rows of risks and of the two ends of an interval."""
    ax = prepare(ax, units.label, "")
    entries: dict[Artist, str] = {}
    for k, (label, own) in enumerate(series.items()):
        risks, *ends = units.restate(own)
        heights = np.arange(len(names)) + 0.3 * (k - (len(series) - 1) / 2)
        entries[ax.plot(risks, heights, color=f"C{k}", **style(k, ls="", ms=6))[0]] = label
        ax.hlines(heights, ends[0], ends[1], color=f"C{k}", lw=1)
    name_rows(ax, names)
    add_legend(ax, entries)
    return ax
