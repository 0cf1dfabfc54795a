"""Applying a stored model to a table, a chunk at a time."""

from collections.abc import Iterator

import pandas as pd

from regscale.data.types import Floats
from regscale.tables.columns import Tally, encode, read_values
from regscale.tables.inference import Conventions, convert_plain, settle_spelling
from regscale.tables.model_file import TableModel
from regscale.tables.names import find_names
from regscale.tables.table import Table, chunk_rows


def predict(
    model: TableModel, table: Table, conventions: Conventions, tally: Tally
) -> Iterator[tuple[pd.DataFrame, Floats]]:
    """Yield every row as it was read, with its prediction.

    Numbers and dates need not be spelled as they were in training.
    """
    names = [column.name for column in model.columns]
    own = find_names(names, table.names, table.label)
    if table.n_rows == 0:
        return
    sample = table.sample(own).set_axis(names, axis="columns")
    sample, plain = convert_plain(sample, [c.name for c in model.columns if c.kind == "number"])
    columns = settle_spelling(model.columns, sample, conventions, plain)
    for column in columns:
        if column.kind != "category":
            met, cells = Tally(), sample[column.name]
            if pd.isna(read_values(column, cells, met)).all() and met.counts.total() > 2:
                (example,) = met.first.values()
                raise ValueError(f"{example} is not a {column.kind}, nor is any cell of its column")
    size = chunk_rows(max(len(model.coefs), len(table.names)))
    for part in table.parts():
        for frame in part.chunks(dict.fromkeys(table.names), size):
            X = encode(columns, frame[own].set_axis(names, axis="columns"), tally)
            yield frame, X @ model.coefs + model.intercept
