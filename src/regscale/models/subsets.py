"""The best subset of each size: the public function and its result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from regscale import plots
from regscale.data.base import Data
from regscale.data.columns import Names
from regscale.data.inputs import Inputs
from regscale.data.limits import require_room
from regscale.data.results import Result, describe
from regscale.data.types import Floats, Indices, Mask, Matrix
from regscale.data.validation import check_count, check_number
from regscale.models.arguments import FitSettings, ModelSpec
from regscale.models.model import Model
from regscale.solvers.subset.solver import DEFAULT_MAX_WORK, SubsetSolver

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_MODEL = "subset"
_DEFAULT_SIZES = 50


@dataclass(frozen=True, eq=False, repr=False)
class SubsetPath(Result):
    """The best subset found of each size.

    Attributes
    ----------
    sizes : ndarray of shape (n_sizes,)
        Rising from 0, or from the number of columns that are forced in.
    coefs : ndarray of shape (n_sizes, n_columns)
        Least squares on the subset, and zero outside it.
    intercepts : ndarray of shape (n_sizes,)
    rss : ndarray of shape (n_sizes,)
        The weighted residual sum of squares, in the units of y squared.
    exact : ndarray of bool, of shape (n_sizes,)
        Whether it is proved that no subset of that size has a lower ``rss``.
    """

    sizes: Indices
    coefs: Floats
    intercepts: Floats
    rss: Floats
    exact: Mask
    _names: Names | None = None

    def __repr__(self) -> str:
        columns, proved = self.coefs.shape[1], self.exact.sum()
        return describe("SubsetPath", sizes=self.sizes, columns=columns, rss=self.rss, exact=proved)

    def to_frame(self) -> "DataFrame":
        """Return a row for each size: size, rss, exact, intercept and every coefficient."""
        import pandas as pd

        names = self._names or [f"x{j}" for j in range(self.coefs.shape[1])]
        head = pd.DataFrame({"size": self.sizes, "rss": self.rss, "exact": self.exact})
        head["intercept"] = self.intercepts
        return pd.concat([head, pd.DataFrame(self.coefs, columns=list(names))], axis=1)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each coefficient against the size."""
        ax = plots.draw_paths(self.sizes, self.coefs, names=self._names, ax=ax)
        ax.set(xscale="linear", xlabel="size")
        ax.locator_params(axis="x", integer=True)
        return ax


def subset_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    max_size: int | None = None,
    include: ArrayLike | None = None,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    max_work: float = DEFAULT_MAX_WORK,
) -> SubsetPath:
    """Minimise the residual sum of squares, in the units of y squared, over subsets of each size.

    A local search finds a subset of every size that no single swap improves. On up to 256 columns,
    branch and bound then proves or improves them. The columns' scales do not matter.

    Parameters
    ----------
    X, y, fit_intercept, sample_weight
        As in `lasso_path`. The intercept does not count in the size.
    max_size : int, optional
        By default, 50 more than ``include`` has. The path ends sooner at the rank of X.
    include : list of positions or names, or a mask, optional
        Columns that are in every subset. They count in its size.
    max_work : float, default 2e9
        The most multiply-adds for branch and bound; the default takes a second or two.

    Returns
    -------
    SubsetPath
    """
    source = Inputs(X, y, sample_weight).check()
    model = check_subset_model(include, fit_intercept, source.n_columns, source.columns)
    solver = subset_solver(source, model)
    sizes = check_sizes(max_size, model, source)
    coefs, intercepts, rss, exact, rank = solver.search(
        sizes, check_number(max_work, "max_work", 0)
    )
    kept = sizes <= rank
    return SubsetPath(
        sizes[kept], coefs[kept], intercepts[kept], rss[kept], exact[kept], source.columns
    )


def subset_solver(source: Data, model: Model) -> SubsetSolver:
    """Bind the model to all the rows."""
    return SubsetSolver(source.whole(), model.loss, model.options, 1)


def check_subset_model(
    include: ArrayLike | None, fit_intercept: bool, n_columns: int, names: Any
) -> Model:
    """Validate ``fit_intercept``, and ``include`` as a penalty factor of zero."""
    factor = np.ones(n_columns)
    if include is not None:
        factor[_positions(include, n_columns, names)] = 0
    return ModelSpec(_MODEL, settings=FitSettings(fit_intercept, penalty_factor=factor)).check(
        n_columns
    )


def check_size(size: object, name: str, model: Model) -> int:
    """Return a size that has room for the columns that are forced in."""
    size = check_count(size, name, 0)
    if size < (forced := _count_forced(model)):
        raise ValueError(f"{name}={size} is less than the {forced} columns of include")
    return size


def check_sizes(max_size: int | None, model: Model, source: Data) -> Indices:
    """Return every size up to ``max_size`` that the shape of X allows."""
    first, p = _count_forced(model), source.n_columns
    last = first + _DEFAULT_SIZES if max_size is None else check_size(max_size, "max_size", model)
    sizes = np.arange(first, min(last, p, first + source.n_rows) + 1, dtype=np.intp)
    require_room(len(sizes) * p, f"the coefficients of {len(sizes):,} sizes", "lower max_size")
    return sizes


def _count_forced(model: Model) -> int:
    return int(np.count_nonzero(model.penalty.factor == 0))


def _positions(include: ArrayLike, n_columns: int, names: Any) -> Indices:
    given = np.atleast_1d(np.asarray(include))
    if given.dtype.kind == "b" and given.shape == (n_columns,):
        return np.flatnonzero(given)
    if given.ndim == 1 and given.dtype.kind in "UO":
        places = {str(name): j for j, name in enumerate(() if names is None else names)}
        if unknown := [str(name) for name in given if str(name) not in places]:
            raise ValueError(f"include names {unknown[0]!r}, which is not a column of X")
        return np.array([places[str(name)] for name in given], dtype=np.intp)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ValueError(
            f"include must list positions or names of columns, or be a mask of all {n_columns}; "
            f"got {given.dtype} of shape {given.shape}"
        )
    if outside := given[(given < -n_columns) | (given >= n_columns)].tolist():
        raise ValueError(f"include has the position {outside[0]}, but X has {n_columns} columns")
    return given.astype(np.intp)
