"""Settling what one cell leaves open: the decimal mark, the order of a date, and its century."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from regscale.encoding import numbers
from regscale.encoding.columns import POSIX_CENTURY, Column
from regscale.encoding.dates import Stamps, stamps_of
from regscale.encoding.doubts import Doubt, Tally
from regscale.encoding.values import typed_kind
from regscale.readers.cells import Cells

Vote = TypeVar("Vote")

_DISPUTED_YEARS = range(50, 69)  # 2050 to 2068 for strptime, and 1950 to 1968 for a spreadsheet


@dataclass(frozen=True)
class Conventions:
    """What settles a number or a date that its own column leaves open."""

    decimal: str | None = None
    dayfirst: bool | None = None
    point_is_usual: bool = True  # false for semicolons and tabs, which go with decimal commas
    century: int | None = None
    pointed: frozenset[str] = frozenset()  # columns with a decimal point that the reader converted


def settle_spelling(
    columns: Sequence[Column], cells: Mapping[str, Cells], conventions: Conventions
) -> list[Column]:
    """Choose each column's decimal mark, or its order of day and month.

    Its own cells decide; failing that ``conventions``, then what the column already holds from
    training, then the other columns if they agree.
    """
    written = [c for c in columns if c.kind in ("number", "date")]
    written = [c for c in written if typed_kind(cells[c.name]) != c.kind]
    marks = {c.name: numbers.decimal_votes(cells[c.name]) for c in written if c.kind == "number"}
    for name in conventions.pointed.intersection(c.name for c in columns if c.kind == "number"):
        marks[name] = marks.get(name, Counter()) + Counter({".": _typed_cells(cells[name])})
    orders = {c.name: _order_votes(cells[c.name]) for c in written if c.kind == "date"}
    mark_of = _decide(marks, {c.name: c.decimal for c in columns}, conventions.decimal)
    order_of = _decide(orders, {c.name: c.dayfirst for c in written}, conventions.dayfirst)

    def settled(column: Column) -> Column:
        name, century = column.name, conventions.century or column.century
        if name in orders:
            return replace(column, dayfirst=order_of[name], century=century)
        if name not in marks:
            return replace(column, decimal=conventions.decimal, century=century)
        mark = mark_of[name]
        found = {"."} if name in conventions.pointed else numbers.has_marks(cells[name])
        if mark is None and not marks[name] and conventions.point_is_usual and "," not in found:
            mark = "."
        return replace(column, decimal=mark, decimal_assumed=not (found or conventions.decimal))

    return [settled(column) for column in columns]


def learn_century(column: Column, cells: Cells, tally: Tally) -> Column:
    """Choose the hundred years that two digits can mean, so that they hold the column's dates.

    The rule is that of strptime, 1969 to 2068. If that would part years that lie together, as
    it parts 65 from 75, the cut moves to the longest run of years that do not occur.
    """
    stamps = None if typed_kind(cells) else stamps_of(cells)
    if stamps is None or not (days := [day for day in stamps.days if day]):
        return column
    short = np.unique([day.year for day in days if day.short_year]).astype(int)
    full = [day.year for day in days if not day.short_year and 1000 < day.year < 3000]
    if not len(short):
        centred = full and max(full) - min(full) < 100
        return replace(column, century=_centre(min(full), max(full))) if centred else column
    years = np.sort(POSIX_CENTURY + (short - POSIX_CENTURY) % 100)
    gaps = np.diff(years, append=years[0] + 100)
    widest = int(gaps.argmax())
    is_parted = widest < len(years) - 1 or (len(years) > 1 and gaps[-1] == 1)
    first, last = int(years[0]), int(years[-1])
    if widest < len(years) - 1:
        first, last = int(years[widest + 1]) - 100, int(years[widest])
    century = _centre(first, last)
    is_apart = any(not century <= year < century + 100 for year in full)
    if is_parted or is_apart or last - 2000 in _DISPUTED_YEARS:
        _doubt_century(cells, stamps, first, last, tally)
    return replace(column, century=century)


def _centre(first: int, last: int) -> int:
    return (first + last + 1) // 2 - 50


def _doubt_century(cells: Cells, stamps: Stamps, first: int, last: int, tally: Tally) -> None:
    doubt = Doubt(
        "century",
        "has a year of two digits, and its century is not certain",
        f"such years were read as {first} to {last}",
        "{century} sets the earliest year that they can mean",
    )
    row = stamps.rows(lambda day: day.short_year and day.year == first % 100).argmax()
    tally.note(doubt, cells, int(row))


def _typed_cells(cells: Cells) -> int:
    return len(cells) if typed_kind(cells) else int(cells.written.null_count)


def _order_votes(cells: Cells) -> Counter[bool]:
    orders = (day.dayfirst for day in stamps_of(cells).days if day)
    return Counter(order for order in orders if order is not None)


def _decide(
    votes: Mapping[str, Counter[Vote]], stored: Mapping[str, Vote | None], given: Vote | None
) -> dict[str, Vote | None]:
    winners = {name: _winner(own) for name, own in votes.items() if own}
    shared = next(iter(winners.values())) if len(set(winners.values())) == 1 else None
    # A column that is no longer spelled as in training shows that the file is of another origin.
    is_foreign = any(winner != stored[name] for name, winner in winners.items())

    def decided(name: str) -> Vote | None:
        if len(votes[name]) == 1:
            return winners[name]
        others = [shared, stored[name]] if is_foreign else [stored[name], shared]
        choices = [given, *([winners[name]] if votes[name] else others)]
        return next((choice for choice in choices if choice is not None), None)

    return {name: decided(name) for name in votes}


def _winner(votes: Counter[Vote]) -> Vote | None:
    """Return the choice of nine cells in ten: a typing slip does not leave a column open."""
    return next((vote for vote, count in votes.items() if count >= 0.9 * votes.total()), None)
