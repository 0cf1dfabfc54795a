"""What was learnt about each column of a table: how to read it, and what it becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from regscale.encoding.fence import Fence

Kind = Literal["number", "date", "time", "category", "text"]

POSIX_CENTURY = 1969  # as in strptime: 68 is 2068 and 69 is 1969


@dataclass(frozen=True)
class Column:
    """The encoding of one column.

    A number, date or time gives one output, with ``fill`` where it is missing, and one for each
    entry of ``calendar``. A category gives one for each of ``levels`` and, if ``pooled``, one for
    every other level; ``baseline`` is a level that needs no output. ``indicator`` adds an output
    that marks missing cells. Text gives one for each word in ``levels``.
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
    century: int = POSIX_CENTURY  # the earliest year that two digits can mean
    multipliers: bool = False  # whether 1.2k is 1200
    calendar: tuple[str, ...] = ()  # such as "weekday=Mon"
    fence: Fence | None = None
    runs_on: bool = False  # whether new rows are expected beyond the bulk, as later dates are
    idf: tuple[float, ...] = ()  # of each word
    shares: bool = False  # whether 45% is 0.45, as it is in a workbook
    missing_codes: tuple[float, ...] = ()  # such as -999
    # These two are not in the model file.
    decimal_assumed: bool = False  # no cell of the column had a mark
    rare: tuple[str, ...] = ()  # the pooled levels

    @property
    def width(self) -> int:
        """Number of encoded columns."""
        own = len(self.levels) if self.kind in ("category", "text") else 1 + len(self.calendar)
        return own + self.pooled + self.indicator

    def outputs(self) -> list[str]:
        """Name the encoded columns."""
        names = [self.name, *(f"{self.name} {season}" for season in self.calendar)]
        if self.kind == "category":
            names = [f"{self.name}={level}" for level in self.levels]
        if self.kind == "text":
            names = [f"{self.name} has {word}" for word in self.levels]
        extras = ["(other)"] * self.pooled + ["(missing)"] * self.indicator
        return names + [f"{self.name} {extra}" for extra in extras]

    def cycles(self) -> list[str]:
        """Name the cycles of its calendar."""
        return list(dict.fromkeys(season.partition("=")[0] for season in self.calendar))

    def spelling(self) -> str:
        """Say what is particular in how its cells are read."""
        notes = {
            "decimal comma": self.decimal == "," and self.kind == "number",
            f"in {self.unit}": self.unit,
            "k as thousands": self.multipliers,
            "45% as 0.45": self.shares,
            f"{' and '.join(f'{c:g}' for c in self.missing_codes)} as missing": self.missing_codes,
            "day first" if self.dayfirst else "month first": self.dayfirst is not None,
        }
        return ", ".join(note for note, holds in notes.items() if holds)

    def parts(self) -> list[str]:
        """Name what each encoded column describes. The levels of one category share a name."""
        if self.kind in ("category", "text"):
            return [self.name] * self.width
        cycles = (season.partition("=")[0] for season in self.calendar)
        return [
            self.name,
            *(f"{self.name} {part}" for part in cycles),
            *self.outputs()[-1:] * self.indicator,
        ]


def width(columns: Sequence[Column]) -> int:
    """Count the encoded columns."""
    return sum(column.width for column in columns)
