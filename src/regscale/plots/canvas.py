"""Figures, axes and text. Labels may come from a user's file, so none is parsed as markup."""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.runtime.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_PANEL_INCHES = (5.2, 4.2)
_LINES, _MARKERS = ("-", "--", ":", "-."), "osD^vP*X<>"
_LEGEND_CHARACTERS = 56  # on one line


class Units(NamedTuple):
    """What an axis of risks is called, and how a risk is restated for it: as an RMSE, say."""

    label: str = "mean squared error"
    restate: Callable[[Floats], Floats] = np.asarray


MSE = Units()


def style(number: int, **changes: Any) -> dict[str, Any]:
    """Return the dashes and the marker of a line, which tell it apart without its colour."""
    own = {"ls": _LINES[number % len(_LINES)], "marker": _MARKERS[number % len(_MARKERS)]}
    return own | {"ms": 4.5} | changes


def new_figure(
    panels: int = 1, inches: tuple[float, float] = _PANEL_INCHES
) -> tuple[Figure, list[Axes]]:
    """Make a row of panels for a file. It needs no display and leaves pyplot alone."""
    from matplotlib.figure import Figure

    width, height = inches
    figure = Figure(figsize=(width * panels, height), dpi=130, layout="constrained")
    return figure, [figure.add_subplot(1, panels, index + 1) for index in range(panels)]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write ``figure`` atomically, in the format that the suffix names (PNG without one)."""
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower() or "png")


def as_svg(figure: Figure) -> str:
    """Return an element for a page. Its text is escaped, and is left to the browser's fonts."""
    from matplotlib import rc_context

    text, settings = io.StringIO(), {"svg.fonttype": "none", "svg.hashsalt": "regscale"}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    start, rest = text.getvalue().partition("<svg")[2].split(">", 1)
    return "<svg" + re.sub(r' (?:xmlns(?::xlink)?|width|height)="[^"]*"', "", start) + f">{rest}"


def prepare(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """Label ``ax``, or the axes of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(_one_line(xlabel, 60), **_LITERAL)
    ax.set_ylabel(_one_line(ylabel, 60), **_LITERAL)
    ax.grid(alpha=0.25)
    return ax


def set_title(ax: Axes, title: str) -> None:
    """Title ``ax`` with literal text."""
    ax.set_title(_one_line(title, 60), **_LITERAL)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the heights 0, 1, 2 and so on with literal text, from the top."""
    ax.set_yticks(range(len(names)), [_one_line(name, 30) for name in names], **_LITERAL)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)


def name_ticks(ax: Axes, names: Sequence[str]) -> None:
    """Do as `name_rows` does, along the bottom."""
    labels = [_one_line(name, 12) for name in names]
    ax.set_xticks(range(len(names)), labels, rotation=45, ha="right", **_LITERAL)


def add_legend(ax: Axes, entries: Mapping[Artist, object], title: str | None = None) -> None:
    """Add a legend of literal text below the axes, where it cannot cover the data."""
    if not entries:
        return
    from matplotlib.transforms import ScaledTranslation

    labels = [_one_line(str(label), 30) for label in entries.values()]
    room = _LEGEND_CHARACTERS * min(ax.figure.bbox.width / ax.figure.dpi / _PANEL_INCHES[0], 1)
    below = ax.transAxes + ScaledTranslation(0, -0.47 * ax.axison, ax.figure.dpi_scale_trans)
    # Labels go in afterwards, since Matplotlib drops those that start with an underscore.
    legend = ax.legend(
        list(entries),
        ["-"] * len(entries),
        fontsize="small",
        title=title,
        frameon=False,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=max(int(room // (max(map(len, labels)) + 7)), 1),
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_LITERAL)


def use_log_scale(ax: Axes, axis: Literal["x", "y"], values: Floats) -> None:
    """Make an axis logarithmic, with a linear stretch about zero if ``values`` reach it."""
    set_scale = ax.set_xscale if axis == "x" else ax.set_yscale
    values = values[np.isfinite(values)]
    if not values.any():
        return
    if values.min() > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=np.abs(values[values != 0]).min())


def _one_line(text: str, limit: int) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= limit else text[: limit - 3] + "..."
