"""What every form of data can tell: rows in memory, a summary of them, or a stream."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NoReturn

from regscale.data.types import Floats

if TYPE_CHECKING:
    from regscale.data.dataset import Dataset


class Data(ABC):
    """Rows with a target, wherever they live."""

    columns: tuple[object, ...] | None
    classes: Any

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """Number of rows."""

    @property
    @abstractmethod
    def n_columns(self) -> int:
        """Number of columns of X."""

    @property
    @abstractmethod
    def weight(self) -> float:
        """Sum of the rows' weights."""

    @abstractmethod
    def deviations(self) -> Floats:
        """Return the standard deviation of each column, and last that of y."""

    def whole(self) -> Any:
        """Return all the data in the form that `Model.solver` takes: rows, moments or a stream."""
        return self

    def rows(self, reason: str) -> "Dataset":
        """Return the rows in memory, or refuse with the ``reason`` for needing them."""
        refuse_summary(reason)


def refuse_summary(reason: str) -> NoReturn:
    """Explain that moments cannot stand for the rows."""
    raise TypeError(f"X is a summary, which holds only moments, but {reason}; pass X and y")
