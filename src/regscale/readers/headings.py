"""Rows that describe a table's columns: a second row of names, units, questions, and repeats."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regscale.data.types import Indices
from regscale.readers.amounts import parse_amount
from regscale.readers.batch import Batch, as_text, is_numeric
from regscale.readers.cells import Distinct, is_missing, tidy
from regscale.readers.conversion import Array, from_numpy, from_texts, to_numpy

HEAD_ROWS = 200
_MOST_CAPTIONS = 3
_DATE = re.compile(r"\d+([-/.:])\d+\1\d+")

Row = Sequence[str]


def joined_names(upper: Row, lower: Row) -> list[str] | None:
    """Join a row of groups to the names below it, if neither alone tells the columns apart."""
    pairs = list(zip(upper, [*lower, *[""] * len(upper)], strict=False))
    if len(lower) > len(upper) or sum(map(bool, upper)) < 2 or any(a.endswith(":") for a in upper):
        return None
    groups: list[str] = list(accumulate(upper, lambda group, name: str(name or group)))
    spans, below = (
        Counter(g for g, pair in zip(groups, pairs, strict=True) if any(pair)),
        Counter(lower),
    )
    last = max(place for place, name in enumerate(upper) if name)
    names = [
        above or name
        if (above and spans[group] == 1) or (place > last and below[name] == 1) or not name
        else f"{group} {name}".strip()
        for place, (group, (above, name)) in enumerate(zip(groups, pairs, strict=True))
    ]

    def tells_apart(row: Row) -> bool:
        own = [name for name, full in zip(row, names, strict=True) if full]
        return all(own[1:]) and len(set(own)) == len(own)  # a first column may be an index

    alone = any(map(tells_apart, zip(*pairs, strict=True)))
    return names if tells_apart(names) and not alone else None


def count_captions(rows: Sequence[Row], sure: bool = False) -> int:
    """Count the first rows that hold units or questions, and not data.

    Such a row has words where the others have numbers, and no cell that occurs again below it.
    To be ``sure``, it takes two such words.
    """
    for count, row in enumerate(rows[:_MOST_CAPTIONS]):
        words = 0
        for place, text in enumerate(row):
            if is_missing(text):
                continue
            if _is_value(text):
                return count
            below = [
                cell
                for r in rows[_MOST_CAPTIONS:]
                for cell in r[place : place + 1]
                if not is_missing(cell)
            ]
            if below.count(text) > sum(list(other) == list(row) for other in rows[_MOST_CAPTIONS:]):
                return count
            words += sum(map(_is_value, below)) > max(0.8 * len(below), _MOST_CAPTIONS)
        if words < 1 + sure:
            return count
    return min(len(rows), _MOST_CAPTIONS)


def _is_value(text: str) -> bool:
    return parse_amount(text) is not None or _DATE.match(text) is not None


def repeats_of(headings: Sequence[Row], arrays: Sequence[Array]) -> Indices:
    """Return the rows that repeat a heading, as they do where files were joined."""
    found = [np.empty(0, dtype=np.intp)]
    for heading in headings:
        cells = [(tidy(text), array) for text, array in zip(heading, arrays, strict=False) if text]
        if len(cells) < 2 or any(is_numeric(array) for _, array in cells):
            continue
        # The first cell may have a byte order mark, so the search is by the last.
        text, array = cells[-1]
        trimmed = pc.utf8_trim_whitespace(as_text(array))
        rows = np.flatnonzero(to_numpy(pc.is_in(trimmed, from_texts([text, *heading])), False))
        for text, array in cells if len(rows) else ():
            own = Distinct.of(array.take(from_numpy(rows)))
            rows = rows[own.rows([each == text for each in own.texts])]
        found.append(rows)
    return np.unique(np.concatenate(found))


def without_headings(batch: Batch) -> tuple[Batch, int]:
    """Leave out a data frame's rows of captions and of names, and count them."""
    arrays = list(map(batch.column, batch.names))
    if not any(pa.types.is_string(a.type) or pa.types.is_struct(a.type) for a in arrays):
        return batch, 0
    first = (as_text(array[:HEAD_ROWS]).to_pylist() for array in arrays)
    head = [[tidy(cell or "") for cell in row] for row in zip(*first, strict=True)]
    count = count_captions(head)
    names = ["" if name.startswith("Unnamed: ") else name for name in batch.names]
    skipped = np.union1d(np.arange(count), repeats_of([names, *head[:count]], arrays))
    return batch.take(np.delete(np.arange(len(batch)), skipped)), len(skipped)
