"""What the user said that each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from regscale.models.table import FAMILIES, SURVIVAL, TWO_CLASSES
from regscale.readers.table import Table
from regscale.runtime.spelling import option
from regscale.study.outcome import COMPANIONS

_SINGLE = ("group", "time", "exposure", "weight", *COMPANIONS)
CONSTRAINTS = ("unpenalized", "increasing", "decreasing")
_SEVERAL = ("drop", "keep", "categorical", *CONSTRAINTS)
# The options that belong to one family, and so choose it.
_FAMILY_OF = dict.fromkeys(COMPANIONS, SURVIVAL) | {"trials": TWO_CLASSES}
_FAMILY_OF |= {kind.parameter: name for name, kind in FAMILIES.items() if kind.parameter}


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
    trials: str | None = None
    event: str | None = None
    start: str | None = None
    strata: str | None = None
    power: float | None = None
    dispersion: float | None = None
    unpenalized: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()

    @property
    def single(self) -> dict[str, str]:
        """The roles that one column has, by their options."""
        return {role: name for role in _SINGLE if (name := getattr(self, role)) is not None}

    @property
    def constrained(self) -> dict[str, str]:
        """The option that names each column which is to stay in the model."""
        return {name: role for role in CONSTRAINTS for name in getattr(self, role)}

    @property
    def labels(self) -> list[str]:
        """The columns whose cells are labels, even if they look like numbers."""
        has_classes = self.family and FAMILIES[self.family].has_classes and not self.trials
        named = self.group, self.event, self.strata, self.target if has_classes else None
        return [*self.categorical, *filter(None, named)]

    @property
    def parameter(self) -> float | None:
        """That of the family, if it was given."""
        return self.dispersion if self.power is None else self.power

    def with_family(self) -> "Roles":
        """Take the family that the other options imply, and refuse one that they contradict."""
        family, cause = self.family, option("family", self.family)
        for role, needed in _FAMILY_OF.items():
            if getattr(self, role) is None:
                continue
            if family not in (None, needed):
                raise ValueError(f"{option(role)} is for the {needed} family; leave out {cause}")
            family, cause = needed, cause if self.family else option(role)
        if family == SURVIVAL and self.event is None:
            raise ValueError(
                f"{cause} needs {option('event')}: the column that is yes for an event"
            )
        if family and self.parameter is not None:
            FAMILIES[family](*[self.parameter])  # which checks its range
        return replace(self, family=family)

    @property
    def left_out(self) -> dict[str, str]:
        """The option that keeps each column from being a predictor. The time is still one."""
        roles = {name: role for role, name in self.single.items() if role != "time"}
        reasons = dict.fromkeys(self.drop, "drop") | roles
        return {name: option(role) for name, role in reasons.items()}

    def in_table(self, table: Table) -> "Roles":
        """Respell the roles with the table's own names."""
        if len(table.names) == 1:
            raise ValueError(
                f"{table.label} has only one column; if it has more, give {option('separator')}"
            )
        (target,) = table.find([self.target])
        own: dict[str, Any] = {role: table.find([name])[0] for role, name in self.single.items()}
        lists: dict[str, Any] = {
            role: table.find(n for given in getattr(self, role) for n in _separated(given, table))
            for role in _SEVERAL
        }
        if target in own.values() or any(target in lists[r] for r in lists if r != "keep"):
            raise ValueError(f"{target!r} is the target, so no other option may name it")
        for name in set(lists["increasing"]) & set(lists["decreasing"]):
            raise ValueError(f"{name!r} cannot be both increasing and decreasing")
        if [*own.values()].count(own.get("group")) > 1:
            raise ValueError(
                f"{own['group']!r} is the {option('group')}, so it can have no other role"
            )
        if self.shuffle and (self.group or self.time):
            raise ValueError(
                f"{option('shuffle', True)} asks for plain folds, so leave out "
                f"{option('group')} and {option('time')}"
            )
        return replace(self, target=target, **lists, **own)


def _separated(given: str, table: Table) -> list[str]:
    """Read ``a,b`` as two names, unless a column is called that."""
    is_name = given.casefold() in map(str.casefold, table.names)
    return [given] if is_name else [name for name in given.split(",") if name.strip()]
