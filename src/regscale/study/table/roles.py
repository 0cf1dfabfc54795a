"""What the user said that each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from regscale.readers.table import Table
from regscale.runtime.spelling import option


@dataclass(frozen=True)
class Roles:
    """Columns by names that need not be exact."""

    target: str
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    exposure: str | None = None
    weight: str | None = None
    family: str | None = None  # without one, the target's cells choose
    log_target: bool = False
    shuffle: bool = False  # plain folds, whatever the rows share
    as_number: bool = False  # whether another choice, such as the metric, needs a numeric target

    @property
    def left_out(self) -> dict[str, str]:
        """The option that keeps each column from being a predictor. The time is still one."""
        roles = {self.group: "group", self.weight: "weight", self.exposure: "exposure"}
        reasons = dict.fromkeys(self.drop, "drop") | roles
        return {name: option(role) for name, role in reasons.items() if name is not None}

    def in_table(self, table: Table) -> "Roles":
        """Respell the roles with the table's own names."""
        if len(table.names) == 1:
            raise ValueError(
                f"{table.label} has only one column; if it has more, give {option('separator')}"
            )
        (target,) = table.find([self.target])
        given = {role: getattr(self, role) for role in ("group", "time", "exposure", "weight")}
        own: dict[str, Any] = {r: table.find([n])[0] for r, n in given.items() if n is not None}
        drop, keep, categorical = (
            table.find(name for given in names for name in _separated(given, table))
            for names in (self.drop, self.keep, self.categorical)
        )
        if target in (*drop, *categorical, *own.values()):
            raise ValueError(f"{target!r} is the target, so no other option may name it")
        if [*own.values()].count(own.get("group")) > 1:
            raise ValueError(
                f"{own['group']!r} is the {option('group')}, so it can have no other role"
            )
        if self.shuffle and (self.group or self.time):
            raise ValueError(
                f"{option('shuffle', True)} asks for plain folds, so leave out "
                f"{option('group')} and {option('time')}"
            )
        return replace(self, target=target, drop=drop, keep=keep, categorical=categorical, **own)


def _separated(given: str, table: Table) -> list[str]:
    """Read ``a,b`` as two names, unless a column is called that."""
    is_name = given.casefold() in map(str.casefold, table.names)
    return [given] if is_name else [name for name in given.split(",") if name.strip()]
