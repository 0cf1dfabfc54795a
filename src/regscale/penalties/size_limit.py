"""A limit on the number of non-zero coefficients: the constraint form of the L0 penalty."""

from dataclasses import dataclass

from regscale.penalties.elastic_net import Penalty


@dataclass(frozen=True, eq=False)
class SizeLimit(Penalty):
    """Its alpha is the size. Columns with a ``factor`` of zero are always in, and count in it."""

    counts_columns = True

    def __post_init__(self) -> None:
        if self.bounds is not None:
            raise ValueError("positive=True and bounds are not available for best subset")
        if self.factor is not None and len(set(self.factor) - {0}) > 1:
            raise ValueError(
                "for best subset, penalty_factor must be 0 for the columns that are forced in "
                "and equal for the others"
            )

    @property
    def size_exponent(self) -> float:
        """More rows support more columns: the root of n, if the coefficients fall as 1 / j."""
        return 0.5
