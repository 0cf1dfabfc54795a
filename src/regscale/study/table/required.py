"""The columns without which a row is of no use."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats, Indices
from regscale.encoding.columns import Column
from regscale.encoding.doubts import INCOMPLETE, Tally
from regscale.encoding.values import label_hashes, read_values
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells
from regscale.study.outcome import Outcome, read_positive


@dataclass(frozen=True)
class Required:
    """The target, and the columns that say how a row is weighed and held out."""

    target: Column
    outcome: Outcome = field(default_factory=Outcome)
    weight: Column | None = None
    time: Column | None = None
    group: Column | None = None

    @property
    def others(self) -> dict[str, Column]:
        """All but the target, by role."""
        roles = {"exposure": self.outcome.exposure, "weight": self.weight}
        roles |= {"time": self.time, "group": self.group}
        return {role: column for role, column in roles.items() if column}

    @property
    def names(self) -> list[str]:
        """The names of them all."""
        return list(dict.fromkeys(c.name for c in (self.target, *self.others.values())))

    def read(self, batch: Batch, dropped: Tally) -> tuple[Indices, Floats, dict[str, NDArray[Any]]]:
        """Return the positions of the complete rows, their y, and their other values by role.

        A group's value is a hash of its label.
        """
        y = self.outcome.read(self.target, Cells(batch, self.target.name), dropped)
        complete = ~np.isnan(y)
        dropped.count(INCOMPLETE, self.target.name, ~complete)
        found: dict[str, NDArray[Any]] = {}
        for role, column in self.others.items():
            cells = Cells(batch, column.name)
            if column.kind == "category":
                found[role], known = label_hashes(cells)
            else:
                found[role] = (
                    read_values(column, cells, dropped)
                    if role == "time"
                    else read_positive(column, cells, role, dropped, "dropped")
                )
                known = ~np.isnan(found[role])
            dropped.count(INCOMPLETE, column.name, complete & ~known)
            complete &= known
        return np.flatnonzero(complete), y[complete], {r: v[complete] for r, v in found.items()}

    def complete_rows(self, batch: Batch) -> Batch:
        """Keep the complete rows."""
        return batch.take(self.read(batch, Tally())[0])
