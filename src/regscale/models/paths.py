"""Coefficient paths: the public functions and their result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscale import plots
from regscale.data.base import Data
from regscale.data.columns import Names, column_names, require_same_names
from regscale.data.dataset import check_matrix, check_offset
from regscale.data.inputs import Inputs
from regscale.data.results import Result, describe
from regscale.data.types import Floats, Matrix
from regscale.models.arguments import (
    FitSettings,
    ModelSpec,
    check_alphas,
    check_problem,
    count_alphas,
)
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.models.streams import check_stream, reducer_of
from regscale.models.table import DEFAULT_FAMILY, Family, loss_of
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, warn_of_doubts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Path(Result):
    """The solutions of one model for a sequence of alphas.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
        Falling.
    coefs : ndarray of shape (n_alphas, n_columns), or (n_alphas, n_classes, n_columns)
        In the units of the columns given, also when they were standardised for the fit. Only the
        multinomial family has an axis of classes.
    intercepts : ndarray of shape (n_alphas,), or (n_alphas, n_classes)
        Those of the classes sum to zero.
    gaps : ndarray of shape (n_alphas,)
        Duality gaps: no coefficients have an objective lower by more than this. The objective is
        half the mean deviance plus the penalty: for squared error, in the units of y squared.
        Closed-form solutions report zero.
    deltas : ndarray of shape (n_alphas,), or None
        From `huber_path`: the delta of each solution, given or estimated.
    classes : ndarray of shape (n_classes,), or None
        The sorted labels. The binomial family models the probability of the last.
    """

    alphas: Floats
    coefs: Floats
    intercepts: Floats
    gaps: Floats
    _names: Names | None = None
    deltas: Floats | None = None
    classes: NDArray[Any] | None = None
    _family: Family = DEFAULT_FAMILY

    def __repr__(self) -> str:
        return describe(
            "Path",
            alphas=self.alphas,
            columns=self.coefs.shape[-1],
            non_zeros=np.count_nonzero(self.coefs.reshape(len(self.alphas), -1), axis=1),
            largest_gap=self.gaps.max(),
        )

    def predict(self, X: Matrix, offset: ArrayLike | None = None) -> Floats:
        """Return the mean of y, a class's probability or a relative hazard, by alpha and row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
        offset : array, optional
            As in the fit. Without one it is zero, so a Poisson fit gives a rate for unit exposure.

        Returns
        -------
        ndarray of shape (n_alphas, n_rows), or (n_alphas, n_rows, n_classes) if multinomial
        """
        require_same_names(column_names(X), self._names)
        X = check_matrix(X)
        if X.shape[1] != self.coefs.shape[-1]:
            raise ValueError(f"X has {X.shape[1]} columns, but the fit had {self.coefs.shape[-1]}")
        shifts = check_offset(offset, X.shape[0], self.intercepts.shape[1:])
        eta = linear_predictors(X, self.coefs, self.intercepts, shifts)
        return np.moveaxis(loss_of(self._family).mean(eta), -1, 1)

    def to_frame(self) -> "DataFrame":
        """Return a row for each alpha (and class): intercept, gap and every coefficient."""
        import pandas as pd

        each = self.intercepts[0].size
        head = pd.DataFrame({"alpha": self.alphas.repeat(each)})
        if self.coefs.ndim == 3:
            head["class"] = np.resize(np.asarray(self.classes), len(head))
        head = head.assign(intercept=self.intercepts.ravel(), gap=self.gaps.repeat(each))
        coefs = pd.DataFrame(self.coefs.reshape(len(head), -1), columns=self._column_names())
        return pd.concat([head, coefs], axis=1)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each coefficient against alpha."""
        names = self._column_names()
        if self.coefs.ndim == 3:
            names = [f"{name}: {label}" for label in np.asarray(self.classes) for name in names]
        coefs = self.coefs.reshape(len(self.alphas), -1)
        return plots.draw_paths(self.alphas, coefs, names=names, ax=ax)

    def _column_names(self) -> list[object]:
        return list(self._names or [f"x{j}" for j in range(self.coefs.shape[-1])])


