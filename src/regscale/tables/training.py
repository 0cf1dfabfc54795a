"""From a table to the rows of a regression: a plan learnt from a sample, then applied in chunks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regscale.data.types import Floats
from regscale.tables import diagnostics
from regscale.tables.cells import Cells, locate
from regscale.tables.columns import Column, Tally, encode, read_values, wanted, width
from regscale.tables.inference import (
    Conventions,
    convert_plain,
    learn_encoding,
    recognise,
    settle_spelling,
)
from regscale.tables.names import listing
from regscale.tables.table import Mapper, Part, Table, chunk_rows, require_few_columns

FEWEST_ROWS = 20


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns, by names that need not be exact."""

    target: str
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    split_by: str | None = None
    split_in_time: bool = False


@dataclass
class Audit:
    """What a pass over the rows met."""

    duplicates: diagnostics.Duplicates
    totals: diagnostics.Totals = field(default_factory=diagnostics.Totals)
    cells: Tally = field(default_factory=Tally)
    dropped_rows: Tally = field(default_factory=Tally)
    rows_read: int = 0
    rows_used: int = 0

    def update(self, later: "Audit") -> None:
        """Add the audit of later rows."""
        self.duplicates.update(later.duplicates)
        self.totals.update(later.totals)
        self.cells.update(later.cells)
        self.dropped_rows.update(later.dropped_rows)
        self.rows_read += later.rows_read
        self.rows_used += later.rows_used


@dataclass(frozen=True, eq=False)
class Chunk:
    """Encoded rows. ``keys`` holds their times, or a hash of their groups."""

    X: Floats
    y: Floats
    keys: NDArray[Any] | None


@dataclass(frozen=True)
class Plan:
    """How rows are encoded. It holds no data, so it is cheap to send to a worker."""

    target: Column
    columns: tuple[Column, ...]
    split: Column | None
    dropped: dict[str, str]  # the reason, for each column left out
    in_time_order: str | None  # the column that shows it, unless the splits allow for it
    leaks: dict[str, float]
    table_rows: int

    @property
    def width(self) -> int:
        """Number of encoded columns."""
        return width(self.columns)

    def new_audit(self) -> Audit:
        """Return the audit of no rows."""
        return Audit(diagnostics.Duplicates(self.table_rows))

    def read(self, parts: Iterable[Part], audit: Audit) -> Iterator[Chunk]:
        """Encode the rows that have a target, noting in ``audit`` what was met."""
        split = [self.split] if self.split else []
        names = wanted([self.target, *split, *self.columns])
        for part in parts:
            for frame in part.chunks(names, chunk_rows(max(self.width, len(part.file.names)))):
                audit.rows_read += len(frame)
                frame, y, keys = _complete_rows(frame, self.target, self.split, audit.dropped_rows)
                X = encode(self.columns, frame, audit.cells)
                audit.rows_used += len(y)
                audit.duplicates.add(X, y)
                audit.totals.add(y)
                yield Chunk(X, y, keys)


def plan_training(
    table: Table, roles: Roles, conventions: Conventions, mapper: Mapper = map
) -> Plan:
    """Learn the encoding from a sample of the table, and look there for signs of trouble."""
    roles = _exact(roles, table)
    _require_enough_rows(table.n_rows, f"{table.label} has {table.n_rows} rows of data")
    groups = [] if roles.split_by is None or roles.split_in_time else [roles.split_by]
    dropped = dict.fromkeys(roles.drop, "--drop") | dict.fromkeys(groups, "--group")
    names = [name for name in table.names if name not in dropped or name == roles.split_by]

    categorical = {*roles.categorical, *groups}
    sample = table.sample(names, mapper)
    sample, plain = convert_plain(sample, [name for name in names if name not in categorical])
    spelled = settle_spelling(recognise(sample, categorical), sample, conventions, plain)
    target = spelled[names.index(roles.target)]
    split = None if roles.split_by is None else spelled[names.index(roles.split_by)]
    _require_kind(target, sample, ["number"], "the target must hold numbers")
    if split and roles.split_in_time:
        _require_kind(split, sample, ["number", "date"], "--time needs dates or numbers")
    sample, y = _usable_sample(sample, target, split, table.n_rows)

    inputs = [column for column in spelled if column is not target and column.name not in dropped]
    columns, useless = learn_encoding(inputs, sample, table.n_rows, roles.keep)
    dropped |= useless
    if not columns:
        reasons = listing([f"{name} ({why})" for name, why in dropped.items()])
        raise ValueError(f"no column is left to predict from; dropped: {reasons}")
    require_few_columns(width(columns), f"{table.label} is encoded as", "--drop some")
    in_order = None if roles.split_in_time else diagnostics.time_order(columns, sample)
    leaks = diagnostics.leaks(columns, sample, y)
    return Plan(target, tuple(columns), split, dropped, in_order, leaks, table.n_rows)


