"""What a model does with each column and each pair of columns."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.plots.canvas import add_legend, name_rows, name_ticks, prepare, set_title, style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_OUTPUTS = 5


class Ticks(NamedTuple):
    """One column's values: numbers, days since 1970, or else labels."""

    name: str
    values: Floats
    labels: Sequence[str] | None
    is_date: bool


class Shape(NamedTuple):
    """An effect on a grid, with an axis of outputs and then one for each column."""

    axes: Sequence[Ticks]
    effect: Floats


def draw_shapes(
    shapes: Sequence[Shape], outputs: Sequence[str], scale: str, ax: Axes | None = None
) -> Axes:
    """Fill ``ax`` with a panel for each shape. ``scale`` names the effects' unit."""
    is_new, ax = ax is None, prepare(ax, "", "")
    ax.set_axis_off()
    across = ceil(sqrt(len(shapes))) or 1
    down = ceil(len(shapes) / across) or 1
    if is_new:
        ax.figure.set(size_inches=(3.4 * across, 2.8 * down))
    set_title(ax, f"Effects on {scale}" if shapes else "The model predicts a constant")
    entries: dict[str, Artist] = {}
    for place, shape in enumerate(shapes):
        row, column = divmod(place, across)
        box = (column + 0.27) / across, (down - row - 0.72) / down, 0.68 / across, 0.66 / down
        entries |= _draw_panel(shape, outputs, ax.inset_axes(box))
    add_legend(ax, {line: label for label, line in entries.items()})
    return ax


def draw_shape(shape: Shape, outputs: Sequence[str], ax: Axes) -> Axes:
    """Draw a curve, a dot for each level, or for a pair a map of contours or cells."""
    add_legend(ax, {line: label for label, line in _draw_panel(shape, outputs, ax).items()})
    return ax


def _draw_panel(shape: Shape, outputs: Sequence[str], ax: Axes) -> dict[str, Artist]:
    """Return the line of each output, if there are several."""
    (first, *others), effect = shape
    ax.tick_params(labelsize="small")
    if others:
        largest = int(np.abs(effect).sum(axis=(1, 2)).argmax())
        _draw_pair(first, others[0], effect[largest], ax)
        set_title(ax, outputs[largest] if len(effect) > 1 else "")
        return {}
    entries: dict[str, Artist] = {}
    for k, own in enumerate(effect[:_MOST_OUTPUTS]):
        if first.labels is None:
            (line,) = ax.plot(
                _positions(first), own, markevery=[-1] * (len(effect) > 1), **style(k)
            )
        else:
            (line,) = ax.plot(own, range(len(own)), **style(k, ls=""))
        entries |= {outputs[k]: line} if len(effect) > 1 else {}
    if first.labels is not None:
        name_rows(ax, first.labels)
    ax.locator_params(axis="y" if first.labels is None else "x", nbins=4)
    _thin_ticks(ax, first)
    prepare(ax, first.name, "")
    return entries


def _draw_pair(across: Ticks, up: Ticks, effect: Floats, ax: Axes) -> Axes:
    if across.labels is not None and up.labels is None:  # labels read best on the left
        across, up, effect = up, across, effect.T
    reach = np.abs(effect).max() or 1.0
    x, y = _positions(across), _positions(up)
    cells = ax.pcolormesh(x, y, effect.T, cmap="cividis", vmin=-reach, vmax=reach, rasterized=True)
    ax.figure.colorbar(cells, cax=ax.inset_axes((1.02, 0, 0.04, 1))).ax.tick_params(labelsize=7)
    if up.labels is not None:
        name_rows(ax, up.labels)
    if across.labels is not None:
        name_ticks(ax, across.labels)
    _thin_ticks(ax, across)
    prepare(ax, across.name, up.name).grid(False)
    return ax


def _positions(ticks: Ticks) -> np.ndarray[tuple[int, ...], np.dtype[np.generic]]:
    if ticks.labels is not None:
        return np.arange(len(ticks.labels))
    return (86_400 * ticks.values).astype("datetime64[s]") if ticks.is_date else ticks.values


def _thin_ticks(ax: Axes, across: Ticks) -> None:
    if across.is_date:
        ax.set_xticks(_positions(across)[[0, -1]])
    elif across.labels is None:
        ax.locator_params(axis="x", nbins=4)
