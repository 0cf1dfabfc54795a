"""`RidgeCV`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_flag
from regscale.estimators.base import LinearModel
from regscale.estimators.cross_validated import CrossValidated, choose, refit
from regscale.estimators.scorers import Predictions, check_scorer, own_metric
from regscale.models.arguments import check_alphas, count_alphas
from regscale.selection.cross_validation import cross_validate
from regscale.selection.path_learner import PathLearner
from regscale.selection.ridge_search import CustomRisk, RidgeSearch
from regscale.solvers.options import warn_of_doubts


class RidgeCV(CrossValidated, LinearModel):
    """`Ridge` at the alpha of least held-out error, by exact leave-one-out unless ``cv`` is given.

    Parameters
    ----------
    alphas : int or array, default 100
        The values, or how many to start with, as in `ElasticNetCV`.
    cv : int, splitter or iterable of (train, test) rows, optional
        As in `ElasticNetCV`. Leave-one-out costs about as much as a few fits.
    scoring : str or callable, optional
        Any scikit-learn scorer of predictions. Squared error by default.
    rule : {"min", "1se"}, default "min"
    fit_intercept, standardize, penalty_factor
        As in `lasso_path`. Leave-one-out scales by all the rows of X, folds by their own.
    alpha_per_target : bool, default False
        Choose an alpha for each column of y.
    store_cv_results : bool, default False
        Keep ``cv_results_``. For leave-one-out only.
    store_cv_values : bool, optional
        scikit-learn 1.6's other name for it.
    n_jobs : int, optional
        Threads over the folds of ``cv``.
    gcv_mode
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
        The alpha chosen and its score: minus the mean squared error, in the units of y squared,
        unless ``scoring`` says otherwise.
    alphas_ : ndarray of shape (n_alphas,)
        In the order given, or falling.
    cv_results_ : ndarray of shape (n_rows, n_alphas) or (n_rows, n_targets, n_alphas)
        Each row's weight times its squared leave-one-out error; with ``scoring``, its prediction.
    coef_, intercept_
    """

    _multi_output = True

    def __init__(
        self,
        alphas: int | ArrayLike = 100,
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        alpha_per_target: bool = False,
        store_cv_results: bool = False,
        store_cv_values: bool | None = None,
        n_jobs: int | None = None,
        gcv_mode: str | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.alpha_per_target = alpha_per_target
        self.store_cv_results = store_cv_results
        self.store_cv_values = store_cv_values
        self.n_jobs = n_jobs
        self.gcv_mode = gcv_mode

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Choose alpha and refit. Rows with one label in ``groups`` stay in one fold of ``cv``."""
        source, targets = self._source(X, y, sample_weight)
        check_flag(self.alpha_per_target, "alpha_per_target")
        stores = self._given("store_cv_values") or self.store_cv_results or False
        if check_flag(stores, "store_cv_results") and self.cv is not None:
            raise ValueError("store_cv_results needs leave-one-out; leave cv out")
        if self.cv is None and groups is not None:
            raise ValueError("groups needs cv, since leave-one-out would split them; pass cv=5")
        self.__dict__.pop("cv_results_", None)
        model, alphas = self._model("ridge"), check_alphas(self.alphas, source.n_columns)
        metric = own_metric(self.scoring, model.loss)
        custom = None if metric else self._custom_risk()
        validation = self._validation(source, model.loss, metric, groups, params)
        if self.cv is None:
            validation = replace(validation, cv=None)
        elif targets is None and custom is None:
            learner = PathLearner(source, model, validation, count_alphas(alphas))
            curve = cross_validate(learner, alphas)
            self._choose(curve.alphas, curve.risk[None], curve.risk_se[None])
            self._store([refit(model, learner, float(self.alpha_))])
            return self
        reason = "leave-one-out (cv=None)" if self.cv is None else "this scoring"
        data = source.rows(f"{reason} needs each row")
        search = RidgeSearch(data, targets, model, validation, custom, self.alpha_per_target)
        self._choose(*search.run(alphas))
        count = search.targets.shape[1]
        fits = search.problem.solve_each(np.full(count, self.alpha_) / data.weight)
        warn_of_doubts(fits, model.options)
        self._store(fits, targets)
        if stores:
            self.cv_results_ = self._results(search, data, targets)
        return self

    def _custom_risk(self) -> CustomRisk:
        scorer = check_scorer(self.scoring)
        if self.rule == "1se" and self.cv is None:
            raise ValueError("rule='1se' with leave-one-out needs squared or absolute scoring")

        return lambda predictions, truth, weights: (
            -scorer(Predictions(), predictions, truth, weights)
        )

    def _choose(self, grid: Floats, risk: Floats, risk_se: Floats) -> None:
        """Pick an alpha for each row of ``risk``."""
        given = np.ndim(self.alphas) > 0
        self.alphas_ = np.array(self.alphas, dtype=np.float64) if given else grid
        places = np.searchsorted(-grid, -self.alphas_)  # a tie goes to the alpha given first
        pairs = zip(risk[:, places], risk_se[:, places], strict=True)
        chosen = places[[choose(self.alphas_, *pair, self.rule) for pair in pairs]]
        alphas, scores = grid[chosen], -risk[np.arange(len(risk)), chosen]
        self.alpha_: Any = alphas if len(risk) > 1 else alphas[0]
        self.best_score_ = scores if len(risk) > 1 else scores[0]

    def _results(self, search: RidgeSearch, data: Dataset, targets: Floats | None) -> Floats:
        residuals = search.leave_one_out(self.alphas_)
        if self.scoring is None:
            results = residuals**2 * (1 if data.weights is None else data.weights)
        else:
            results = search.targets.T - residuals
        return np.asarray((results[:, 0] if targets is None else results).T)
