"""The levels of a category: which to keep, and which one a cell means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from regscale.data.types import Indices, Mask
from regscale.encoding.columns import Column
from regscale.encoding.doubts import UNSEEN, Doubt, Tally
from regscale.readers.cells import Cells, is_missing

FEWEST_UNDER_LIMIT = 100  # levels that a column keeps however wide the table is
_NUMERAL = re.compile(r"[-+]?[0-9]{1,25}(?:\.[0-9]{0,25})?")
_FEW_LETTERS = 5
_BYTES = re.compile(r"b'(.*)'")  # as Python prints them
_BASELINE, _GAP = -1, -2


def count_levels(cells: Cells, exact: bool = False) -> tuple[dict[str, int], int]:
    """Return the rows of each level, and the number of gaps.

    A word such as NA marks a gap only if the column has no other way to write one. Beside an empty
    cell it may be North America, and "None" is always an answer.
    """
    texts = cells.distinct
    counts = dict(zip(texts.texts, cells.count(texts).tolist(), strict=True))
    gaps = cells.n_rows - sum(counts.values())
    words = [text for text in counts if is_missing(text) and text.lower() != "none"]
    if len(words) == 1 and not gaps:
        gaps = counts.pop(words[0])
    return counts if exact else merge_cases(counts), gaps


def merge_cases(counts: dict[str, int]) -> dict[str, int]:
    """Count "YORK" and "york" under the commoner spelling, unless the column uses case to mean.

    It does if it has nothing else, as with "aa", "Aa" and "AA", if one word has two odd spellings,
    or if many single letters come in both cases.
    """
    spellings: dict[str, list[str]] = {}
    for text in counts:
        spellings.setdefault(text.casefold(), []).append(text)
    if len(spellings) in (1, len(counts)):
        return counts
    shared = [texts for texts in spellings.values() if len(texts) > 1]
    odd = (
        sum(t not in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in ts) for ts in shared
    )
    if max(odd) > 1 or sum(len(texts[0]) == 1 for texts in shared) > _FEW_LETTERS:
        return counts
    return {
        max(texts, key=lambda text: (counts[text], text)): sum(map(counts.__getitem__, texts))
        for texts in spellings.values()
    }


def choose_levels(column: Column, counts: Mapping[str, int], min_count: int, most: int) -> Column:
    """Keep the most common levels that have enough rows, and pool any others."""
    by_count = sorted(counts, key=lambda level: (-counts[level], level))
    levels = [level for level in by_count[:most] if counts[level] >= min_count]
    rare = tuple(by_count[len(levels) :])
    # Two outputs that always sum to one would be the same column twice.
    is_pair = levels and len(levels) + bool(rare) + column.indicator == 2
    baseline = levels.pop(0) if is_pair else None
    return replace(
        column, levels=tuple(sorted(levels)), baseline=baseline, pooled=bool(rare), rare=rare
    )


def level_limit(n_levels: Sequence[int], room: int) -> int:
    """Return the most levels that each category may keep for all to fit in ``room`` columns."""
    for done, count in enumerate(sorted(n_levels)):
        share = room // (len(n_levels) - done)
        if count > share:
            return max(share - 1, FEWEST_UNDER_LIMIT)  # the pool takes a column too
        room -= count
    return max(n_levels, default=0)


def level_places(column: Column, cells: Cells, tally: Tally) -> tuple[Indices, Mask]:
    """Return the output that each row sets, or a negative number, and which rows are missing."""
    texts, other = cells.distinct, len(column.levels)
    known = dict.fromkeys(column.rare, other) | {text: j for j, text in enumerate(column.levels)}
    if column.baseline is not None:
        known[column.baseline] = _BASELINE
    new = [text for text in texts.texts if text not in known]
    if new:
        alike = {loose_key(level): place for level, place in known.items()}
        for key in repeated_keys(known):
            del alike[key]
        known |= {text: alike[key] for text in new if (key := loose_key(text)) in alike}
    known |= {text: _GAP for text in new if text not in known and is_missing(text)}
    unmatched = other if column.pooled else _BASELINE
    places = np.array([known.get(text, unmatched) for text in texts.texts] + [_GAP])[texts.codes]
    if new:
        doubt = Doubt(UNSEEN, "is a level that training never saw", "it gets no coefficient")
        if column.pooled:
            seldom = "never" if column.rare else "never or seldom"
            complaint = f"is a level that training {seldom} saw"
            doubt = Doubt(UNSEEN, complaint, "it is pooled with the rare ones")
        tally.add(doubt, cells, texts.rows([text not in known for text in texts.texts]))
    return places, places == _GAP


def loose_key(text: str) -> str:
    """Reduce a level to what stays when it is typed again or goes through a spreadsheet."""
    text = match[1] if (match := _BYTES.fullmatch(text)) else text
    text = unicodedata.normalize("NFKC", text).removeprefix("'").casefold()
    if _NUMERAL.fullmatch(text):
        return f"{Decimal(text).normalize():f}"
    return text.removesuffix(".") or text


def repeated_keys(levels: Iterable[str]) -> list[str]:
    """Return the loose keys that several of the levels share."""
    return [key for key, count in Counter(map(loose_key, levels)).items() if count > 1]
