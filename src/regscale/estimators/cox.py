"""`CoxRegressor`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_number, finite_array
from regscale.estimators.base import LinearEstimator
from regscale.losses.cox import CoxLoss, survival
from regscale.models.arguments import check_data
from regscale.selection.metrics import METRICS
from regscale.solvers.options import DEFAULT_TOL, warn_of_doubts


class CoxRegressor(LinearEstimator):
    """Minimise minus the log partial likelihood over n, plus the penalty of `ElasticNet`.

    Ties follow Efron. y is scikit-survival's structured array, or as in `lasso_path`.

    Parameters
    ----------
    alpha : float, default 0.01
    l1_ratio : float, default 0
        The L1 share of the penalty, from 0 to 1.
    standardize, penalty_factor, bounds, relax, blocks, tol
        As in `lasso_path`.
    max_iter : int, default 100
        Most Newton steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_columns,)
        Log hazard ratios.
    dual_gap_, n_iter_
    """

    _family = "cox"

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 0.0,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        bounds: Any = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.relax = relax
        self.blocks = blocks
        self.tol = tol
        self.max_iter = max_iter

    def fit(
        self,
        X: Matrix,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        strata: ArrayLike | None = None,
    ) -> Self:
        """Fit to rows. Each label in ``strata`` has a baseline hazard of its own."""
        data = _rows(self._matrix(X, reset=True), y, sample_weight, strata)
        model = self._model("elastic_net", check_number(self.l1_ratio, "l1_ratio", 0, 1))
        fit = model.fit(data, np.array([check_number(self.alpha, "alpha", 0)]))
        warn_of_doubts([fit], model.options)
        self.coef_, self.intercept_ = fit.coefs[0], 0.0
        self.dual_gap_, self.n_iter_ = fit.gaps[0], max(int(fit.iterations[0]), 1)
        found = CoxLoss().baselines(data, self._fitted_values(data.X))
        assert data.follow_up is not None
        codes = zip(_labels(strata, data.n_rows), data.follow_up[2].tolist(), strict=True)
        self._baselines: dict[Any, tuple[Any, Any]] = {
            label: found.get(code, ((), ())) for label, code in dict(codes).items()
        }
        return self

    def predict(self, X: Matrix) -> Floats:
        """Return each row's log relative hazard. A higher one means an earlier event."""
        return self._fitted_values(self._new_rows(X))

    def predict_survival(
        self, X: Matrix, at: ArrayLike, *, strata: ArrayLike | None = None
    ) -> Floats:
        """Return each row's chance of outlasting a time, or with a column for each of several."""
        eta, times = self.predict(X), finite_array(at, "at")
        labels, chances = np.array(_labels(strata, len(eta))), np.empty((len(eta), *times.shape))
        for label in set(labels.tolist()):
            if label not in self._baselines:
                raise ValueError(f"strata must give each row a label of the fit's; got {label!r}")
            chances[labels == label] = survival(
                *self._baselines[label], eta[labels == label], times
            )
        return chances

    def score(
        self,
        X: Matrix,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        strata: ArrayLike | None = None,
    ) -> float:
        """Return Harrell's concordance: the share of pairs whose order of events is foreseen."""
        data, eta = _rows(X := self._new_rows(X), y, sample_weight, strata), self._fitted_values(X)
        return float(1 - METRICS["concordance"].risk(CoxLoss(), data, eta[None])[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _rows(X: Matrix, y: Any, weights: ArrayLike | None, strata: ArrayLike | None) -> Dataset:
    return check_data(Inputs(X, y, weights, None, strata), CoxLoss()).rows("")


def _labels(strata: ArrayLike | None, n_rows: int) -> list[Any]:
    labels = [None] * n_rows if strata is None else np.ravel(strata).tolist()
    if len(labels) != n_rows:
        raise ValueError(f"strata must have one label for each of the {n_rows} rows")
    return labels
