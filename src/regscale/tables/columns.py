"""How each column of a table becomes numbers, once that has been learnt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from regscale.data.types import Floats, Mask
from regscale.tables import dates, numbers
from regscale.tables.cells import Cells, Series, locate

Kind = Literal["number", "date", "category"]

_LARGEST = 1e100  # keeps sums of squares far from overflow


@dataclass(frozen=True)
class Column:
    """The encoding of one column.

    A number or a date gives one output, with ``fill`` where it is missing. A category gives one
    for each of ``levels`` and, if ``pooled``, one for every other level; ``baseline`` is a level
    that needs no output. ``indicator`` adds an output that marks missing cells.
    """

    name: str
    kind: Kind
    indicator: bool = False
    fill: float = 0.0
    levels: tuple[str, ...] = ()
    baseline: str | None = None
    pooled: bool = False
    unit: str = ""
    decimal: str | None = None
    dayfirst: bool | None = None

    def outputs(self) -> list[str]:
        """Name the encoded columns."""
        names = [self.name]
        if self.kind == "category":
            names = [f"{self.name}={level}" for level in self.levels]
        extras = ["(other)"] * self.pooled + ["(missing)"] * self.indicator
        return names + [f"{self.name} {extra}" for extra in extras]


@dataclass
class Tally:
    """Counts of the cells that could not be taken as they stood, by ``(problem, column)``."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    first: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, problem: str, name: str, cells: Series, rows: Mask) -> None:
        """Count the marked rows, and remember where the first one is."""
        if rows.any():
            self.counts[problem, name] += int(rows.sum())
            self.first.setdefault((problem, name), locate(cells, int(rows.argmax())))

    def update(self, later: "Tally") -> None:
        """Add the counts of later rows."""
        self.counts.update(later.counts)
        self.first = later.first | self.first

    def of(self, problem: str) -> dict[str, int]:
        """Return each column's count of one problem."""
        return {name: count for (kind, name), count in self.counts.items() if kind == problem}

    def unreadable(self, kinds: Sequence[Column], treatment: str) -> list[str]:
        """Describe the cells that were not of their column's kind, one message a column."""
        counts = self.of("unreadable")
        return [
            f"{self.first['unreadable', column.name]} is not a {column.kind}"
            + (f" (one of {count:,} such cells)" if count > 1 else "")
            + f"; {treatment}"
            for column in kinds
            if (count := counts.get(column.name))
        ]


def width(columns: Sequence[Column]) -> int:
    """Count the encoded columns."""
    return sum(len(column.outputs()) for column in columns)


def wanted(columns: Sequence[Column]) -> dict[str, str | None]:
    """Tell a reader which columns to fetch, with the decimal mark of those it may convert."""
    return {column.name: column.decimal if column.kind == "number" else None for column in columns}


def encode(columns: Sequence[Column], frame: pd.DataFrame, tally: Tally) -> Floats:
    """Encode the rows of ``frame``. Each row's result depends on that row alone."""
    X = np.zeros((len(frame), width(columns)), order="F")
    start = 0
    for column in columns:
        out = X[:, start : start + len(column.outputs())]
        start += out.shape[1]
        if column.kind == "category":
            missing = _encode_levels(column, frame[column.name], out, tally)
        else:
            values = read_values(column, frame[column.name], tally)
            missing = np.isnan(values)
            out[:, 0] = np.where(missing, column.fill, values)
        if column.indicator:
            out[:, -1] = missing
        if missing.any():
            tally.counts["missing", column.name] += int(missing.sum())
    return X


def read_values(column: Column, cells: Series, tally: Tally) -> Floats:
    """Return a column of numbers or dates as floats, NaN where missing or unreadable."""
    if stored_kind(cells) == column.kind:
        values = _stored_values(cells)
        unreadable = np.isinf(values)
    else:
        texts = Cells.of(cells)
        values = np.append(read_texts(column, texts.texts), np.nan)[texts.codes]
        _require_one_reading(column, cells, texts)
        unreadable = ~np.isfinite(values) & (texts.codes >= 0)
    tally.add("unreadable", column.name, cells, unreadable)
    values = np.where(unreadable, np.nan, values)
    if (huge := np.abs(values) > _LARGEST).any():
        raise ValueError(
            f"{locate(cells, int(huge.argmax()))} is beyond {_LARGEST:g}; rescale the column, or "
            "empty the cell if it stands for a missing value"
        )
    return values


def read_texts(column: Column, texts: Sequence[str]) -> Floats:
    """Convert texts to numbers or dates, guessing at any that read in two ways."""
    if column.kind == "date":
        return dates.read_dates(texts, column.dayfirst)
    return numbers.read_numbers(texts, column.decimal or ".", column.unit)


def stored_kind(cells: Series) -> Kind | None:
    """Return the kind that a column's dtype settles, if it does."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    return "number" if cells.dtype.kind in "biufm" else "date" if cells.dtype.kind == "M" else None


def _stored_values(cells: Series) -> Floats:
    if cells.dtype.kind == "M":
        return dates.days_since_1970(pd.to_datetime(cells, utc=True))
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds() / 86_400
    return cells.to_numpy(dtype=np.float64, na_value=np.nan)


def _require_one_reading(column: Column, cells: Series, texts: Cells) -> None:
    error: type[ValueError]
    if column.kind == "date":
        if column.dayfirst is not None:
            return
        error, two_ways = dates.AmbiguousDateError, dates.reads_two_ways
        doubt = "could have the day or the month first"
    else:
        if column.decimal is not None:
            return
        error, two_ways = numbers.AmbiguousNumberError, numbers.reads_two_ways
        doubt = "could have three decimals or be in the thousands"
    for code, text in enumerate(texts.texts):
        if two_ways(text):
            raise error(f"{locate(cells, int(np.argmax(texts.codes == code)))} {doubt}")


def _encode_levels(column: Column, cells: Series, out: Floats, tally: Tally) -> Mask:
    """Set the one-hot outputs, and return which rows are missing."""
    texts = Cells.of(cells)
    other, baseline, missing = len(column.levels), -1, -2
    places = {level: place for place, level in enumerate(column.levels)}
    place = np.array(
        [baseline if text == column.baseline else places.get(text, other) for text in texts.texts]
        + [missing]
    )[texts.codes]
    rows = np.flatnonzero((place >= 0) & (place < other + column.pooled))
    out[rows, place[rows]] = 1
    tally.add("other", column.name, cells, place == other)
    return np.asarray(place == missing)
