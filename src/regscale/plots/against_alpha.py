"""Coefficients and risk against the penalty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.plots.canvas import MSE, Units, add_legend, prepare, style, use_log_scale

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_NAMED_PATHS = 10  # the length of the default colour cycle


def draw_paths(
    alphas: ArrayLike,
    coefs: ArrayLike,
    *,
    names: Sequence[object] | None = None,
    effects: Floats | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each column of ``coefs`` against alpha. The ten largest are coloured and named.

    ``effects`` ranks the columns, if their largest coefficients should not.
    """
    grid, paths = np.asarray(alphas, dtype=float), np.asarray(coefs, dtype=float)
    labels = [f"x{j}" for j in range(paths.shape[1])] if names is None else list(names)
    if len(labels) != paths.shape[1]:
        raise ValueError(f"names must name all {paths.shape[1]} columns, got {len(labels)}")
    ax = prepare(ax, "alpha", "coefficient")
    reach = np.abs(paths).max(axis=0)
    order = np.lexsort((-reach, -(reach if effects is None else effects)))[
        : np.count_nonzero(reach)
    ]
    named, rest = order[:_NAMED_PATHS], order[_NAMED_PATHS:]
    marker = "o" if len(grid) == 1 else None
    if rest.size:
        # One line broken by NaN draws far faster than thousands of lines.
        broken = np.vstack([paths[:, rest], np.full(rest.size, np.nan)]).ravel(order="F")
        ax.plot(np.tile(np.append(grid, np.nan), rest.size), broken, "0.8", lw=0.7, marker=marker)
    entries: dict[Artist, object] = {
        ax.plot(grid, paths[:, j], markevery=[-1], **style(k))[0]: labels[j]
        for k, j in enumerate(named)
    }
    add_legend(ax, entries)
    ax.axhline(0, color="0.3", lw=0.6)
    use_log_scale(ax, "x", grid)
    return ax


def draw_risk(
    alphas: ArrayLike,
    risk: ArrayLike,
    *,
    risk_se: ArrayLike | None = None,
    sizes: ArrayLike | None = None,
    xlabel: str = "alpha",
    units: Units = MSE,
    ax: Axes | None = None,
) -> Axes:
    """Draw risk against alpha, with a dot at each minimum and a band of one standard error.

    ``risk`` is one curve, or one row for each of ``sizes``. ``alphas`` is one grid for all, or
    one row for each.
    """
    ax = prepare(ax, xlabel, units.label)
    from matplotlib import colormaps

    curves = np.atleast_2d(np.asarray(risk, dtype=float))
    grids = np.broadcast_to(np.asarray(alphas, dtype=float), curves.shape)
    errors = None if risk_se is None else np.reshape(risk_se, curves.shape)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(curves))) if len(curves) > 1 else ["C0"]
    lines: list[Artist] = []
    for row, (grid, curve, colour) in enumerate(zip(grids, curves, colours, strict=True)):
        best = [] if np.isnan(curve).all() else [int(np.nanargmin(curve))]
        lines += ax.plot(grid, units.restate(curve), color=colour, markevery=best, **style(row))
        if errors is not None:
            low, high = units.restate(np.array([curve - errors[row], curve + errors[row]]))
            ax.fill_between(grid, low, high, color=colour, alpha=0.15, lw=0)
    if sizes is not None:
        labels = [f"{size:,.0f}" for size in np.atleast_1d(sizes)]
        add_legend(ax, dict(zip(lines, labels, strict=True)), title="training rows")
    use_log_scale(ax, "x", grids)
    _focus_on_minima(ax, curves, units)
    return ax


def _focus_on_minima(ax: Axes, curves: Floats, units: Units) -> None:
    """Crop the top, where an underfitted or overfitted end would flatten every minimum."""
    minima = np.fmin.reduce(curves, axis=1)
    minima = minima[np.isfinite(minima)]
    if minima.size == 0 or minima.min() <= 0:
        return
    top = 2 * minima.max()
    if np.nanmax(curves) > top:
        ends = np.array([minima.min() - 0.08 * (top - minima.min()), top])
        ax.set_ylim(*np.sort(units.restate(ends)))
