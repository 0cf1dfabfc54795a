"""What the user imposes on some columns: to stay in the model, or to keep a direction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regscale.data.types import Floats
from regscale.encoding.columns import Column
from regscale.encoding.fence import Fence
from regscale.runtime.spelling import option
from regscale.study.outcome import Outcome
from regscale.study.table.roles import Roles


@dataclass(frozen=True)
class Constraints:
    """Columns by their exact names."""

    unpenalized: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()

    @classmethod
    def of(
        cls, roles: Roles, columns: Sequence[Column], dropped: Mapping[str, str], outcome: Outcome
    ) -> "Constraints":
        """Refuse a column that the model lacks, or that has no direction."""
        kinds = {column.name: column.kind for column in columns}
        for name, role in roles.constrained.items():
            given = option(role, [name])
            if name not in kinds:
                raise ValueError(f"{given} names a column that is left out ({dropped[name]})")
            if role != "unpenalized" and kinds[name] == "category":
                raise ValueError(f"{given} needs numbers or dates, and that column is a category")
            if role != "unpenalized" and outcome.outputs:
                raise ValueError(f"{given} has no meaning with {len(outcome.classes)} classes")
        return cls(*map(tuple, (roles.unpenalized, roles.increasing, roles.decreasing)))

    @property
    def directed(self) -> tuple[str, ...]:
        """The columns that keep a direction."""
        return *self.increasing, *self.decreasing

    def penalty_factor(self, columns: Sequence[Column]) -> Floats | None:
        """Return a factor for each encoded column."""
        factors = [float(c.name not in self.unpenalized) for c in columns for _ in range(c.width)]
        return np.array(factors) if self.unpenalized else None

    def bounds(self, columns: Sequence[Column]) -> tuple[Floats, Floats] | None:
        """Bound each value's own coefficient. Its gaps and its seasons stay free."""
        if not self.directed:
            return None
        parts = [part if part == c.name else None for c in columns for part in c.parts()]
        return (
            np.array([0 if part in self.increasing else -np.inf for part in parts]),
            np.array([0 if part in self.decreasing else np.inf for part in parts]),
        )

    def holding(self, column: Column) -> Column:
        """Hold a far cell at the fence itself: pulling it further back would turn the curve."""
        if column.name not in self.directed or (fence := column.fence) is None:
            return column
        return replace(
            column, fence=Fence(fence.lowest, fence.lowest, fence.highest, fence.highest)
        )
