"""Learning how to turn a table into the rows of a regression."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from regscale.data.types import Floats
from regscale.encoding.census import Census
from regscale.encoding.columns import Column, width
from regscale.encoding.conventions import Conventions
from regscale.encoding.doubts import Doubt, Tally
from regscale.encoding.inference import EncodingOptions, learn_encoding, read_as
from regscale.encoding.values import read_values
from regscale.readers.ahead import read_ahead
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells, cells_of
from regscale.readers.names import listing
from regscale.readers.parts import FilePart
from regscale.readers.sampling import Reservoir
from regscale.readers.table import Mapper, Table, require_few_columns
from regscale.runtime.spelling import option
from regscale.study.dependence.choice import split_rows
from regscale.study.dependence.split import DefaultSplit
from regscale.study.dependence.subjects import find_subject, possible_subject
from regscale.study.outcome import Outcome
from regscale.study.table import diagnostics
from regscale.study.table.constraints import Constraints
from regscale.study.table.fences import SizeFence, admit_real_extremes, fence_target, with_ceiling
from regscale.study.table.recipe import Audit, Recipe
from regscale.study.table.required import Required
from regscale.study.table.roles import Roles
from regscale.study.table.target import as_two_classes, find_required, hints, learn_classes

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
    dropped, needed = roles.left_out, {roles.target, *roles.single.values()}
    names = [name for name in table.names if name not in dropped or name in needed]
    inputs = [name for name in names if name != roles.target and name not in dropped]
    options = replace(options, categorical=set(roles.labels), keep=roles.keep)
    options = replace(options, quantities={*roles.increasing, *roles.decreasing, *needed})
    as_given = {*roles.keep, *(name for role, name in roles.single.items() if role != "time")}
    own = replace(options, keep=as_given, target=roles.target)
    reading = partial(read_as, conventions=conventions, options=own)
    chooses_split = not (roles.shuffle or roles.group or roles.time)
    # A column that the model may not use still says whose a row is, or when.
    unused = [
        n for n in roles.drop if n not in needed and table.has_everywhere(n) and chooses_split
    ]

    sample = table.sample(names + unused)
    for is_last_try in (table.reservoir.is_whole, True):
        doubts, cells = Tally(), cells_of(sample.select(names))
        columns = reading(cells, tally=doubts)
        required = find_required(roles, columns, cells)
        complete, y, _ = required.read(sample, Tally())
        if is_last_try or len(y) >= _ENOUGH_SAMPLED * len(sample):
            break
        sample = _sample_complete_rows(table, required, names + unused, mapper)
    _require_enough_rows(len(y), _complete_share(len(y), table, required))
    if len(complete) < len(sample):
        sample = sample.take(complete)
        cells = cells_of(sample.select(names))
    target_doubts = Tally()
    if unit := _unit_of_time(required.target, cells[roles.target]):
        doubt = Doubt("duration", "is a duration", f"the target and its predictions are in {unit}")
        target_doubts.note(doubt, cells[roles.target], 0)
    required = _learn_outcome(table, roles, required, cells, y, target_doubts, mapper)
    complete, y, others = required.read(sample, Tally())
    if len(complete) < len(sample):
        sample = sample.take(complete)
        cells = cells_of(sample.select(names))

    witnesses = [columns[name] for name in inputs] + _legible(sample, unused, conventions)
    claimed = {*roles.keep, *roles.categorical, *roles.constrained}
    split, free = None, [c for c in witnesses if c.name not in claimed]
    if chooses_split and (found := find_subject(free, cells_of(sample) | cells, y)):
        subject, is_code = found
        split = DefaultSplit("subjects", (subject,))
        if is_code and subject.name in inputs:
            inputs.remove(subject.name)
            dropped[subject.name] = "subject"

    evidence = cells
    encoding = learn_encoding([columns[name] for name in inputs], cells, table.n_rows, options)
    if not table.reservoir.is_whole:
        unsure = [c.name for c in encoding.columns if c.kind == "category"] + [*encoding.dropped]
        if counted := _census(table, required, unsure, mapper):
            evidence, doubts = cells | counted, Tally()
            columns |= reading({name: evidence[name] for name in names}, tally=doubts)
            used = [columns[name] for name in inputs]
            encoding = learn_encoding(used, evidence, table.n_rows, options)

    if split and not (encoding.columns or encoding.texts):  # there are only the subjects
        return learn_recipe(table, replace(roles, shuffle=True), conventions, options, mapper)
    dropped |= encoding.dropped
    if not (encoding.columns or encoding.texts):
        reasons = listing([f"{name} ({why})" for name, why in dropped.items()])
        raise ValueError(f"no column is left to predict from; dropped: {reasons}")
    remedy = f"{option('drop')} some, or lower {option('max_levels')}"
    require_few_columns(width(encoding.columns), f"{table.label} is encoded as", remedy)
    doubts.update(encoding.doubts)

    advice, outcome, predictors = (
        hints(roles, required.outcome, y),
        required.outcome,
        encoding.columns,
    )
    size_fences = _size_fences(required, roles, others, y)
    for role, fence in size_fences.items():
        others[role] = fence.hold(cells[fence.column.name], others[role], y, Tally())
    exposure, target = others.get("exposure"), required.target
    constraints = Constraints.of(roles, predictors, dropped, outcome)
    if outcome.is_amount:
        if roles.target not in roles.keep:
            target = replace(target, fence=fence_target(outcome, y, exposure))
        target, predictors = admit_real_extremes(target, predictors, cells, y)
        y = target.fence.hold(y) if target.fence else y
        if roles.target not in roles.keep:
            outcome = with_ceiling(outcome, y, exposure)
    if constraints.directed:  # as for their fences
        outcome = replace(outcome, ceiling=outcome.ceiling[1:] * 2)
        predictors = [constraints.holding(column) for column in predictors]
    if chooses_split and split is None and predictors:
        # Rows that entered later were followed for less time, whatever their errors.
        clocks = [] if outcome.event else witnesses
        split = split_rows(predictors, clocks, sample, outcome, y, exposure, bool(roles.weight))
    is_settled = roles.group or roles.shuffle or (split and split.reason == "subjects")
    return Recipe(
        replace(required, target=target, outcome=outcome),
        tuple(predictors),
        dropped,
        (*table.warnings, *doubts.messages(), *target_doubts.messages(required=True)),
        encoding.level_limit,
        split,
        None if is_settled else possible_subject([columns[name] for name in inputs], cells),
        tuple(advice),
        diagnostics.leaks(predictors, cells, y),
        table.n_rows,
        tuple(encoding.texts),
        constraints,
        size_fences,
    )


def _size_fences(
    required: Required, roles: Roles, others: dict[str, Floats], y: Floats
) -> dict[str, SizeFence]:
    fences = {
        role: SizeFence.learn(role, column, others[role], y)
        for role, column in required.others.items()
        if role in ("exposure", "weight") and column.name not in roles.keep and not roles.trials
    }
    return {role: fence for role, fence in fences.items() if fence}


def _learn_outcome(
    table: Table,
    roles: Roles,
    required: Required,
    cells: dict[str, Cells],
    y: Floats,
    doubts: Tally,
    mapper: Mapper,
) -> Required:
    """Find the classes of a target of labels, or of two numbers."""
    is_open = not (roles.family or roles.as_number) and required.outcome == Outcome()
    if not (required.outcome.has_labels or (is_open and len(np.unique(y)) <= 2)):
        return required
    if not table.reservoir.is_whole:
        cells = _census(table, required, [roles.target], mapper)
    if is_open:
        return as_two_classes(required, cells.get(roles.target)) or required
    return learn_classes(required, roles, cells.get(roles.target), doubts)


def _unit_of_time(column: Column, cells: Cells) -> str:
    return "hours" if column.kind == "time" else "days" * pa.types.is_duration(cells.array.type)


def _legible(sample: Batch, names: Sequence[str], conventions: Conventions) -> list[Column]:
    """Recognise those of some columns that can be read without asking the user."""
    columns = []
    for name in names:
        cells = {name: Cells(sample, name)}
        with suppress(ValueError):
            (column,) = read_as(cells, conventions, EncodingOptions(), Tally()).values()
            if column.kind != "category":
                read_values(column, cells[name], Tally())
            columns.append(column)
    return columns


def require_varied_target(recipe: Recipe, audit: Audit) -> None:
    """Refuse a target that every row has shown to be constant."""
    if audit.lowest_target == audit.highest_target:
        value = math.exp(audit.lowest_target) if recipe.outcome.log_target else audit.lowest_target
        raise ValueError(
            f"the target {recipe.target.name!r} is constant: {value:g} in the "
            f"{audit.rows_used:,} rows"
        )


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
    for batch in read_ahead(part.batches(list(dict.fromkeys([*required.names, *names])))):
        for cells in cells_of(required.complete_rows(batch).select(names)).values():
            census.add(cells)
        if all(held is None for held in census.columns.values()):
            break
    return census
