"""Finding the column that says which person or animal each row is about."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.encoding import vocabulary
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.recognition import CODE_NAME, FEW
from regscale.encoding.values import read_values
from regscale.readers.cells import Cells

_FEWEST_NAMED = 5  # subjects: one for each fold
_FEWEST_REPEATS = 0.02  # of the rows; a sample of a large table meets few subjects twice
_SHARED = 0.97  # of the pairs of a subject's rows agree, where a few cells are mistyped
_MOST_UNNAMED = 30  # columns whose sharing is measured against every other
_SERIAL = re.compile(r"[A-Za-z]+[-_]?[0-9]{2,}")


@dataclass(frozen=True, eq=False)
class _Labels:
    """A column as codes from zero, which rise with a number. A missing cell has -1."""

    column: Column
    cells: Cells

    @cached_property
    def numbers(self) -> Floats | None:
        if self.column.kind == "category":
            return None
        return read_values(self.column, self.cells, Tally())

    @cached_property
    def codes(self) -> Indices:
        if self.numbers is None:
            return self.cells.distinct.without_missing().codes
        codes = np.unique(self.numbers, return_inverse=True)[1]
        return np.where(np.isnan(self.numbers), -1, codes)

    @cached_property
    def count(self) -> int:
        if self.numbers is None:
            return int(self.codes.max()) + 1
        rising = np.sort(self.numbers[~np.isnan(self.numbers)])  # far quicker than the codes
        return int(np.count_nonzero(np.diff(rising))) + bool(len(rising))

    @cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """Each row whose label came before, and the last row that had it."""
        order = np.argsort(self.codes, kind="stable")
        again = (np.diff(self.codes[order]) == 0) & (self.codes[order[1:]] >= 0)
        return order[1:][again], order[:-1][again]

    @property
    def repeats(self) -> bool:
        known = self.codes >= 0 if self.numbers is None else ~np.isnan(self.numbers)
        return bool(known.sum() - self.count >= max(_FEWEST_REPEATS * len(known), _FEWEST_NAMED))

    @property
    def is_even(self) -> bool:
        """Whether most labels have several rows, and none far more than the others."""
        rows = np.bincount(self.codes + 1)[1:]
        return bool(1 < np.median(rows) >= rows.max() / 4)

    @property
    def is_issued(self) -> bool:
        """Whether numbers were handed out as identifiers are: in turn, or all of one length."""
        assert self.numbers is not None
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        return bool(high - low < 3 * self.count or len(f"{low:.0f}") == len(f"{high:.0f}") > 4)

    @property
    def is_code(self) -> bool:
        """Whether the labels are whole numbers, or text with digits in it."""
        if self.numbers is None:
            texts = self.cells.distinct.without_missing().texts[:200]
            return all(re.search(r"\d", text) and " " not in text for text in texts)
        return not self.column.unit and not np.nansum(self.numbers % 1)

    def fixes(self, other: "_Labels") -> bool:
        """Whether rows with one label agree on the other column, and not by chance."""
        later, earlier = (other.codes[rows] for rows in self.pairs)
        differing = np.mean(later != earlier)
        if differing > 1 - _SHARED:
            return False
        shares = np.bincount(other.codes + 1) / len(other.codes)
        by_chance = 1 - shares @ shares
        return bool(differing < (1 - _SHARED) * by_chance and by_chance * len(later) > FEW)


def find_subject(
    columns: Sequence[Column], cells: Mapping[str, Cells], y: Floats
) -> tuple[Column, bool] | None:
    """Return the column whose values mark subjects with several rows, and whether it is their code.

    Its name may say so. Otherwise its rows share their other columns: some of them, if it is a
    code with many values, and most of them, if it is a measurement of the subject.
    """
    labels = [_Labels(column, cells[column.name]) for column in columns]
    named = [each for each in labels if vocabulary.names_subject(each.column.name)]
    for own in sorted(named, key=lambda each: -each.count):
        if _can_be_named_subject(own, y) and not _is_place(own, labels):
            return own.column, True
    unnamed = [each for each in labels if _can_be_subject(each)]
    unnamed.sort(key=lambda e: (not e.is_code, not vocabulary.names_code(e.column.name), -e.count))
    for own in unnamed[:_MOST_UNNAMED]:
        others = [each for each in labels if each is not own and each.count > 1]
        shared = [each for each in others if own.fixes(each)]
        if not shared or _is_place(own, shared):
            continue
        is_code = own.is_code and not _is_quantity(own, y)
        is_mostly_shared = 2 * len(shared) >= len(others)
        # A second name for the same labels says nothing of what they are.
        traits = [each for each in shared if each.numbers is not None or each.count < own.count]
        # A measurement that others follow, such as a town's tax, repeats unevenly.
        is_named = vocabulary.names_code(own.column.name)
        is_panel = own.numbers is None or is_named or (own.is_even and own.is_issued)
        is_likely = is_mostly_shared or (is_panel and own.count**2 > len(y))
        if is_code and is_likely and (_varies_freely(own, traits) or (is_named and traits)):
            return own.column, True
        if 4 * len(shared) >= 3 * len(others) and _FEWEST_NAMED <= len(shared) < len(others):
            return own.column, False
    return None


def possible_subject(columns: Sequence[Column], cells: Mapping[str, Cells]) -> str | None:
    """Name a column of repeated identifiers, of which only the user knows what they identify."""
    for own in (_Labels(column, cells[column.name]) for column in columns):
        name = own.column.name
        if own.column.kind == "category":
            is_serial = all(map(_SERIAL.fullmatch, own.cells.distinct.texts))
        else:
            assert own.numbers is not None
            is_serial = own.numbers[0] == 1 and bool(np.isin(np.diff(own.numbers), (0, 1)).all())
        is_named = CODE_NAME.search(name) or vocabulary.names_subject(name)
        is_identifier = is_serial or (is_named and (own.numbers is None or own.is_code))
        is_repeated = (
            is_identifier and _can_be_subject(own) and 4 * len(own.pairs[0]) > len(own.codes)
        )
        if is_repeated and (own.is_even or own.count**2 > len(own.codes)):
            return name
    return None


def _can_be_named_subject(own: _Labels, y: Floats) -> bool:
    """Rule out a count under such a name, as of the children in a household."""
    if own.column.kind not in ("number", "category") or own.count < _FEWEST_NAMED:
        return False
    if own.numbers is None:
        return own.repeats and (own.count > FEW or own.is_code)
    rows = np.bincount(own.codes + 1)[1:]
    is_many = own.count > FEW and (own.is_even or own.count**2 > len(y))
    return bool(own.repeats and own.is_code and (is_many or np.ptp(rows) <= 1))


def _can_be_subject(own: _Labels) -> bool:
    name = own.column.name
    if own.column.kind not in ("number", "category") or vocabulary.names_calendar(name):
        return False
    return not vocabulary.names_place_or_thing(name) and own.count > FEW and own.repeats


def _is_place(own: _Labels, others: Sequence[_Labels]) -> bool:
    """Whether the labels are another name for places, things or dates."""
    return any(
        (each.column.kind == "date" or not _can_be_subject(each))
        and not vocabulary.names_birth(each.column.name)
        and each is not own
        and 0.9 * own.count <= each.count
        and own.fixes(each)
        for each in others
    )


def _is_quantity(own: _Labels, y: Floats) -> bool:
    """Whether neighbouring numbers have like targets, as sizes do and codes do not."""
    if own.numbers is None or vocabulary.names_code(own.column.name):
        return False
    known = own.codes >= 0
    means = np.bincount(own.codes[known], y[known]) / np.bincount(own.codes[known])
    return _serial_correlation(means.argsort().argsort()) > max(0.4, 3 / np.sqrt(own.count))


def _varies_freely(own: _Labels, traits: Sequence[_Labels]) -> bool:
    """Whether some trait does not follow a number, as its square, its band or its season would."""
    if own.numbers is None:
        return bool(traits)
    first = np.unique(own.codes, return_index=True)[1][-own.count :]
    return any(_serial_correlation(trait.codes[first]) < 0.5 for trait in traits)


def _serial_correlation(ranks: Indices) -> float:
    centred = ranks - ranks.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))