def lasso_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    relax: float = 0.0,
    blocks: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
) -> Path:
    """Minimise ``RSS / (2n) + alpha |w|₁`` for each alpha, as scikit-learn's ``Lasso`` does.

    The objective is in the units of y squared, and alpha in those of X times y.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns), or a summary
        Never changed. A sparse matrix stays sparse. With a ``family``, a Dask collection stays out
        of memory.
    y : array of shape (n_rows,)
        Left out when X is a summary.
    family : str, Tweedie or NegativeBinomial, default "gaussian"
        Any other replaces RSS by its deviance. "binomial" and "multinomial" take class labels as y,
        and the first also shares of successes, with the trials as weights. "poisson", "gamma",
        "tweedie" and "negative_binomial" have a log link. "cox" takes columns of (time, event) or
        (start, stop, event), and its loss is minus Efron's log partial likelihood, over n.
    strata : array of shape (n_rows,), optional
        For "cox": a label for each row. Each stratum has its own baseline hazard.
    offset : array of shape (n_rows,), optional
        Added to the linear predictor, such as the log of an exposure. The multinomial family
        takes a column for each class.
    alphas : int or array, default 100
        The values, in any order, or how many to use. An automatic grid starts where the first
        column enters and falls by 1e-3, or by 1e-2 unless there are more rows than columns.
    relax : float, default 0
        From 0 to 1. Give ``(1 - relax)`` times each solution plus ``relax`` times the unpenalised
        refit on the columns that it uses. The gaps remain those of the solutions.
    blocks : array of shape (n_columns,), optional
        A label for each column. The L1 norm becomes the group lasso's sum, over blocks, of
        ``sqrt(columns in b) |w_b|₂``. A multinomial block spans all classes.
    fit_intercept : bool, default True
        The intercept is never penalised.
    standardize : bool, default False
        Penalise as if each column were divided by its weighted standard deviation (1/n).
    sample_weight : array of shape (n_rows,), optional
        Non-negative; n is then their sum. A weight of 2 counts a row twice.
    penalty_factor : array of shape (n_columns,), optional
        Non-negative multipliers of each column's penalty. They are not rescaled.
    positive : bool, default False
        Keep every coefficient non-negative.
    bounds : (lower, upper), optional
        Each a number, or one for each column, in the coefficients' units. None is no bound.
    tol : float, default 1e-4
        Largest duality gap, as a fraction of the solution's own objective.
    max_iter : int, default 100000
        Most passes for one alpha.

    Returns
    -------
    Path

    Warns
    -----
    ConvergenceWarning
        If a solution misses ``tol``, or unpenalised columns separate the outcomes.
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec("lasso", family, relax=relax, blocks=blocks, settings=settings)
    return _checked_path(Inputs(X, y, sample_weight, offset, strata), spec, alphas)


def enet_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    l1_ratio: float = 0.5,
    relax: float = 0.0,
    blocks: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
) -> Path:
    """Solve the elastic net for each alpha, as scikit-learn's ``ElasticNet`` does.

    The objective, in the units of y squared, is
    ``RSS / (2n) + alpha l1_ratio |w|₁ + alpha (1 - l1_ratio) |w|² / 2``.

    Parameters
    ----------
    X, y, alphas, fit_intercept, standardize, sample_weight, penalty_factor, positive, tol, max_iter
    family, strata, bounds, offset, relax, blocks
        As in `lasso_path`.
    l1_ratio : float, default 0.5
        The L1 share of the penalty, from 0 to 1.

    Returns
    -------
    Path
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec("elastic_net", family, l1_ratio, relax, blocks, settings=settings)
    return _checked_path(Inputs(X, y, sample_weight, offset, strata), spec, alphas)


def ridge_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
) -> Path:
    """Minimise ``RSS + alpha |w|²`` for each alpha, as scikit-learn's ``Ridge`` does.

    The objective is in the units of y squared, summed over rows, and alpha in those of X squared.
    An alpha of zero gives the least-squares solution of smallest norm.

    Parameters
    ----------
    X, y, alphas, fit_intercept, standardize, sample_weight, penalty_factor, positive, tol, max_iter
    family, strata, bounds, offset
        As in `lasso_path`, but an automatic grid runs from shrinking every column to almost
        nothing down to shrinking none noticeably.

    Returns
    -------
    Path
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec("ridge", family, settings=settings)
    return _checked_path(Inputs(X, y, sample_weight, offset, strata), spec, alphas)


def huber_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    alphas: int | ArrayLike = 100,
    l1_ratio: float = 0.0,
    delta: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
) -> Path:
    """Minimise the mean Huber loss plus an elastic-net penalty, for each alpha.

    The loss of a residual r is ``r² / 2`` up to ``|r| = delta`` and ``delta |r| - delta² / 2``
    beyond, in the units of y squared. The penalty is that of `enet_path`.

    Parameters
    ----------
    X, y, alphas, fit_intercept, standardize, sample_weight, penalty_factor, positive, tol, max_iter
    bounds
        As in `lasso_path`, but X cannot be a summary.
    l1_ratio : float, default 0
        The L1 share of the penalty, from 0 to 1.
    delta : float, optional
        In the units of y. By default, 1.345 times the MAD scale of each solution's residuals.

    Returns
    -------
    Path
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec("huber", l1_ratio=l1_ratio, delta=delta, settings=settings)
    return _checked_path(Inputs(X, y, sample_weight), spec, alphas)


def _checked_path(inputs: Inputs, spec: ModelSpec, alphas: int | ArrayLike) -> Path:
    if reducer := reducer_of(inputs, spec.loss):
        grid = check_alphas(alphas)
        return fit_path(*check_stream(spec, reducer), grid)
    data, model = check_problem(inputs, spec)
    return fit_path(data, model, check_alphas(alphas, data.n_columns))


def fit_path(data: Data, model: Model, alphas: int | Floats) -> Path:
    """Fit validated inputs, on an automatic grid if ``alphas`` is a count."""
    solver = model.solver(data.whole(), count_alphas(alphas))
    grid = solver.grid(alphas) if isinstance(alphas, int) else alphas
    fit = solver.fit(grid)
    warn_of_doubts([fit], model.options)
    return Path(
        grid,
        fit.coefs,
        fit.intercepts,
        fit.gaps,
        data.columns,
        fit.scales,
        data.classes,
        model.family,
    )
