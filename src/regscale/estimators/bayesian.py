"""`BayesianLinearRegression`."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_number
from regscale.estimators.base import LinearModel
from regscale.solvers.bayesian import check_prior, solve_bayesian


class BayesianLinearRegression(LinearModel):
    """The posterior of w, given ``y ~ N(X w + b, σ²)`` and ``w ~ N(prior_mean, prior_covariance)``.

    With a prior of mean 0 and covariance τ², the posterior mean is `Ridge` at ``alpha = σ² / τ²``.

    Parameters
    ----------
    prior_mean : float or array of shape (n_columns,), default 0
    prior_covariance : float or array of shape (n_columns,) or (n_columns, n_columns), optional
        One variance, one for each column, or a positive semi-definite matrix. A variance of zero
        fixes a coefficient at its prior mean. By default each column's is one number over the
        column's variance, and that number makes y most likely.
    noise_variance : float, optional
        σ², in the units of y squared. By default, the value that makes y most likely under the
        prior.
    fit_intercept : bool, default True
        The intercept b has a flat prior.

    Attributes
    ----------
    coef_, intercept_
        Posterior means.
    sigma_ : ndarray of shape (n_columns, n_columns)
        The posterior covariance of w. With more columns than rows, it is computed when first read.
    noise_variance_ : float
    prior_variance_ : ndarray of shape (n_columns,)
        The diagonal of the prior covariance used.
    """

    def __init__(
        self,
        *,
        prior_mean: ArrayLike = 0.0,
        prior_covariance: ArrayLike | None = None,
        noise_variance: float | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.prior_mean = prior_mean
        self.prior_covariance = prior_covariance
        self.noise_variance = noise_variance
        self.fit_intercept = fit_intercept

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the prior with these rows. A weight of 2 counts a row twice."""
        data = self._rows(X, y, sample_weight, "the posterior is computed by QR on the rows")
        mean, root = check_prior(self.prior_mean, self.prior_covariance, data.n_columns)
        noise = self.noise_variance
        if noise is not None:
            noise = check_number(noise, "noise_variance", 0, strict=True)
        posterior, root = solve_bayesian(data, mean, root, noise, self._options().fit_intercept)
        self._posterior = posterior
        self.coef_, self.intercept_ = posterior.coef, np.float64(posterior.intercept)
        self.__dict__.pop("sigma_", None)
        if posterior.narrowing is None:
            self.sigma_ = posterior.covariance()
        self.noise_variance_ = posterior.noise_variance
        self.prior_variance_ = root**2 if root.ndim == 1 else np.sum(root**2, axis=1)
        return self

    @cached_property
    def sigma_(self) -> Floats:
        """The posterior covariance of w."""
        check_is_fitted(self)
        return self._posterior.covariance()

    def predict(self, X: Matrix, return_std: bool = False) -> Any:
        """Return the predictive mean, and with ``return_std`` the standard deviation of a new y.

        That includes the noise, and the uncertainty of the coefficients and the intercept.
        """
        X = self._new_rows(X)
        mean = self._fitted_values(X)
        return (mean, self._posterior.predictive_std(X)) if return_std else mean
