"""Applying a stored model to a table, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from regscale.data.types import Floats
from regscale.tables.encoding import numbers
from regscale.tables.encoding.columns import Column
from regscale.tables.encoding.conventions import Conventions, settle_spelling
from regscale.tables.encoding.doubts import UNREADABLE, Tally
from regscale.tables.encoding.matrix import encode
from regscale.tables.encoding.values import read_values, typed_kind
from regscale.tables.model_file import TableModel
from regscale.tables.readers.amounts import parse_amount
from regscale.tables.readers.batch import Batch
from regscale.tables.readers.cells import Cells, cells_of
from regscale.tables.readers.names import find_names, match_names
from regscale.tables.readers.table import Table

_WITNESSES = 200
_GLANCE = 200  # rows that show the decimal mark of a column which the model does not use


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model without its unused columns, set to one table's names and spelling."""

    model: TableModel
    table: Table
    columns: tuple[Column, ...]
    own_names: tuple[str, ...]

    @classmethod
    def of(cls, model: TableModel, table: Table, conventions: Conventions) -> "Predictor":
        """Match the columns. Numbers and dates need not be spelled as they were in training."""
        used = model.without_unused_columns()
        names = [column.name for column in used.columns]
        # An unused column can still show how the file spells its numbers and dates.
        unused = [c.name for c, coefs in model.by_column() if not coefs.any()]
        own = match_names(names + unused, table.names)
        own = dict(islice(own.items(), len(names) + _WITNESSES))
        if not own.keys() >= set(names):
            own = dict(zip(names, find_names(names, table.names, table.label), strict=True))
        columns = {column.name: column for column in model.columns if column.name in own}
        if table.n_rows and names:
            cells = cells_of(table.sample([*own.values()]).select([*own.values()], [*own]))
            columns = {c.name: c for c in settle_spelling([*columns.values()], cells, conventions)}
            for name in names:
                _require_some_value(columns[name], cells[name])
        return cls(used, table, tuple(columns[n] for n in names), tuple(own[n] for n in names))

    def decimal_mark(self) -> str:
        """Return the decimal mark that the table's numbers have, or would have."""
        spelled = [c for c in self.columns if c.kind == "number" and c.decimal]
        marks = {c.decimal for c in spelled if not c.decimal_assumed} or _shown_marks(self.table)
        if not marks and not self.table.point_is_usual:
            marks = {column.decimal for column in spelled}
        return "," if marks == {","} else "."

    def predict(self, tally: Tally) -> Iterator[tuple[Batch, Floats]]:
        """Yield every row as it was read, with its prediction."""
        names = [column.name for column in self.columns]
        for batch in self.table.batches(self.table.names):
            cells = cells_of(batch.select(self.own_names, names))
            rows = encode(self.columns, cells, len(batch), tally)
            yield batch, rows.dot(self.model.coefs) + self.model.intercept


def _shown_marks(table: Table) -> set[str | None]:
    """Return the decimal marks that the first rows show."""
    if table.n_rows == 0:
        return set()
    sample = table.sample(table.names)
    glance = cells_of(sample.take(np.arange(min(len(sample), _GLANCE)))).values()
    marks: set[str | None] = set()
    for cells in glance:
        if not typed_kind(cells) and numbers.has_marks(cells):
            _, texts, _ = numbers.other_texts(cells, numbers.plain_mark(cells))
            if all(map(parse_amount, texts.texts)):
                marks |= set(numbers.decimal_votes(cells))
    return marks


def _require_some_value(column: Column, cells: Cells) -> None:
    if column.kind == "category":
        return
    met = Tally()
    if np.isnan(read_values(column, cells, met)).all() and met.counts[UNREADABLE, cells.name] > 2:
        example, _ = met.first[UNREADABLE, cells.name]
        raise ValueError(f"{example} is not a {column.kind}, nor is any cell of its column")
