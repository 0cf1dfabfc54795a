"""The best penalty and its risk against the number of training rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.plots.canvas import MSE, Units, add_legend, prepare, style, use_log_scale
from regscale.runtime.figures import figure

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


class Series(NamedTuple):
    """Values at some sizes, in any order, with the two edges of a band if there is one."""

    sizes: ArrayLike
    values: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


def draw_best_alpha(
    measured: Series | None = None,
    forecast: Series | None = None,
    *,
    rules: Literal["per_row", "summed"] | None = "per_row",
    ylabel: str = "best alpha",
    ax: Axes | None = None,
) -> Axes:
    """Draw the best alpha against size, beside the 1/n and 1/√n rules.

    The rules start from the largest measured size, or else the smallest forecast one. They scale
    the penalty per row: pass ``rules="summed"`` where alpha is n times that, as for ridge.
    """
    ax = prepare(ax, "training rows", ylabel)
    entries, tables = _draw_series(ax, measured, forecast)
    sizes, values = np.hstack([table[:2] for table in tables])
    if rules is not None and sizes.min() < sizes.max():
        size, value = tables[0][:2, 0 if measured is None else -1]
        span = np.geomspace(sizes.min(), sizes.max())
        for label, power, dashes in (("1/n rule", -1.0, "--"), ("1/√n rule", -0.5, ":")):
            rule = value * (span / size) ** (power + (rules == "summed"))
            entries[ax.plot(span, rule, dashes, color="0.45", lw=1.2, zorder=1)[0]] = label
    use_log_scale(ax, "y", values)
    add_legend(ax, entries)
    return ax


def draw_learning_curve(
    measured: Series | None = None,
    forecast: Series | None = None,
    *,
    units: Units = MSE,
    ax: Axes | None = None,
) -> Axes:
    """Draw the risk at the best alpha against size, with its bands."""
    ax = prepare(ax, "training rows", units.label)
    add_legend(ax, _draw_series(ax, measured, forecast, units)[0])
    return ax


def draw_plan(
    measured: Floats | None,
    forecast: Floats,
    *,
    marked: Floats | None = None,
    floor: Floats | None = None,
    goal: float | None = None,
    size: Floats | None = None,
    units: Units = MSE,
    ax: Axes | None = None,
) -> Axes:
    """Draw the learning curve with its floor, a goal, and the size that reaches it.

    ``measured`` has rows of sizes, risks and standard errors, and ``forecast`` of sizes, risks and
    the ends of one or two intervals. ``marked`` lists points on it. ``floor`` and ``size`` are
    each an estimate and the ends of its interval.
    """
    ax, shown = prepare(ax, "training rows", units.label), units.restate
    entries: dict[Artist, str] = {}
    if measured is not None:
        rows, risks, errors = measured
        (line,) = ax.plot(rows, shown(risks), "o", color="C0", ms=4.5)
        ax.vlines(rows, shown(risks - errors), shown(risks + errors), color="C0", lw=0.8)
        entries[line] = "cross-validated"
    sizes, risks, low, high, *inner = _by_size(forecast[0], *shown(forecast[1:]))
    entries[ax.plot(sizes, risks, color="C1", lw=2)[0]] = "forecast"
    if inner:
        band = ax.fill_between(sizes, inner[0], inner[1], color="C1", alpha=0.3, lw=0)
        entries[band] = "interval of the gain"
    entries[ax.fill_between(sizes, low, high, color="C1", alpha=0.12, lw=0)] = (
        "interval of the risk"
    )
    if marked is not None:
        ax.plot(marked[:, 0], shown(marked[:, 1]), "s", color="C1", ms=4.5)
    if floor is not None:
        floor = shown(floor)
        entries[ax.axhline(floor[0], color="0.35", ls=":")] = "floor: unlimited rows"
        # Its interval may run off the axes, or it would flatten the curve.
        from matplotlib.lines import Line2D

        ax.add_artist(Line2D([sizes[-1]] * 2, floor[1:], color="0.35", alpha=0.5, lw=3))
    if goal is not None:
        goal = float(shown(np.array(goal)))
        out_of_reach = size is not None and np.isinf(size[0])
        label = "goal: likely out of reach" if out_of_reach else "goal"
        entries[ax.axhline(goal, color="C2", ls="--", lw=1.2)] = label
        if size is not None:
            ax.plot(np.minimum(size[1:], sizes[-1]), [goal, goal], color="C2", alpha=0.4, lw=6)
            if not out_of_reach:
                entries[ax.plot(size[0], goal, "D", color="C2")[0]] = f"{figure(size[0])} rows"
    _use_size_scale(ax)
    add_legend(ax, entries)
    return ax


def draw_theory(
    sizes: ArrayLike,
    curves: Mapping[str, ArrayLike],
    *,
    ylabel: str = "best strength",
    ax: Axes | None = None,
) -> Axes:
    """Draw named positive curves against size, on logarithmic axes.

    An exponential decay is cropped six decades below the lowest of the curves' peaks.
    """
    ax = prepare(ax, "n", ylabel)
    entries: dict[Artist, str] = {}
    peaks, bottom = [], np.inf
    for number, (label, curve) in enumerate(curves.items()):
        table = _by_size(sizes, curve)
        n, values = table[:, np.isfinite(table[1]) & (table[1] > 0)]
        entries[ax.plot(n, values, markevery=1 + len(n) // 20, **style(number))[0]] = label
        if values.size:
            peaks.append(values.max())
            bottom = min(bottom, values.min())
    if peaks:
        if bottom < 1e-6 * min(peaks):
            ax.set_ylim(1e-6 * min(peaks), 3 * max(peaks))
        ax.set_yscale("log")
        _use_size_scale(ax)
    add_legend(ax, entries)
    return ax


def _draw_series(
    ax: Axes, measured: Series | None, forecast: Series | None, units: Units = MSE
) -> tuple[dict[Artist, str], list[Floats]]:
    """Return the legend's entries, and each series as a table sorted by size."""
    entries: dict[Artist, str] = {}
    tables = []
    for series, label, colour, marker in (
        (measured, "measured", "C0", "o"),
        (forecast, "forecast", "C1", "s"),
    ):
        if series is None:
            continue
        table = _by_size(*(column for column in series if column is not None))
        table[1:] = units.restate(table[1:])
        sizes, values, *band = table
        entries[ax.plot(sizes, values, color=colour, marker=marker, ms=4.5)[0]] = label
        if band and len(sizes) > 1:
            ax.fill_between(sizes, band[0], band[1], color=colour, alpha=0.18, lw=0)
        elif band:
            ax.vlines(sizes, band[0], band[1], color=colour, alpha=0.35, lw=5)
        tables.append(table)
    if not tables:
        raise ValueError("measured and forecast are both None, so there is nothing to draw")
    _use_size_scale(ax)
    return entries, tables


def _use_size_scale(ax: Axes) -> None:
    """Make x logarithmic, with plain numbers where powers of ten would be too few."""
    from matplotlib import ticker

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high < 1e7:
        steps = (1, 2, 5) if high < 40 * low else (1, 3) if high < 400 * low else (1,)
        few = high < 5 * low
        locator = ticker.MaxNLocator(5, integer=True) if few else ticker.LogLocator(subs=steps)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())


def _by_size(*columns: ArrayLike) -> Floats:
    table = np.array(np.broadcast_arrays(*map(np.atleast_1d, columns)), dtype=np.float64)
    return table[:, np.argsort(table[0], kind="stable")]
