"""Regression that withstands outliers in y: `Huber`, `HuberCV` and `LaplaceRegressor`."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.medians import centre_and_spread, dominant_rows
from regscale.data.moments import Moments
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_number
from regscale.estimators.base import LinearModel
from regscale.estimators.cross_validated import SINGLE_FIT_TOL, tightened
from regscale.estimators.path_cv import PathCV
from regscale.losses import Loss
from regscale.losses.huber import HuberLoss
from regscale.models.model import Model
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner
from regscale.solvers.laplace import solve_laplace
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, warn_of_doubts


class Huber(LinearModel):
    """Minimise the mean Huber loss plus the penalty of `ElasticNet`, in the units of y squared.

    The loss of a residual r is ``r² / 2`` up to ``|r| = delta`` and ``delta |r| - delta² / 2``
    beyond. ``Huber()`` takes the place of scikit-learn's ``HuberRegressor()``, whose fit is that
    of ``Huber(alpha * scale_ / n, delta=epsilon * scale_)``.

    Parameters
    ----------
    alpha : float, default 0
    l1_ratio : float, default 0
        The L1 share of the penalty, from 0 to 1.
    delta : float, optional
        In the units of y. By default, 1.345 times the MAD scale of the residuals about zero,
        re-estimated until it settles. If over 40% of y is one value, the scale is that of the
        other rows.
    fit_intercept, standardize, penalty_factor, positive
        As in `lasso_path`.
    tol : float, default 1e-8
        Bounds the relative duality gap, and the relative change of an estimated delta.
    max_iter : int, default 100000
        Most Newton steps, and most passes within one.

    Attributes
    ----------
    coef_, intercept_, dual_gap_, n_iter_
    delta_ : float
        The delta used.
    outliers_ : ndarray of shape (n_rows,)
        True for the training rows whose residual is beyond it.
    """

    def __init__(
        self,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        delta: float | None = None,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        positive: bool = False,
        tol: float = SINGLE_FIT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.delta = delta
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to rows. A weight of 2 counts a row twice, in the scale estimate too."""
        data = self._rows(X, y, sample_weight, "the Huber loss needs each row's residual")
        model = self._model("huber", self.l1_ratio)
        _fit_huber(self, model, data, check_number(self.alpha, "alpha", 0))
        self.outliers_ = np.abs(data.y - self._fitted_values(data.X)) > self.delta_
        return self


class HuberCV(PathCV):
    """`Huber` at the alpha and ``l1_ratio`` of least held-out error.

    Parameters
    ----------
    l1_ratio : float or list of float, default 0
    delta : float, optional
        As in `Huber`. By default each fit estimates its own, from its training rows.
    scoring : str or callable, default "auto"
        "auto" is the absolute error, since held-out outliers can dominate the squared error. Where
        one value dominates y that would choose a constant, so it is the Huber loss, in
        ``risk_path_``.
    alphas, eps, cv, rule, fit_intercept, standardize, penalty_factor, positive, tol, max_iter
        As in `ElasticNetCV`.
    n_jobs, verbose
        As in `ElasticNetCV`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, mae_path_, coef_, intercept_, dual_gap_, n_iter_
        As in `ElasticNetCV`.
    delta_ : float
        The delta of the refit, which uses `Huber`'s ``tol`` unless this one is tighter.
    """

    _model_name = "huber"
    random_state = None  # the folds of rows are never random

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.0,
        delta: float | None = None,
        alphas: int | ArrayLike = 100,
        eps: float | None = None,
        cv: Any = None,
        scoring: Any = "auto",
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.delta = delta
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _own_metric(self, source: Data, loss: Loss) -> str | Metric | None:
        if self.scoring != "auto":
            return super()._own_metric(source, loss)
        if not (isinstance(source, Dataset) and dominant_rows(source).any()):
            return "mae"
        # Every fit is scored at one delta: by default, that of a fit without columns.
        delta = self.delta or 2 * centre_and_spread(source, self.fit_intercept)[1]
        return Metric("risk", "mean Huber loss", partial(_huber_risk, HuberLoss(delta)))

    def _refit(self, model: Model, learner: PathLearner) -> None:
        _fit_huber(self, tightened(model), learner.everything(), self.alpha_)


def _huber_risk(fixed: HuberLoss, loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(fixed.values(rows, eta) @ rows.shares())


def _fit_huber(estimator: LinearModel, model: Model, data: Dataset | Moments, alpha: float) -> None:
    fit = model.fit(data, np.array([alpha]))
    assert fit.scales is not None
    warn_of_doubts([fit], model.options)
    estimator._store_single(fit)
    estimator.delta_ = fit.scales[0]


class LaplaceRegressor(LinearModel):
    """Minimise ``mean |y - X w - b| + alpha |w|₁``, in the units of y, by linear programming.

    This is the maximum-likelihood fit under Laplace noise, and it estimates the median of y.

    Parameters
    ----------
    alpha : float, default 0
        Twice the alpha of scikit-learn's ``QuantileRegressor`` at the median.
    fit_intercept, standardize, penalty_factor, positive
        As in `lasso_path`.

    Attributes
    ----------
    coef_, intercept_
    """

    def __init__(
        self,
        alpha: float = 0.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        positive: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to rows."""
        data = self._rows(X, y, sample_weight, "the absolute error needs each row's residual")
        alpha = check_number(self.alpha, "alpha", 0)
        coef, intercept = solve_laplace(data, alpha, self._options())
        self.coef_, self.intercept_ = coef, np.float64(intercept)
        return self
