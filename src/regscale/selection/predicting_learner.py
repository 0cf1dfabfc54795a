"""Any scikit-learn estimator, scored by our metrics on its predictions. Fits go through joblib."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Matrix
from regscale.losses import Loss
from regscale.losses.base import LogLinkLoss
from regscale.selection.assessment import Predicted
from regscale.selection.folds import Folds, Subset
from regscale.selection.learner import Learner, StepsOf, Validation
from regscale.selection.subsamples import Step, training_set

_LEAST_CHANCE = 1e-15


def boosting(loss: Loss) -> Any:
    """Return the yardstick: gradient boosting, with settings that beat its defaults on few rows."""
    from sklearn import ensemble

    settings = {"learning_rate": 0.05, "max_iter": 600, "n_iter_no_change": 20, "random_state": 0}
    if loss.has_classes:
        return ensemble.HistGradientBoostingClassifier(early_stopping=True, **settings)
    name = {0: "squared_error", 2: "gamma"}.get(loss.variance_power, "poisson")
    return ensemble.HistGradientBoostingRegressor(name, early_stopping=True, **settings)


@dataclass(frozen=True, eq=False)
class Predicting:
    """An estimator with its X, in any container. ``outcomes`` holds the rest of each row."""

    estimator: Any
    X: Matrix
    outcomes: Dataset
    loss: Loss

    def predict(self, train: Indices, test: Indices) -> Predicted:
        """Fit a fresh copy to some rows, and predict others."""
        model, held_out = self._fit(train), self.outcomes.take(test)
        eta = self._linear_predictor(model, _safe_indexing(self.X, test))
        if not np.isfinite(eta).all():
            raise ValueError(f"model, fitted to {len(train):,} rows, predicts NaN or infinity")
        eta = eta if held_out.offset is None else eta + held_out.offset
        rest = {"weights": held_out.weights, "classes": held_out.classes}
        return Predicted.of(self.loss, held_out.y, eta, **rest)

    def _fit(self, train: Indices) -> Any:
        rows, model = self.outcomes.take(train), clone(self.estimator)
        y, weights = rows.y, rows.weights
        if rows.classes is not None:
            y = rows.classes[y.astype(np.intp)]
        elif rows.offset is not None:  # a rate, weighted by its exposure, has the same deviance
            exposure = np.exp(rows.offset)
            y, weights = y / exposure, rows.shares() * exposure ** (2 - self.loss.variance_power)
            weights /= weights.mean()
        return model.fit(_safe_indexing(self.X, train), y, **_weighted(model, weights))

    def _linear_predictor(self, model: Any, X: Matrix) -> Floats:
        if self.outcomes.classes is None:
            mean = np.ravel(model.predict(X)).astype(np.float64)
            return np.log(mean.clip(_LEAST_CHANCE)) if isinstance(self.loss, LogLinkLoss) else mean
        places = np.searchsorted(self.outcomes.classes, model.classes_)
        scores = np.zeros(
            (len(self.outcomes.classes), X.shape[0] if hasattr(X, "shape") else len(X))
        )
        if hasattr(model, "predict_proba"):
            scores[places] = model.predict_proba(X).T
            scores = np.log(scores.clip(_LEAST_CHANCE))
        elif hasattr(model, "decision_function"):
            decisions = np.atleast_2d(model.decision_function(X).T)
            scores[places[-len(decisions) :]] = decisions
        else:
            scores[:] = self.outcomes.classes[:, None] == model.predict(X)
        return np.asarray(scores if self.loss.outputs(self.outcomes) else scores[1] - scores[0])


def _weighted(model: Any, weights: Floats | None) -> dict[str, Floats]:
    """Return the keyword by which an estimator, or a pipeline's last step, takes weights."""
    prefix = ""
    while hasattr(model, "steps"):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    if weights is not None and not has_fit_parameter(model, "sample_weight"):
        raise ValueError(f"model takes no sample_weight: {type(model).__name__} cannot be weighted")
    return {} if weights is None else {f"{prefix}sample_weight": weights}


class PredictingLearner(Learner):
    """It has no grid, so its risks have one value."""

    def __init__(self, task: Predicting, folds: Folds, validation: Validation) -> None:
        super().__init__(folds)
        self.task, self.validation = task, validation

    def predictions(self, steps_of: StepsOf | None = None) -> list[list[Predicted]]:
        """Return the held-out predictions of each split and size."""
        splits = self.over_folds(
            lambda steps, test: self._score(np.empty(0), steps, test), steps_of
        )
        fits = [delayed(self.task.predict)(*rows) for split in splits for rows in split]
        # None leaves the choice to any joblib backend that the caller has set, such as Dask's.
        n_jobs = self.validation.threads if self.validation.threads > 1 else None
        shown = tqdm(fits, "fits", leave=False, disable=not self.validation.progress)
        found = iter(Parallel(n_jobs)(shown))
        return [[next(found) for _ in split] for split in splits]

    def risks(self, values: Floats, steps_of: StepsOf | None = None) -> Floats:
        """Return the held-out risks, of shape (n_splits, n_sizes, 1)."""
        metric, splits = self.validation.metric, self.predictions(steps_of)
        return np.array([[[each.risk(metric)] for each in split] for split in splits])

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> list[tuple[Indices, ...]]:
        """List the rows of each fit, so that joblib can share out single fits."""
        rows = self.folds.sorted_rows
        return [(rows(training_set(steps[: k + 1])), rows(test)) for k in range(len(steps))]
