"""Learning from some rows what each column is, and how to encode it. The target plays no part."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from regscale.data.types import Floats
from regscale.tables import dates, numbers
from regscale.tables.cells import USUAL_MISSING, Cells, Series
from regscale.tables.columns import Column, Tally, read_texts, read_values, stored_kind

Vote = TypeVar("Vote")

MAX_LEVELS = 2000
_FEW = 10  # no more distinct values than this may be the codes of a category
_MOSTLY = 0.8
_MORE_THAN_YEARS = 300  # a run of this many consecutive integers counts rows, wherever it starts
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])id)$|[a-z](?:Id|ID)$")
_ROW_NAME = re.compile(r"(?i)index|row[ _.]?(?:names?|number)?|unnamed: 0|column 1")


@dataclass(frozen=True)
class Conventions:
    """What settles a number or a date that its own column leaves open."""

    decimal: str | None = None
    dayfirst: bool | None = None
    point_is_usual: bool = True  # false for semicolons and tabs, which go with decimal commas


def convert_plain(frame: pd.DataFrame, names: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """Convert the named columns that are plainly numbers with a decimal point, and list them.

    This only saves time: such columns have the most distinct texts, and the least to work out.
    """
    converted = {}
    for name in names:
        cells = frame[name]
        if cells.dtype == object and numbers.decimal_votes(list(map(str, cells.head(20))))["."]:
            with suppress(TypeError, ValueError):
                converted[name] = cells.mask(cells.isin(USUAL_MISSING)).astype(np.float64)
    columns = {name: converted.get(name, frame[name]) for name in frame.columns}
    return pd.DataFrame(columns, copy=False), list(converted)


def recognise(frame: pd.DataFrame, categorical: Collection[str] = ()) -> list[Column]:
    """Decide whether each column holds numbers, dates or categories."""
    return [
        Column(name, "category") if name in categorical else _recognise(name, frame[name])
        for name in frame.columns
    ]


def settle_spelling(
    columns: Sequence[Column],
    frame: pd.DataFrame,
    conventions: Conventions,
    plain: Collection[str] = (),
) -> list[Column]:
    """Choose each column's decimal mark or order of day and month.

    Its own cells decide; failing that ``conventions``, then the other columns if they agree.
    ``plain`` comes from `convert_plain`.
    """
    texts = {
        column.name: Cells.of(frame[column.name]).texts
        for column in columns
        if column.kind not in ("category", stored_kind(frame[column.name]))
    }
    spelled = [column for column in columns if column.name in texts]
    marks = {c.name: numbers.decimal_votes(texts[c.name]) for c in spelled if c.kind == "number"}
    marks |= {name: Counter(".") for name in plain}
    orders = {c.name: dates.dayfirst_votes(texts[c.name]) for c in spelled if c.kind == "date"}
    shared_mark, shared_order = _agreed(marks.values()), _agreed(orders.values())

    def settled(column: Column) -> Column:
        name = column.name
        if name in orders:
            others = [] if orders[name] else [shared_order, column.dayfirst]
            choices = [_winner(orders[name]), conventions.dayfirst, *others]
            return replace(column, dayfirst=next((c for c in choices if c is not None), None))
        if name not in marks:
            return replace(column, decimal=conventions.decimal)
        mark = _winner(marks[name]) or conventions.decimal
        if mark is None and not marks[name]:
            plain = conventions.point_is_usual and not any("," in text for text in texts[name])
            mark = shared_mark or ("." if plain else None)
        return replace(column, decimal=mark)

    return [settled(column) for column in columns]


def learn_encoding(
    columns: Sequence[Column], frame: pd.DataFrame, n_rows: int, keep: Collection[str] = ()
) -> tuple[list[Column], dict[str, str]]:
    """Return the encodings of the useful columns, and why each of the others was dropped.

    ``frame`` is a uniform sample from a table of ``n_rows`` rows. No column named in ``keep`` is
    taken for an identifier.
    """
    learnt = [_learn(column, frame[column.name], n_rows, column.name in keep) for column in columns]
    dropped = {c.name: why for c, why in zip(columns, learnt, strict=True) if isinstance(why, str)}
    return [column for column in learnt if isinstance(column, Column)], dropped


def _winner(votes: Counter[Vote]) -> Vote | None:
    """Return the choice of nine cells in ten: a typing slip does not leave a column open."""
    return next((vote for vote, count in votes.items() if count >= 0.9 * votes.total()), None)


def _agreed(columns: Iterable[Counter[Vote]]) -> Vote | None:
    winners = {_winner(votes) for votes in columns if votes}
    return winners.pop() if len(winners) == 1 else None


def _recognise(name: str, cells: Series) -> Column:
    if kind := stored_kind(cells):
        return Column(name, kind)
    texts = Cells.of(cells)
    counts = texts.counts()
    for guess in (
        Column(name, "number", unit=numbers.common_unit(texts.texts)),
        Column(name, "date"),
    ):
        readable = ~np.isnan(read_texts(guess, texts.texts))
        values, words = int(readable.sum()), int((~readable).sum())
        strays = counts[~readable].sum()
        if strays <= max(0.01 * counts.sum(), min(1, values - 1)):
            return guess
        if values > _FEW and (words <= 3 or strays <= (1 - _MOSTLY) * counts.sum()):
            return guess
    return Column(name, "category")


def _learn(column: Column, cells: Series, n_rows: int, keep: bool) -> Column | str:
    if column.kind == "category":
        return _learn_levels(column.name, cells, keep)
    values = read_values(column, cells, Tally())
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return "empty"
    indicator = len(present) < len(values)
    if present.min() == present.max() and not indicator:
        return "constant"
    if column.kind == "number" and not keep and (present == np.round(present)).all():
        if _ID_NAME.search(column.name):
            return _learn_levels(column.name, cells, keep)
        if _counts_rows(column.name, present, n_rows):
            return "identifier"
    middle = float(np.quantile(present, 0.5, method="lower"))
    return replace(column, fill=middle, indicator=indicator)


def _counts_rows(name: str, values: Floats, n_rows: int) -> bool:
    if len(np.unique(values)) < len(values):
        return False
    if _ROW_NAME.fullmatch(name):
        return True
    unbroken = len(values) > _FEW and values.max() - values.min() < n_rows
    return bool(unbroken and (values.min() in (0, 1) or len(values) >= _MORE_THAN_YEARS))


def _why_useless(name: str, texts: Sequence[str]) -> str:
    """Say what a column is whose values hardly repeat."""
    values = numbers.read_numbers(texts, ".", numbers.common_unit(texts))
    if np.isfinite(values).mean() > 0.25 and not _ID_NAME.search(name):
        return "numbers mixed with text or other units"
    return "free text" if np.mean([text.count(" ") for text in texts]) >= 2 else "identifier"


def _learn_levels(name: str, cells: Series, keep: bool) -> Column | str:
    texts = Cells.of(cells)
    counts = dict(zip(texts.texts, texts.counts().tolist(), strict=True))
    if not counts:
        return "empty"
    indicator = bool((texts.codes < 0).any())
    if len(counts) == 1 and not indicator:
        return "constant"
    levels = sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
    repeated = sum(count for count in counts.values() if count > 1)
    if not repeated or (len(counts) > _FEW and repeated < sum(counts.values()) / 4 and not keep):
        return _why_useless(name, list(counts))
    pooled = len(levels) < len(counts)
    # Two outputs that always sum to one would be the same column twice.
    baseline = levels.pop(0) if len(levels) + pooled + indicator == 2 else None
    return Column(
        name, "category", indicator, levels=tuple(sorted(levels)), baseline=baseline, pooled=pooled
    )
