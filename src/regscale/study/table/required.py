"""The columns without which a row is of no use."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats, Indices, Mask
from regscale.encoding.columns import Column
from regscale.encoding.doubts import INCOMPLETE, Tally
from regscale.encoding.values import label_hashes, read_values
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells
from regscale.study.outcome import Outcome, read_positive
from regscale.study.survival import read_events, read_strata


@dataclass(frozen=True)
class Required:
    """The target, the columns that complete it, and those that weigh a row and hold it out."""

    target: Column
    outcome: Outcome = field(default_factory=Outcome)
    weight: Column | None = None
    time: Column | None = None
    group: Column | None = None
    companions: dict[str, Column] = field(default_factory=dict)  # as in `Outcome`

    @property
    def others(self) -> dict[str, Column]:
        """All but the target, by role."""
        roles = {"exposure": self.outcome.exposure, "weight": self.weight}
        roles |= {"time": self.time, "group": self.group}
        return {role: column for role, column in roles.items() if column} | self.companions

    @property
    def names(self) -> list[str]:
        """The names of them all."""
        return list(dict.fromkeys(c.name for c in (self.target, *self.others.values())))

    def read(self, batch: Batch, dropped: Tally) -> tuple[Indices, Floats, dict[str, NDArray[Any]]]:
        """Return the positions of the complete rows, their y, and their other values by role.

        A group's value is a hash of its label. Successes become a share, weighted by the trials.
        """
        target = Cells(batch, self.target.name)
        y = self.outcome.read(self.target, target, dropped)
        complete = ~np.isnan(y)
        dropped.count(INCOMPLETE, self.target.name, ~complete)
        found: dict[str, NDArray[Any]] = {}
        for role, column in self.others.items():
            found[role], known = _read_role(role, column, Cells(batch, column.name), dropped)
            dropped.count(INCOMPLETE, column.name, complete & ~known)
            complete &= known
        if (starts := found.get("start")) is not None:
            _refuse(target, starts >= y, f"is not after its start, {self.outcome.start!r}")
            _refuse(Cells(batch, self.others["start"].name), starts < 0, "is a negative time")
        if (trials := found.pop("trials", None)) is not None:
            _refuse(target, y > trials, f"is more than its trials, {self.outcome.trials!r}")
            y, found["weight"] = y / trials, trials * found.get("weight", 1)
        return np.flatnonzero(complete), y[complete], {r: v[complete] for r, v in found.items()}

    def complete_rows(self, batch: Batch) -> Batch:
        """Keep the complete rows."""
        return batch.take(self.read(batch, Tally())[0])


def _read_role(role: str, column: Column, cells: Cells, dropped: Tally) -> tuple[Any, Mask]:
    """Return a column's values, and which rows have one."""
    if role == "group":
        return label_hashes(cells)
    if role == "strata":
        return (labels := read_strata(cells)), labels != ""
    if role == "event":
        values = read_events(cells)
    elif role in ("time", "start"):
        values = read_values(column, cells, dropped)
    else:
        values = read_positive(column, cells, role, dropped, "dropped")
    return values, ~np.isnan(values)


def _refuse(cells: Cells, rows: Mask, complaint: str) -> None:
    if rows.any():
        raise ValueError(f"{cells.locate(int(rows.argmax()))} {complaint}")