def _usable_sample(
    sample: pd.DataFrame, target: Column, split: Column | None, table_rows: int
) -> tuple[pd.DataFrame, Floats]:
    among = f"{len(sample):,} rows" + (" sampled" if len(sample) < table_rows else "")
    required = " and ".join(repr(column.name) for column in (target, split) if column)
    sample, y, _ = _complete_rows(sample, target, split, Tally())
    _require_enough_rows(len(y), f"{len(y)} of the {among} have {required}")
    if y.min() == y.max():
        raise ValueError(f"the target {target.name!r} is constant: {y[0]:g} in the {among}")
    return sample, y


def _exact(roles: Roles, table: Table) -> Roles:
    """Respell the roles with the table's own names."""
    if len(table.names) == 1:
        raise ValueError(f"{table.label} has only one column; if it has more, give --separator")
    (target,) = table.find([roles.target])
    split_by = None if roles.split_by is None else table.find([roles.split_by])[0]
    drop, keep, categorical = (
        table.find(name for given in names for name in _separated(given, table))
        for names in (roles.drop, roles.keep, roles.categorical)
    )
    if target in (*drop, *categorical, split_by):
        raise ValueError(f"{target!r} is the target, so no other flag may name it")
    return Roles(target, drop, keep, categorical, split_by, roles.split_in_time)


def _separated(given: str, table: Table) -> list[str]:
    """Read ``a,b`` as two names, unless a column is called that."""
    is_name = given.casefold() in map(str.casefold, table.names)
    return [given] if is_name else [name for name in given.split(",") if name.strip()]


def _require_enough_rows(count: int, fact: str) -> None:
    if count < FEWEST_ROWS:
        raise ValueError(f"too few rows: {fact}, and at least {FEWEST_ROWS} are needed")


def _require_kind(column: Column, sample: pd.DataFrame, kinds: Sequence[str], rule: str) -> None:
    if column.kind not in kinds:
        cells, tally = sample[column.name], Tally()
        read_values(Column(column.name, "number", decimal="."), cells, tally)
        example = next(iter(tally.first.values()), locate(cells, 0))
        holds = "dates" if column.kind == "date" else "text"
        raise ValueError(f"{rule}, but {column.name!r} holds {holds} ({example})")


def _complete_rows(
    frame: pd.DataFrame, target: Column, split: Column | None, dropped: Tally
) -> tuple[pd.DataFrame, Floats, NDArray[Any] | None]:
    """Keep the rows that have a target, and a time or group if the splits need one."""
    y = read_values(target, frame[target.name], dropped)
    complete = ~np.isnan(y)
    dropped.add("incomplete", target.name, frame[target.name], ~complete)
    if split is None:
        return frame if complete.all() else frame[complete], y[complete], None
    keys: NDArray[Any]
    if split.kind == "category":
        groups = Cells.of(frame[split.name])
        keys = pd.util.hash_array(np.array([*groups.texts, ""], dtype=object))[groups.codes]
        known = groups.codes >= 0
    else:
        keys = read_values(split, frame[split.name], dropped)
        known = ~np.isnan(keys)
    dropped.add("incomplete", split.name, frame[split.name], complete & ~known)
    complete &= known
    return frame[complete], y[complete], keys[complete]
