"""A table's usable rows as a data frame, for a pipeline that does its own encoding."""

import pandas as pd

from regscale.encoding.doubts import Tally
from regscale.encoding.values import read_values
from regscale.readers.batch import concatenate
from regscale.readers.cells import Cells
from regscale.readers.table import Table
from regscale.study.table.recipe import Recipe
from regscale.study.table.roles import Roles


def raw_rows(table: Table, recipe: Recipe, roles: Roles) -> pd.DataFrame:
    """Return every column but the target and those that the user left out.

    Numbers are floats and dates are timestamps, however they were written. The rest is text.
    """
    rows = recipe.required.complete_rows(concatenate(list(table.batches(table.names))))
    known, left_out = {c.name: c for c in recipe.columns}, roles.in_table(table).left_out

    def values(cells: Cells) -> object:
        if (column := known.get(cells.name)) and column.kind != "category":
            found = read_values(column, cells, Tally())
            return pd.to_datetime(found, unit="D") if column.kind == "date" else found
        texts = cells.distinct
        typed = cells.array.to_pandas()
        if pd.api.types.is_numeric_dtype(typed):
            return typed
        return pd.Series([*texts.texts, float("nan")], dtype=object).to_numpy()[texts.codes]

    names = (name for name in table.names if name not in (recipe.target.name, *left_out))
    return pd.DataFrame({name: values(Cells(rows, name)) for name in names})
