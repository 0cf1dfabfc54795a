"""Counting the cells that disagree with their column, and telling the user about them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from regscale.data.types import Mask
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells
from regscale.runtime.spelling import option

UNREADABLE, UNSEEN, MISSING, INCOMPLETE = "unreadable", "unseen", "missing", "incomplete"
FENCED = "fenced"


@dataclass(frozen=True)
class Doubt:
    """What is odd about a cell and what was done with it, then how to decide otherwise.

    ``remedy`` names options in braces, which the command and Python each spell their own way.
    """

    topic: str
    complaint: str
    treatment: str
    remedy: str = ""


def as_options(column: str) -> Mapping[str, str]:
    """Spell the options of a `Study`, or of the command."""
    return {
        **{name: option(name, [column]) for name in ("categorical", "keep", "drop")},
        "decimal": " or ".join(option("decimal", mark) for mark in ".,"),
        "order": " or ".join(option("date_order", order) for order in ("dmy", "mdy")),
        "century": option("century"),
    }


def as_arguments(column: str) -> Mapping[str, str]:
    """Spell the options for `TableEncoder`."""
    return {
        "categorical": f"categorical={[column]}",
        "keep": f"keep={[column]}",
        "drop": f"X.drop(columns={[column]})",
        "decimal": "decimal='.' or decimal=','",
        "order": "dayfirst=True or dayfirst=False",
        "century": "century=",
    }


class AmbiguousCellError(ValueError):
    """A cell such as ``1,234`` or ``01/02/2024`` could be read in two ways."""

    def __init__(self, message: str, option: str) -> None:
        super().__init__(message, option)
        self.option = option

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass
class Tally:
    """Counts of the cells that could not be taken as they stood, by ``(topic, column)``."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    first: dict[tuple[str, str], tuple[str, Doubt]] = field(default_factory=dict)

    def count(self, topic: str, name: str, rows: Mask) -> None:
        """Count the marked rows."""
        if rows.any():
            self.counts[topic, name] += int(rows.sum())

    def add(self, doubt: Doubt, cells: Cells, rows: Mask) -> None:
        """Count the marked rows, and remember where the first one is."""
        if rows.any():
            self.count(doubt.topic, cells.name, rows)
            self.note(doubt, cells, int(rows.argmax()))

    def add_rows(self, doubt: Doubt, batch: Batch, rows: Mask) -> None:
        """Do as `add` does, for a doubt about whole rows."""
        if rows.any():
            self.count(doubt.topic, "", rows)
            self.first.setdefault((doubt.topic, ""), (batch.where(int(rows.argmax())), doubt))

    def note(self, doubt: Doubt, cells: Cells, row: int) -> None:
        """Remember one cell as the example of a doubt about its whole column."""
        if (doubt.topic, cells.name) not in self.first:
            self.first[doubt.topic, cells.name] = cells.locate(row), doubt

    def update(self, later: "Tally") -> None:
        """Add the counts of later rows."""
        self.counts.update(later.counts)
        self.first |= {key: entry for key, entry in later.first.items() if key not in self.first}

    def of(self, topic: str) -> dict[str, int]:
        """Return each column's count on one topic."""
        return {name: count for (kind, name), count in self.counts.items() if kind == topic}

    def messages(
        self, spell: Callable[[str], Mapping[str, str]] = as_options, *, required: bool = False
    ) -> list[str]:
        """Describe each doubt. A row is dropped for an unreadable cell of a ``required`` column."""
        messages = []
        for (topic, name), (where, doubt) in sorted(self.first.items(), key=lambda item: item[0]):
            count, treatment = self.counts[topic, name], doubt.treatment
            remedy = doubt.remedy.format_map(spell(name))
            if required and ("{categorical}" in doubt.remedy or "{drop}" in doubt.remedy):
                remedy = ""
            if required and topic == UNREADABLE:
                treatment = "dropped"
            others = f" (one of {count:,} such {'cells' if name else 'rows'})" if count > 1 else ""
            parts = [f"{where} {doubt.complaint}{others}", treatment, remedy]
            messages.append("; ".join(filter(None, parts)))
        return messages
