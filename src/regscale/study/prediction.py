"""Applying a stored model to a table, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from regscale.data.types import Floats
from regscale.encoding.columns import Column
from regscale.encoding.conventions import Conventions, settle_spelling
from regscale.encoding.doubts import MISSING, UNREADABLE, Doubt, Tally
from regscale.encoding.matrix import EncodedRows, encode
from regscale.encoding.values import read_values
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells, cells_of
from regscale.readers.names import find_names, match_names
from regscale.readers.table import Table
from regscale.study.model_file import TableModel
from regscale.study.outcome import read_positive

_WITNESSES = 200


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model without its unused columns, set to one table's names and spelling."""

    model: TableModel
    columns: tuple[Column, ...]  # the model's, and then its exposure
    own_names: tuple[str, ...]

    @classmethod
    def of(cls, model: TableModel, table: Table, conventions: Conventions) -> "Predictor":
        """Match the columns. Numbers and dates need not be spelled as they were in training."""
        used = model.without_unused_columns()
        exposure = [model.outcome.exposure] if model.outcome.exposure else []
        names = [column.name for column in (*used.columns, *exposure)]
        # An unused column can still show how the file spells its numbers and dates.
        unused = [column.name for column in model.columns if column.name not in names]
        own = match_names(names + unused, table.names)
        own = dict(islice(own.items(), len(names) + _WITNESSES))
        if not own.keys() >= set(names):
            own = dict(zip(names, find_names(names, table.names, table.label), strict=True))
        columns = {c.name: c for c in (*model.columns, *exposure) if c.name in own}
        if table.n_rows and names:
            cells = cells_of(table.sample([*own.values()]).select([*own.values()], [*own]))
            columns = {c.name: c for c in settle_spelling([*columns.values()], cells, conventions)}
            for name in names:
                _require_some_value(columns[name], cells[name])
        return cls(used, tuple(columns[n] for n in names), tuple(own[n] for n in names))

    def linear_predictor(self, batch: Batch, tally: Tally) -> Floats:
        """Return ``eta``, with the rows on its last axis. It is NaN for a row with no exposure."""
        cells = cells_of(batch.select(self.own_names, [column.name for column in self.columns]))
        model = self.model
        rows = encode(self.columns[: len(model.columns)], cells, len(batch), tally)
        eta = np.array([rows.dot(coefs) for coefs in np.atleast_2d(model.coefs)])
        eta = (
            eta.reshape(*model.coefs.shape[:-1], len(batch))
            + np.asarray(model.intercept)[..., None]
        )
        if len(model.terms):
            eta += model.terms.dot(rows.to_sparse(), model.term_coefs)
        if model.outcome.ceiling:
            eta = _below_ceiling(model, rows, eta, batch, tally)
        for column in self.columns[len(model.columns) :]:
            fate = "its row has no prediction"
            eta += np.log(read_positive(column, cells[column.name], "exposure", tally, fate))
        return np.asarray(eta)

    def new_gaps(self, tally: Tally) -> Iterator[str]:
        """Describe the gaps that were met in columns which had none in training."""
        for column in self.model.columns:
            name = column.name
            gaps = tally.counts[MISSING, name] - tally.counts[UNREADABLE, name]
            if gaps and not column.indicator:
                treatment = "no level" if column.kind == "category" else "the training median"
                yield (
                    f"{name!r} is missing in {gaps:,} row{'s' * (gaps > 1)}, and was not in "
                    f"training; a gap counts as {treatment}"
                )


def _below_ceiling(
    model: TableModel, rows: EncodedRows, eta: Floats, batch: Batch, tally: Tally
) -> Floats:
    """Pull back the predictions far above every training target, but for what time has added."""
    growth, start = np.zeros(len(eta)), 0
    for column, coefs in model.by_column():
        if column.runs_on and column.fence:
            times = rows.values[start]
            growth += coefs[0] * (times - times.clip(column.fence.low, column.fence.high))
        start += column.width
    high, highest = model.outcome.ceiling
    beyond = eta - growth > highest
    complaint = "would be predicted far above every target in training"
    doubt = Doubt("ceiling", complaint, "pulled back to the largest of them", "check its cells")
    tally.add_rows(doubt, batch, beyond)
    return np.where(beyond, high + growth, eta)


def _require_some_value(column: Column, cells: Cells) -> None:
    if column.kind in ("category", "text"):
        return
    met = Tally()
    if np.isnan(read_values(column, cells, met)).all() and met.counts[UNREADABLE, cells.name] > 2:
        example, _ = met.first[UNREADABLE, cells.name]
        raise ValueError(f"{example} is not a {column.kind}, nor is any cell of its column")
