"""scikit-learn's ``scoring``, as a metric of the cross-validation loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.selection.metrics import Metric

# The scorers that are a perfect score less one of our metrics, which score a whole path at once.
_OWN_METRICS = {
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "accuracy": "error_rate",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
}
PERFECT_SCORES = {"error_rate": 1, "auc": 1}  # where that is not zero


def own_metric(scoring: object, loss: Loss) -> str | None:
    """Name our metric for a scoring, if we have it. No scoring means the loss's default."""
    if scoring is None:
        return loss.metrics[0]
    name = _OWN_METRICS.get(scoring) if isinstance(scoring, str) else None
    return name if name in loss.metrics else None


def check_scorer(scoring: object) -> Callable[[Any, Any, Any, Any], float]:
    """Return a scorer, or the one named, as a function of an estimator, X, y and the weights."""
    if not (callable(scoring) or isinstance(scoring, str)):
        raise TypeError(f"scoring must be a name or a scorer, got {scoring!r}")
    try:
        scorer = get_scorer(scoring)
    except ValueError as error:
        raise ValueError(f"scoring: {error}") from None
    requests = getattr(getattr(get_routing_for_object(scorer), "score", None), "requests", {})
    declines_weights = requests.get("sample_weight") is False

    def score(estimator: Any, X: Any, y: Any, weights: Any) -> float:
        extra = {} if weights is None or declines_weights else {"sample_weight": weights}
        return float(scorer(estimator, X, y, **extra))

    return score


def scorer_metric(scoring: object, stand_in: Any) -> Metric:
    """Return the metric whose risk is minus the score.

    The scorer gets ``stand_in`` as its estimator. For X it gets the predictions, or for classes
    the linear predictors.
    """
    scorer = check_scorer(scoring)

    def risk(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
        if loss.has_classes:
            fits, truth = eta, stand_in.classes_[rows.y.astype(np.intp)]
        else:
            fits, truth = loss.mean(eta), rows.y
        scores = np.array([scorer(stand_in, fit.T, truth, rows.weights) for fit in fits])
        if np.isnan(scores).any():
            raise ValueError("scoring gave NaN on the held-out rows")
        return -scores

    return Metric("risk", "scorer", risk)


class Predictions(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Hands ready-made predictions to a scorer, which wants an estimator."""

    def predict(self, predictions: Floats) -> Floats:
        """Return them as they are."""
        return predictions
