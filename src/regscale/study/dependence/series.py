"""Finding the time along which rows share their errors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.encoding import vocabulary
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.matrix import EncodedRows
from regscale.encoding.values import read_values
from regscale.models.paths import ridge_path
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells
from regscale.study.dependence.split import read_times

_FEWEST_TIMES, _FEWEST_STEPS = 5, 13  # a counter must be longer than the months of a year
_LEAST_CORRELATION = 0.2  # of neighbours' residuals: less hides under 4% of their variance
_STANDARD_ERRORS = 3.5
_GENERATION = 30  # years
_YEAR = ("year", "yr")
_MOST_CLOCKS, _MOST_PANELS, _MOST_ROWS = 5, 20, 20_000
_COUNTER = re.compile(r"t|time ?(?:step|index)|(?:\w+ )?(?:time|date|day|week|month|period)")
_PARTS = [
    (re.compile(r"(?:\w+ )?(?:month|mon|mo|mnth|quarter|qtr|week)(?: \w+)?"), 53),
    (re.compile(r"(?:\w+ )?(?:day|dom)"), 31),
]


def find_clocks(columns: Sequence[Column], cells: Mapping[str, Cells]) -> list[tuple[Column, ...]]:
    """List the columns that may say when each row was observed. A year takes its month and day."""
    timed = [c for c in columns if c.kind in ("date", "number")]
    timed = [c for c in timed if not vocabulary.names_birth(c.name)]
    clocks: list[tuple[Column, ...]] = []
    for column in sorted(timed, key=lambda column: column.kind != "date"):
        if column.kind == "number" and not vocabulary.names_calendar(column.name):
            continue
        values = read_values(column, cells[column.name], Tally())
        if 2 * len(values := values[~np.isnan(values)]) < len(cells[column.name]):
            continue
        if not _tells_time(column, values):
            continue
        parts = [] if column.kind == "date" or (values % 1).any() else _finer_parts(timed, cells)
        is_year = vocabulary.words(column.name) in _YEAR or vocabulary.are_years(
            column.name, values
        )
        clocks.append(
            (column, *parts) if is_year else tuple(parts) if column in parts[:1] else (column,)
        )
    return clocks[:_MOST_CLOCKS]


def _tells_time(column: Column, values: Floats) -> bool:
    """Tell the time of an observation from a date of birth, and from a duration."""
    name, (distinct, rows) = vocabulary.words(column.name), np.unique(values, return_counts=True)
    if len(distinct) < 2 or name in (*_YEAR, "date", "timestamp"):
        return len(distinct) > 1
    steps = np.diff(distinct)
    is_regular = np.mean(steps < 1.2 * steps.min()) > 0.8 and rows.max() <= 2 * np.median(rows)
    is_sorted = (np.diff(values) >= 0).all() or (np.diff(values) <= 0).all()
    if column.kind == "date" or vocabulary.are_years(column.name, values):
        years = np.ptp(distinct) / (365.25 if column.kind == "date" else 1)
        return bool(is_regular or is_sorted or years < _GENERATION)  # or they may tell ages
    is_counter = is_sorted or (is_regular and len(distinct) >= _FEWEST_STEPS)
    return bool(is_counter and _COUNTER.fullmatch(name))


def _finer_parts(columns: Sequence[Column], cells: Mapping[str, Cells]) -> list[Column]:
    parts = []
    for pattern, most in _PARTS:
        named = (c for c in columns if pattern.fullmatch(vocabulary.words(c.name)))
        fitting = (c for c in named if not (read_values(c, cells[c.name], Tally()) > most).any())
        if (part := next(fitting, None)) is None:
            break
        parts.append(part)
    return parts


def find_series(
    clocks: Sequence[tuple[Column, ...]],
    columns: Sequence[Column],
    batch: Batch,
    rows: EncodedRows,
    y: Floats,
) -> tuple[Column, ...] | None:
    """Return the clock along which the residuals of a ridge fit are most alike, if they are.

    Neighbours are sought among all the rows, and within each place or product of a panel.
    """
    kept = np.arange(0, len(y), 1 + len(y) // _MOST_ROWS)
    batch, X, y = batch.take(kept), rows[kept].to_sparse(), y[kept]
    # This penalty is the best one if the columns explain half of the variance.
    residuals = y - ridge_path(X, y, alphas=[X.shape[1]], standardize=True).predict(X)[0]
    ranks = np.unique(residuals.round(12), return_inverse=True)[1].astype(np.float64)
    best, most, panels = None, 0.0, list(_panels(columns, batch))
    for clock in clocks:
        times = read_times(clock, batch)
        if len(np.unique(times)) >= _FEWEST_TIMES:
            strength = max(_autocorrelation(ranks, times, series) for series in panels)
            if strength > most:
                best, most = clock, strength
    return best


def _panels(columns: Sequence[Column], batch: Batch) -> Iterator[Indices]:
    """Yield ways to part the rows into series: not at all, by one label, and by all of them."""
    together = np.zeros(len(batch), dtype=np.intp)
    yield together
    unnamed = (c for c in columns if c.kind == "number" and not vocabulary.names_calendar(c.name))
    labels = [c for c in columns if c.kind == "category" or vocabulary.names_place_or_thing(c.name)]
    for column in dict.fromkeys([*labels[:_MOST_PANELS], *islice(unnamed, _MOST_PANELS)]):
        codes = Cells(batch, column.name).distinct.codes + 1
        if column in labels:
            together = np.unique(together * (codes.max() + 1) + codes, return_inverse=True)[1]
        if column in labels or np.ptp(np.bincount(codes)[1:]) == 0:  # a balanced panel's numbers
            yield codes
    yield together


def _autocorrelation(residuals: Floats, times: Floats, series: Indices) -> float:
    """Return the correlation of successive residuals in a series, or zero if it is of no note."""
    means = np.bincount(series, residuals) / np.maximum(np.bincount(series), 1)
    # Rows of one time may be sorted by their target, so they are shuffled.
    order = np.lexsort((np.random.default_rng(0).random(len(times)), times, series))
    order = order[np.isfinite(times[order])]
    follows, centred = np.diff(series[order]) == 0, (residuals - means[series])[order]
    later, earlier = centred[1:][follows], centred[:-1][follows]
    correlation = later @ earlier / (np.sqrt((later @ later) * (earlier @ earlier)) or np.inf)
    least = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(max(len(later), 1)))
    return float(correlation) if correlation > least else 0.0
