"""Regression of a positive mean on a log link: counts, and amounts with a relative error."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset, check_dataset
from regscale.data.types import Floats, Matrix
from regscale.data.validation import (
    check_choice,
    check_flag,
    check_number,
    check_vector,
    finite_array,
)
from regscale.estimators.base import NEWTON_SOLVERS, LinearModel
from regscale.estimators.path_cv import PathCV
from regscale.losses import Loss
from regscale.losses.tweedie import Tweedie
from regscale.models.table import DEFAULT_FAMILY, Family, loss_of
from regscale.runtime.warnings import warn
from regscale.solvers.options import DEFAULT_TOL, Start, warn_of_doubts


class LogLinkModel(LinearModel):
    """A regressor that predicts ``exp(X @ coef_ + intercept_ + offset)``."""

    _family: ClassVar[str]
    _had_offset = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def predict(self, X: Matrix, *, offset: ArrayLike | None = None) -> Floats:
        """Return the expected y of each row. Without an offset, that is for an exposure of 1."""
        eta = super().predict(X)
        if offset is not None:
            eta += check_vector(offset, "offset", len(eta), "row")
        return self._loss().mean(eta)

    def score(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """Return D²: the share of the deviance explained, beyond an intercept and the offset."""
        X, loss = self._new_rows(X), self._loss()
        if self._had_offset and offset is None:
            warn("the fit had an offset, so the score is misleading without one; pass offset")
        data = loss.check(check_dataset(X, y, sample_weight, offset, scan=False))
        eta = np.array([self._fitted_values(X), np.full(data.n_rows, loss.null_intercept(data))])
        eta += 0 if data.offset is None else data.offset
        deviance, null_deviance = loss.values(data, eta) @ data.shares()
        return float(1 - deviance / null_deviance)

    def _loss(self) -> Loss:
        return loss_of(self._family_given())

    def _checked_rows(
        self, X: Matrix, y: ArrayLike | None, weights: ArrayLike | None, offset: ArrayLike | None
    ) -> Dataset:
        source, loss = self._source(X, y, weights, offset)[0], self._loss()
        self._had_offset = offset is not None
        return loss.check(source.rows(f"the {loss.label} loss needs each row's residual"))


class LogLinkRegressor(LogLinkModel):
    """Fits one alpha."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
        warm_start: bool = False,
        solver: str = "lbfgs",
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.solver = solver
        self.verbose = verbose

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit to rows. ``offset`` is added to the log of the mean: pass ``np.log(exposure)``."""
        data = self._checked_rows(X, y, sample_weight, offset)
        check_choice(self.solver, "solver", NEWTON_SOLVERS)
        model = self._model("elastic_net", l1_ratio=check_number(self.l1_ratio, "l1_ratio", 0, 1))
        fit = model.fit(data, np.array([check_number(self.alpha, "alpha", 0)]), self._start())
        warn_of_doubts([fit], model.options)
        self._store_single(fit)
        return self

    def _start(self) -> Start | None:
        warm = check_flag(self.warm_start, "warm_start")
        if not warm or np.shape(getattr(self, "coef_", None)) != (self.n_features_in_,):  # type: ignore[arg-type]
            return None
        return Start(finite_array(self.coef_, "coef_").copy(), getattr(self, "intercept_", None))


class PoissonRegressor(LogLinkRegressor):
    """Minimise half the mean Poisson deviance plus the penalty of `ElasticNet`, on a log link.

    At ``l1_ratio=0`` this is scikit-learn's class of the same name. y is a count or a rate, and
    cannot be negative.

    Parameters
    ----------
    alpha : float, default 1
    l1_ratio : float, default 0
        The L1 share of the penalty, from 0 to 1.
    fit_intercept, standardize, penalty_factor, relax, blocks, tol
        As in `lasso_path`.
    max_iter : int, default 100
        Most Newton steps.
    warm_start : bool, default False
        Start from the last ``coef_`` and ``intercept_``.
    solver, verbose
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    coef_, intercept_, dual_gap_, n_iter_
    """

    _family = "poisson"


class GammaRegressor(LogLinkRegressor):
    """Minimise half the mean gamma deviance plus the penalty of `ElasticNet`, on a log link.

    At ``l1_ratio=0`` this is scikit-learn's class of the same name. y must be positive. The
    parameters and attributes are those of `PoissonRegressor`.
    """

    _family = "gamma"


class TweedieRegressor(LogLinkRegressor):
    """Minimise half the mean Tweedie deviance plus the penalty of `ElasticNet`.

    At ``l1_ratio=0`` this is scikit-learn's class of the same name.

    Parameters
    ----------
    power : float, default 0
        From 1 to 2, on a log link. Or 0, which is least squares.
    link : {"auto", "identity", "log"}, default "auto"
        It must be the one that the power has.
    bounds : (lower, upper), optional
        As in `lasso_path`.
    alpha, l1_ratio, fit_intercept, standardize, penalty_factor, relax, blocks, tol, max_iter
    warm_start, solver, verbose
        As in `PoissonRegressor`.

    Attributes
    ----------
    coef_, intercept_, dual_gap_, n_iter_
    """

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        link: str = "auto",
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        bounds: Any = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
        warm_start: bool = False,
        solver: str = "lbfgs",
        verbose: int = 0,
    ) -> None:
        super().__init__(
            alpha=alpha,
            l1_ratio=l1_ratio,
            fit_intercept=fit_intercept,
            standardize=standardize,
            penalty_factor=penalty_factor,
            relax=relax,
            blocks=blocks,
            tol=tol,
            max_iter=max_iter,
            warm_start=warm_start,
            solver=solver,
            verbose=verbose,
        )
        self.power, self.link, self.bounds = power, link, bounds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.power != 0
        return tags

    def _family_given(self) -> Family:
        link = "log" if self.power else "identity"
        check_choice(self.link, f"link, at power={self.power},", ("auto", link))
        return Tweedie(self.power) if self.power else DEFAULT_FAMILY


class PoissonRegressorCV(LogLinkModel, PathCV):
    """`PoissonRegressor` at the alpha and ``l1_ratio`` of least held-out deviance.

    Parameters
    ----------
    l1_ratio : float or list of float, default 0
    scoring : str or callable, optional
        Any scikit-learn scorer of predictions, which include the offset.
    alphas, eps, cv, rule, relax, blocks, fit_intercept, standardize, penalty_factor, tol
        As in `ElasticNetCV`.
    n_jobs, verbose
        As in `ElasticNetCV`.
    max_iter : int, default 100
        Most Newton steps for one alpha.

    Attributes
    ----------
    alpha_, l1_ratio_, relax_, alphas_, coef_, intercept_, dual_gap_, n_iter_
        As in `ElasticNetCV`.
    deviance_path_ : ndarray of shape (n_alphas, n_folds) or (n_l1_ratios, n_alphas, n_folds)
        The mean deviance. With ``scoring``, it is named as in `ElasticNetCV`.
    """

    _family = "poisson"

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.0,
        alphas: int | ArrayLike = 100,
        eps: float | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float | ArrayLike = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Choose alpha and refit. Rows with one label in ``groups`` stay in one fold."""
        self._search(self._checked_rows(X, y, sample_weight, offset), groups, params)
        return self
