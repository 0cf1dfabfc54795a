"""Which rows are held out together, or last, so that the folds resemble the model's use."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.matrix import mix_hashes
from regscale.encoding.values import label_hashes, read_values
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells

Reason = Literal["subjects", "time", "copies", "counts"]


@dataclass(frozen=True)
class DefaultSplit:
    """A way to hold out rows that the table itself calls for. It never costs a row.

    ``columns`` name the subject, or tell the time: a date, or its parts from the largest.
    """

    reason: Reason
    columns: tuple[Column, ...] = ()

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    def read(self, batch: Batch, hashes: NDArray[np.uint64], y: Floats) -> dict[str, NDArray[Any]]:
        """Return each row's time or group, given the ``hashes`` of its encoded columns."""
        if self.reason == "time":
            return {"time": read_times(self.columns, batch)}
        if self.reason == "counts":
            return {"group": hashes}
        groups = mix_hashes(hashes, y)
        for column in self.columns:  # a row without a subject goes with its copies alone
            labels, known = label_hashes(Cells(batch, column.name))
            groups = np.where(known, labels, groups)
        return {"group": groups}


def read_times(parts: tuple[Column, ...], batch: Batch) -> Floats:
    """Return numbers that rise with time. A row with no time comes first, so it only trains."""
    times = np.zeros(len(batch))
    for part in parts:  # a month or a day is below 100
        times = 100 * times + read_values(part, Cells(batch, part.name), Tally())
    return np.where(np.isnan(times), -np.inf, times)
