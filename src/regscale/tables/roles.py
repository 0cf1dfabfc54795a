"""What the user said that each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from regscale.tables.readers.table import Table


@dataclass(frozen=True)
class Roles:
    """Columns by names that need not be exact."""

    target: str
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    split_by: str | None = None
    split_in_time: bool = False

    def in_table(self, table: Table) -> "Roles":
        """Respell the roles with the table's own names."""
        if len(table.names) == 1:
            raise ValueError(f"{table.label} has only one column; if it has more, give --separator")
        (target,) = table.find([self.target])
        split_by = None if self.split_by is None else table.find([self.split_by])[0]
        drop, keep, categorical = (
            table.find(name for given in names for name in _separated(given, table))
            for names in (self.drop, self.keep, self.categorical)
        )
        if target in (*drop, *categorical, split_by):
            raise ValueError(f"{target!r} is the target, so no other flag may name it")
        return Roles(target, drop, keep, categorical, split_by, self.split_in_time)


def _separated(given: str, table: Table) -> list[str]:
    """Read ``a,b`` as two names, unless a column is called that."""
    is_name = given.casefold() in map(str.casefold, table.names)
    return [given] if is_name else [name for name in given.split(",") if name.strip()]
