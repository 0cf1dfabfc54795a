"""What a public function accepts as its data: rows, or a summary of them."""

from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset, check_dataset
from regscale.data.moments import Moments
from regscale.data.summary import Summary, total_moments
from regscale.data.types import Matrix

Source: TypeAlias = Dataset | Summary


@dataclass(frozen=True, eq=False)
class Sample:
    """Takes the place of an X whose rows were drawn uniformly from a table of ``of_rows``."""

    X: Matrix
    of_rows: int


def check_source(
    X: Matrix,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    *,
    labels: bool = False,
) -> Source:
    """Validate rows as `check_dataset` does without its scan, or a summary given as ``X``."""
    if not isinstance(X, Summary):
        X = X.X if isinstance(X, Sample) else X
        return check_dataset(X, y, sample_weight, offset, labels=labels, scan=False)
    for name, value in (("y", y), ("sample_weight", sample_weight)):
        if value is not None:
            raise ValueError(f"{name} must be left out with a summary, which already holds it")
    if offset is not None:
        raise ValueError("offset needs rows; for squared error, summarize y - offset")
    if not any(block.weight > 0 for level in X.blocks for block in level):
        raise ValueError("X is a summary of no rows, or of rows whose weights are all zero")
    return X


def whole(source: Source) -> Dataset | Moments:
    """Return all the data, in a form that the solvers take."""
    return total_moments(source) if isinstance(source, Summary) else source


def require_rows(data: object, reason: str) -> Dataset:
    """Refuse a summary, or moments, where the rows themselves are needed."""
    if not isinstance(data, Dataset):
        raise TypeError(f"X is a summary, which holds only moments, but {reason}; pass X and y")
    return data
