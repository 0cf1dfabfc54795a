"""The notes and summaries that stand below a table."""

import re
from collections.abc import Sequence

import pyarrow.compute as pc

from regscale.readers.amounts import is_number
from regscale.readers.batch import Batch, as_text, is_numeric
from regscale.readers.records import Record

FOOTER_ROWS = 12
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand|overall|sub)[ -]?)?(?:totals?|sum(?:me)?|gesamt|average|avg\.?|mean|median"
    r"|mittelwert|durchschnitt|moyenne)(?: \(.*\))?:?"
)
# These are also names and levels, so they count only in the company of the others.
_STATISTIC = re.compile(
    r"(?i)(?:min|max)(?:imum|\.)?:?|count:?|n|sd|variance|st(?:andar)?d\.? ?(?:dev(?:iation|\.)?)?"
)


def find_footers(
    last: Sequence[Record], earlier: Sequence[Batch], width: int, every_row: bool
) -> dict[int, str]:
    """Say what each of a table's last records is that is no row of data, by its line.

    A label that the ``earlier`` rows also have in that column is a level, such as a rating of
    "Average". ``every_row`` keeps whatever has the width of a row.
    """
    found: dict[int, str] = {}
    doubtful: list[int] = []
    for count, (line, cells) in enumerate(reversed(last[-FOOTER_ROWS:]), 1):
        filled = [(place, text) for place, cell in enumerate(cells) if (text := cell.strip())]
        if count == len(last) and not earlier:
            break
        if len(cells) == 1 < width:
            found[line] = "a footer"
            continue
        if every_row or not filled:
            break
        place, label = filled[0]
        if _SUMMARY.fullmatch(label) or _STATISTIC.fullmatch(label):
            if place >= width or _is_level(label, place, last[:-count], earlier):
                break
            found[line] = "a row of totals"
            doubtful += [line] * (_SUMMARY.fullmatch(label) is None)
        elif len(filled) == 1 < width and place == 0 and " " in label and not is_number(label):
            found[line] = "a footer"
        else:
            break
    if doubtful and len(doubtful) == list(found.values()).count("a row of totals"):
        return {line: kind for line, kind in found.items() if line > doubtful[0]}
    return found


def _is_level(label: str, place: int, records: Sequence[Record], batches: Sequence[Batch]) -> bool:
    if any(cell.strip() == label for _, cells in records for cell in cells[place : place + 1]):
        return True
    arrays = (batch.column(batch.names[place]) for batch in batches)
    columns = (as_text(array) for array in arrays if not is_numeric(array))
    return any(pc.any(pc.equal(pc.utf8_trim_whitespace(c), label)).as_py() for c in columns)
