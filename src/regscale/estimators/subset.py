"""`BestSubset` and `BestSubsetCV`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.types import Matrix, Seed
from regscale.data.validation import check_number
from regscale.estimators.base import LinearModel
from regscale.estimators.cross_validated import CrossValidated, choose
from regscale.estimators.scorers import Predictions, own_metric, scorer_metric
from regscale.models.model import Model
from regscale.models.subsets import check_size, check_sizes, check_subset_model, subset_solver
from regscale.selection.cross_validation import standard_error
from regscale.selection.grid import search_grid
from regscale.selection.path_learner import PathLearner
from regscale.solvers.subset.solver import DEFAULT_MAX_WORK

_MOST_SIZES = 100


class _SubsetModel(LinearModel):
    def _subset_model(self) -> Model:
        check_number(self.max_work, "max_work", 0)
        names = getattr(self, "feature_names_in_", None)
        return check_subset_model(self.include, self.fit_intercept, self.n_features_in_, names)

    def _fit_size(self, source: Data, model: Model, size: int) -> None:
        sizes = np.array([min(size, source.n_columns)], dtype=np.intp)
        found = subset_solver(source, model).search(sizes, self.max_work)
        self.coef_, self.intercept_ = found.coefs[0], found.intercepts[0]
        self.rss_, self.exact_ = found.rss[0], bool(found.exact[0])
        self.support_ = (self.coef_ != 0) | (model.penalty.factor == 0)


class BestSubset(_SubsetModel):
    """Least squares on the ``size`` columns that leave the least residual sum of squares.

    Parameters
    ----------
    size : int, default 10
        The most columns, apart from the intercept. Above the rank of X, fewer are used.
    include, fit_intercept, max_work
        As in `subset_path`.

    Attributes
    ----------
    coef_, intercept_
    support_ : ndarray of bool, of shape (n_columns,)
        The columns chosen.
    rss_ : float
        The weighted residual sum of squares, in the units of y squared.
    exact_ : bool
        Whether the subset is proved best.
    """

    def __init__(
        self,
        size: int = 10,
        *,
        include: ArrayLike | None = None,
        fit_intercept: bool = True,
        max_work: float = DEFAULT_MAX_WORK,
    ) -> None:
        self.size = size
        self.include = include
        self.fit_intercept = fit_intercept
        self.max_work = max_work

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to rows, or to a summary."""
        source, model = self._source(X, y, sample_weight)[0], self._subset_model()
        self._fit_size(source, model, check_size(self.size, "size", model))
        return self


class BestSubsetCV(CrossValidated, _SubsetModel):
    """`BestSubset` at the size of least held-out error. Each fold chooses its own columns.

    Parameters
    ----------
    max_size : int, optional
        By default, sizes are added until the best is well inside them, up to 100 of them.
    include, fit_intercept, max_work
        As in `subset_path`. ``max_work`` is for the refit: a fold gets 2e7.
    cv, scoring, n_jobs, verbose, random_state
        As in `ElasticNetCV`.
    rule : {"min", "1se"}, default "min"
        "1se" takes the smallest size whose error is within one standard error of the least.

    Attributes
    ----------
    size_ : int
    sizes_ : ndarray of shape (n_sizes,)
        Rising.
    mse_path_ : ndarray of shape (n_sizes, n_folds)
        In the units of y squared. It is named after another ``scoring`` as in `ElasticNetCV`.
    coef_, intercept_, support_, rss_, exact_
        Of the refit on all the rows.
    """

    def __init__(
        self,
        *,
        max_size: int | None = None,
        include: ArrayLike | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        max_work: float = DEFAULT_MAX_WORK,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.max_size = max_size
        self.include = include
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.max_work = max_work
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Choose the size and refit. Rows with one label in ``groups`` stay in one fold."""
        source, model = self._source(X, y, sample_weight)[0], self._subset_model()
        given = check_sizes(self.max_size, model, source).astype(np.float64)
        metric = own_metric(self.scoring, model.loss) or scorer_metric(self.scoring, Predictions())
        validation = self._validation(source, model.loss, metric, groups, params)
        learner = PathLearner(source, model, validation, len(given))
        sizes, risks = search_grid(learner, _MOST_SIZES if self.max_size is None else given)
        risk = risks[:, 0]
        spread = np.abs(standard_error(risk))  # a scorer's risks may be negative
        # Like a larger alpha, a smaller size is the more cautious.
        best = choose(sizes.max() - sizes, risk.mean(axis=0), spread, self.rule)
        self.sizes_, self.size_ = sizes.astype(np.intp), int(sizes[best])
        self._store_risks(learner.metric, risk.T)
        self._fit_size(source, model, self.size_)
        return self
