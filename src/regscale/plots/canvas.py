"""Figures, axes and text. Labels may come from a user's file, so none is parsed as markup."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regscale.data.types import Floats
from regscale.runtime.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RISK_LABEL = "mean squared error"
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_PANEL_INCHES = (5.2, 4.0)


def require_matplotlib() -> None:
    """Raise an `ImportError` that names the remedy if Matplotlib is absent."""
    try:
        import_module("matplotlib")
    except ImportError as error:
        raise ImportError(
            "drawing needs Matplotlib, which comes with the plot extra: "
            'run pip install ".[plot]" in the regscale source folder'
        ) from error


def new_figure(panels: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a row of panels for a file. It needs no display and leaves pyplot alone."""
    require_matplotlib()
    from matplotlib.figure import Figure

    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width * panels, height), dpi=130, layout="constrained")
    return figure, [figure.add_subplot(1, panels, index + 1) for index in range(panels)]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write ``figure`` atomically, in the format that the suffix names (PNG without one)."""
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower() or "png")


def prepare(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """Label ``ax``, or the axes of a new pyplot figure."""
    if ax is None:
        require_matplotlib()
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


def add_legend(ax: Axes, entries: Mapping[Artist, object], **options: Any) -> None:
    """Add a legend of literal text, if there is anything to name."""
    if not entries:
        return
    # Labels go in afterwards, since Matplotlib drops those that start with an underscore.
    legend = ax.legend(list(entries), ["-"] * len(entries), fontsize="small", **options)
    for text, label in zip(legend.get_texts(), entries.values(), strict=True):
        text.set(text=_one_line(str(label), 30), **_LITERAL)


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
