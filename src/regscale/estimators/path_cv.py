"""What the cross-validated estimators share."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold

from regscale.data.source import Source
from regscale.data.summary import Summary
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_choice, check_count, check_number, finite_array
from regscale.estimators.base import LinearModel
from regscale.models.arguments import check_alphas, count_alphas
from regscale.models.model import Model
from regscale.selection.cross_validation import CrossValidation, one_standard_error, score_path
from regscale.selection.scoring import Scorer, Validation, check_validation
from regscale.solvers.options import Fit, warn_of_doubts

# scikit-learn's names for our metrics.
SCORINGS: dict[str | None, str] = {
    None: "mse",
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
}
RULES = ("min", "1se")


class PathCV(LinearModel):
    """Cross-validates a path for each ``l1_ratio``, then refits the best on all the rows."""

    _model_name = "elastic_net"

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose alpha and refit. Rows with one label in ``groups`` stay in one fold."""
        source, _ = self._source(X, y, sample_weight)
        check_choice(self.scoring, "scoring", tuple(SCORINGS))
        check_choice(self.rule, "rule", RULES)
        models, alphas = self._models(), check_alphas(self.alphas, source.n_columns)
        eps = None if self.eps is None else check_number(self.eps, "eps", 0, 1, strict=True)
        cv, loss = splitter(self.cv, source, groups), models[0].loss
        validation = validation_of(self, models[0], cv, groups, SCORINGS[self.scoring])
        # On tall data the models and the refit share one pass over X.
        scorer = Scorer(source, loss, validation, count_alphas(alphas) * len(models))
        curves = [score_path(scorer, model, alphas, eps) for model in models]
        best = int(np.argmin([curve.risk.min() for curve in curves]))
        curve = curves[best]
        self.alpha_ = choose_alpha(curve.alphas, curve.risk, curve.risk_se, self.rule)
        self.l1_ratio_ = models[best].penalty.l1_ratio
        self._store_curves(curves, shared_grid=not isinstance(alphas, int))
        self._refit(models[best], scorer)
        return self

    def _refit(self, model: Model, scorer: Scorer) -> None:
        self._store_single(refit(model, scorer, self.alpha_))

    def _models(self) -> list[Model]:
        ratios = np.atleast_1d(finite_array(self.l1_ratio, "l1_ratio"))
        if ratios.ndim != 1 or ratios.size == 0:
            raise ValueError(f"l1_ratio must be a number or a list of them, got {self.l1_ratio!r}")
        return [self._model(self._model_name, l1_ratio=ratio) for ratio in ratios]

    def _store_curves(self, curves: list[CrossValidation], shared_grid: bool) -> None:
        """Stack the curves. A grid that was extended less than another repeats its last alpha."""
        places = np.arange(max(len(curve.alphas) for curve in curves))
        grids = np.array([curve.alphas.take(places, mode="clip") for curve in curves])
        risks = np.array([curve.fold_risk.T.take(places, axis=0, mode="clip") for curve in curves])
        self.alphas_ = grids[0] if shared_grid or len(curves) == 1 else grids
        for metric in SCORINGS.values():
            self.__dict__.pop(f"{metric}_path_", None)
        setattr(self, f"{curves[0].metric}_path_", risks[0] if len(curves) == 1 else risks)


def validation_of(
    estimator: LinearModel, model: Model, cv: Any, groups: ArrayLike | None, metric: str
) -> Validation:
    """Validate an estimator's parameters for cross-validation."""
    given, seed = vars(estimator), getattr(estimator, "random_state", None)
    arguments = {
        "cv": cv,
        "groups": groups,
        "metric": metric,
        "progress": bool(given.get("verbose")),
        # Only a summary's folds are random. They too are reproducible by default.
        "random_state": 0 if seed is None else seed,
    }
    return check_validation(given | arguments, model.loss)


def refit(model: Model, scorer: Scorer, alpha: float) -> Fit:
    """Fit one alpha to all the rows of a scorer."""
    everything, source = scorer.everything(), scorer.source
    fit = model.fit(everything, np.array([alpha]))
    if not (fit.converged[0] or everything is source or isinstance(source, Summary)):
        fit = model.fit(source, np.array([alpha]))  # too ill-conditioned for moments
    warn_of_doubts([fit], model.options)
    return fit


def splitter(cv: Any, source: Source, groups: ArrayLike | None) -> Any:
    """Read a count as scikit-learn does: consecutive folds, or folds of whole groups."""
    cv = 5 if cv is None else cv
    if not isinstance(cv, Integral) or isinstance(source, Summary):
        return cv
    return (KFold if groups is None else GroupKFold)(check_count(cv, "cv", 2))


def choose_alpha(alphas: Floats, risk: Floats, risk_se: Floats, rule: str) -> float:
    """Apply the rule "min" or "1se"."""
    if rule == "min":
        return float(alphas[np.argmin(risk)])
    if np.isnan(risk_se).any():
        raise ValueError("rule='1se' needs a standard error, so cv must have several splits")
    return one_standard_error(alphas, risk, risk_se)
