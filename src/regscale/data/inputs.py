"""What a public function accepts as its data: rows, or a summary of them."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.dataset import check_dataset
from regscale.data.summary import Summary
from regscale.data.types import Matrix


class Inputs(NamedTuple):
    """The data as the user gave it."""

    X: Matrix
    y: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    offset: ArrayLike | None = None
    strata: ArrayLike | None = None

    def check(self, *, labels: bool = False) -> Data:
        """Validate rows as `check_dataset` does without its scan, or a summary given as ``X``."""
        if self.strata is not None:
            raise ValueError("strata need family='cox'")
        if not isinstance(self.X, Summary):
            return check_dataset(*self[:4], labels=labels, scan=False)
        for name, value in (("y", self.y), ("sample_weight", self.sample_weight)):
            if value is not None:
                raise ValueError(f"{name} must be left out with a summary, which already holds it")
        if self.offset is not None:
            raise ValueError("offset needs rows; for squared error, summarize y - offset")
        if self.X.weight == 0:
            raise ValueError("X is a summary of no rows, or of rows whose weights are all zero")
        return self.X
