"""Learning how to turn a table into the rows of a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from regscale.tables import diagnostics
from regscale.tables.encoding.census import Census
from regscale.tables.encoding.columns import Column, width
from regscale.tables.encoding.conventions import Conventions
from regscale.tables.encoding.doubts import UNREADABLE, Tally
from regscale.tables.encoding.inference import EncodingOptions, learn_encoding, read_as
from regscale.tables.encoding.values import read_values
from regscale.tables.readers.batch import Batch
from regscale.tables.readers.cells import Cells, cells_of
from regscale.tables.readers.names import listing
from regscale.tables.readers.parts import FilePart
from regscale.tables.readers.sampling import Reservoir
from regscale.tables.readers.table import Mapper, Table, require_few_columns
from regscale.tables.recipe import Audit, Recipe, Required
from regscale.tables.roles import Roles

FEWEST_ROWS = 20
_ENOUGH_SAMPLED = 1 / 4  # if fewer of the sampled rows have a target, those are sampled afresh


def learn_recipe(
    table: Table,
    roles: Roles,
    conventions: Conventions,
    options: EncodingOptions = EncodingOptions(),  # noqa: B008 (it is frozen)
    mapper: Mapper = map,
) -> Recipe:
    """Learn the encoding, and look for signs of trouble.

    A large table's numbers and dates are learnt from a sample. Its levels, and the columns that
    the sample would drop, are counted over every row.
    """
    roles = roles.in_table(table)
    _require_enough_rows(table.n_rows, f"{table.label} has {table.n_rows} rows of data")
    groups = [] if roles.split_by is None or roles.split_in_time else [roles.split_by]
    dropped = dict.fromkeys(roles.drop, "--drop") | dict.fromkeys(groups, "--group")
    names = [name for name in table.names if name not in dropped or name == roles.split_by]
    inputs = [name for name in names if name != roles.target and name not in dropped]
    quantities = {*roles.keep, roles.target, *([roles.split_by] if roles.split_by else [])}
    options = replace(options, categorical={*roles.categorical, *groups}, keep=roles.keep)
    reading = partial(read_as, conventions=conventions, options=replace(options, keep=quantities))

    sample = table.sample(names)
    for is_last_try in (table.reservoir.is_whole, True):
        doubts, cells = Tally(), cells_of(sample)
        columns = reading(cells, tally=doubts)
        required = _required(roles, columns, cells)
        complete, y, _ = required.read(sample, Tally())
        if is_last_try or len(y) >= _ENOUGH_SAMPLED * len(sample):
            break
        sample = _sample_complete_rows(table, required, names, mapper)
    _require_enough_rows(len(y), _complete_share(len(y), table, required))
    if len(complete) < len(sample):
        cells = cells_of(sample.take(complete))

    evidence = cells
    encoding = learn_encoding([columns[name] for name in inputs], cells, table.n_rows, options)
    if not table.reservoir.is_whole:
        unsure = [c.name for c in encoding.columns if c.kind == "category"] + [*encoding.dropped]
        if counted := _census(table, required, unsure, mapper):
            evidence, doubts = cells | counted, Tally()
            columns |= reading({name: evidence[name] for name in names}, tally=doubts)
            used = [columns[name] for name in inputs]
            encoding = learn_encoding(used, evidence, table.n_rows, options)

    dropped |= encoding.dropped
    if not encoding.columns:
        reasons = listing([f"{name} ({why})" for name, why in dropped.items()])
        raise ValueError(f"no column is left to predict from; dropped: {reasons}")
    remedy = "--drop some, or lower --max-levels"
    require_few_columns(width(encoding.columns), f"{table.label} is encoded as", remedy)
    doubts.update(encoding.doubts)
    return Recipe(
        required,
        tuple(encoding.columns),
        dropped,
        (*table.warnings, *doubts.messages()),
        encoding.level_limit,
        None if roles.split_in_time else diagnostics.time_order(encoding.columns, cells),
        diagnostics.leaks(encoding.columns, cells, y),
        table.n_rows,
    )


def require_varied_target(recipe: Recipe, audit: Audit) -> None:
    """Refuse a target that every row has shown to be constant."""
    if audit.lowest_target == audit.highest_target:
        raise ValueError(
            f"the target {recipe.target.name!r} is constant: {audit.lowest_target:g} in the "
            f"{audit.rows_used:,} rows"
        )


def _required(roles: Roles, columns: Mapping[str, Column], cells: Mapping[str, Cells]) -> Required:
    target = columns[roles.target]
    split = None if roles.split_by is None else columns[roles.split_by]
    _require_kind(target, cells, ["number"], "the target must hold numbers")
    if split and roles.split_in_time:
        _require_kind(split, cells, ["number", "date", "time"], "--time needs dates or numbers")
    return Required(target, split)


def _require_kind(
    column: Column, cells: Mapping[str, Cells], kinds: Sequence[str], rule: str
) -> None:
    if column.kind not in kinds:
        own, tally = cells[column.name], Tally()
        read_values(Column(column.name, "number", decimal="."), own, tally)
        example, _ = tally.first.get((UNREADABLE, column.name), (own.locate(0), None))
        holds = "text" if column.kind == "category" else f"{column.kind}s"
        raise ValueError(f"{rule}, but {column.name!r} holds {holds} ({example})")


def _complete_share(count: int, table: Table, required: Required) -> str:
    return f"{count} of the {table.n_rows:,} rows have {' and '.join(map(repr, required.names))}"


def _require_enough_rows(count: int, fact: str) -> None:
    if count < FEWEST_ROWS:
        raise ValueError(f"too few rows: {fact}, and at least {FEWEST_ROWS} are needed")


def _sample_complete_rows(
    table: Table, required: Required, names: Sequence[str], mapper: Mapper
) -> Batch:
    reservoir = Reservoir(len(names))
    parts = [part for part in table.parts if part.rows]
    for found in mapper(partial(_sample_part, required, names), parts):
        reservoir.update(found)
    _require_enough_rows(reservoir.n_rows, _complete_share(reservoir.n_rows, table, required))
    return reservoir.sample()


def _sample_part(required: Required, names: Sequence[str], part: FilePart) -> Reservoir:
    reservoir = Reservoir(len(names))
    for batch in part.batches(names):
        reservoir.add(part.number, required.complete_rows(batch))
    return reservoir


def _census(
    table: Table, required: Required, names: Sequence[str], mapper: Mapper
) -> dict[str, Cells]:
    census = Census()
    parts = [part for part in table.parts if part.rows] if names else []
    for found in mapper(partial(_count_part, required, names), parts):
        census.update(found)
    return census.complete()


def _count_part(required: Required, names: Sequence[str], part: FilePart) -> Census:
    census = Census()
    for batch in part.batches(list(dict.fromkeys([*required.names, *names]))):
        for cells in cells_of(required.complete_rows(batch).select(names)).values():
            census.add(cells)
        if all(held is None for held in census.columns.values()):
            break
    return census
