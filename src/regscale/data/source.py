"""What a public function accepts as its data: rows, or a summary of them."""

from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset, check_dataset
from regscale.data.moments import Moments
from regscale.data.summary import Summary, total_moments
from regscale.data.types import Matrix


def check_source(
    X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None, *, scan: bool = True
) -> Dataset | Summary:
    """Validate ``(X, y, sample_weight)``, or a summary given as ``X``. See `check_dataset`."""
    if not isinstance(X, Summary):
        return check_dataset(X, y, sample_weight, scan=scan)
    for name, value in (("y", y), ("sample_weight", sample_weight)):
        if value is not None:
            raise ValueError(f"{name} must be left out with a summary, which already holds it")
    if not any(block.weight > 0 for level in X.blocks for block in level):
        raise ValueError("X is a summary of no rows, or of rows whose weights are all zero")
    return X


def whole(source: Dataset | Summary) -> Dataset | Moments:
    """Return all the data, in a form that the solvers take."""
    return total_moments(source) if isinstance(source, Summary) else source
