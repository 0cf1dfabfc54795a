"""Any scikit-learn estimator, scored by our metrics on its predictions. Fits go through joblib."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.types import Floats, Indices, Matrix
from regscale.data.validation import check_choice
from regscale.losses import Loss
from regscale.losses.base import LogLinkLoss
from regscale.models.arguments import ModelSpec, check_data
from regscale.models.table import Family, loss_of
from regscale.selection.assessment import Predicted
from regscale.selection.estimator_learner import count_rows
from regscale.selection.folds import Folds
from regscale.selection.learner import Learner, StepsOf, Validation
from regscale.selection.metrics import Metric

_LEAST_CHANCE = 1e-15


def boosting(loss: Loss) -> Any:
    """Return the yardstick: gradient boosting, with settings that beat its defaults on few rows."""
    from sklearn import ensemble

    settings = {"learning_rate": 0.05, "max_iter": 600, "n_iter_no_change": 20, "random_state": 0}
    if loss.has_classes:
        return ensemble.HistGradientBoostingClassifier(early_stopping=True, **settings)
    name = {0.0: "squared_error", 2.0: "gamma"}.get(loss.variance_power, "poisson")
    return ensemble.HistGradientBoostingRegressor(name, early_stopping=True, **settings)


def check_estimator(model: Any) -> bool | None:
    """Say whether a model is a classifier. The yardstick follows the family, and gives None."""
    if isinstance(model, str):
        return None
    if isinstance(model, type) or not all(
        hasattr(model, m) for m in ("fit", "predict", "get_params")
    ):
        raise TypeError(
            f"model must be a name, or a scikit-learn estimator that predicts; got {model!r}"
        )
    return bool(is_classifier(model))


def can_predict(outcomes: Dataset) -> bool:
    """Say whether the outcomes are of a kind that scikit-learn's estimators take."""
    return outcomes.follow_up is None and not outcomes.has_shares


def usual_metric(model: Any) -> str | None:
    """Name the default metric of a classifier without probabilities. Others take the family's."""
    return "error_rate" if check_estimator(model) and not hasattr(model, "predict_proba") else None


def encodes_tables(model: Any) -> bool:
    """Say whether a model begins with a step that picks out columns, or reads text."""
    while hasattr(model, "steps"):
        model = model.steps[0][1]
    if not hasattr(model, "__sklearn_tags__"):
        return False
    takes = get_tags(model).input_tags
    return hasattr(model, "transformers") or takes.string or takes.categorical


@dataclass(frozen=True, eq=False)
class Predicting:
    """An estimator with its X, in any container. ``outcomes`` holds the rest of each row."""

    estimator: Any
    X: Matrix
    outcomes: Dataset
    family: Family
    name: str

    @classmethod
    def of(cls, inputs: Inputs, spec: ModelSpec) -> "Predicting":
        """Validate the user's estimator and outcomes. A classifier sets its own family."""
        model, family, X = spec.name, spec.family, indexable(inputs.X)[0]
        if (n_rows := count_rows(X)) is None:
            raise TypeError(f"an estimator needs the rows of X, got {type(X).__name__}")
        if spec.has_fit_options:
            raise ValueError(
                "the options of a penalised fit do not apply to an estimator; set its own"
            )
        if classifies := check_estimator(model):
            family = "binomial" if len(np.unique(np.asarray(inputs.y))) == 2 else "multinomial"
        loss = ModelSpec("lasso", family).loss
        if classifies is False and loss.has_classes:
            raise ValueError(f"family={family!r} needs a classifier as the model")
        outcomes = check_data(inputs._replace(X=np.zeros((n_rows, 1))), loss).rows("")
        return cls.on(model, X, outcomes, family)

    @classmethod
    def on(cls, model: Any, X: Matrix, outcomes: Dataset, family: Family) -> "Predicting":
        """Bind an estimator, or the yardstick by its name, to validated outcomes."""
        if not can_predict(outcomes):
            raise ValueError("survival times, and successes out of trials, need a penalised model")
        if not isinstance(model, str):
            return cls(model, X, outcomes, family, type(model).__name__)
        X = X.toarray() if sparse.issparse(X) else X
        return cls(boosting(loss_of(family)), X, outcomes, family, model)

    @property
    def loss(self) -> Loss:
        """The loss that its predictions are scored as."""
        return loss_of(self.family)

    def validation(self, validate: "partial[Validation]") -> Validation:
        """Complete `Validation.given`. A classifier without probabilities has fewer metrics."""
        metric = validate.keywords["metric"]
        metric = metric or usual_metric(self.estimator)
        self.require_metric(metric)
        return validate(self.loss, metric=metric)

    def require_metric(self, metric: str | None) -> None:
        """Refuse a metric that needs probabilities, if the estimator gives none."""
        if usual := usual_metric(self.estimator):
            check_choice(metric, "metric, for a model without predict_proba,", (usual, "auc"))

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends a large argument once, and a small one with every task.
        return 1000 + 8 * self.outcomes.n_rows

    def predict(self, train: Indices, test: Indices) -> Predicted:
        """Fit a fresh copy to some rows, and predict others."""
        model, held_out = self._fit(train), self.outcomes.take(test)
        eta = self._linear_predictor(model, _safe_indexing(self.X, test))
        if not np.isfinite(eta).all():
            raise ValueError("it predicts NaN or infinity")
        eta = eta if held_out.offset is None else eta + held_out.offset
        return Predicted.beside(self.loss, held_out, eta)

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
        scores = np.zeros((len(self.outcomes.classes), count_rows(X) or 0))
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

    def risks(self, values: Floats, steps_of: StepsOf | None = None) -> Floats:
        """Return the held-out risks, of shape (n_splits, n_sizes, 1).

        They are NaN where a fit failed, as some do on few rows. One at the largest size is raised.
        """
        splits, metric = self.listed_fits(steps_of), self.validation.metric
        fits = [
            delayed(_risk)(self.task, metric, *rows, rows is split[-1])
            for split in splits
            for rows in split
        ]
        # None leaves the choice to any joblib backend that the caller has set, such as Dask's.
        n_jobs = self.validation.threads if self.validation.threads > 1 else None
        shown = tqdm(fits, "fits", leave=False, disable=not self.validation.progress)
        return np.reshape(Parallel(n_jobs)(shown), (len(splits), -1, 1))


def _risk(task: Predicting, metric: Metric, train: Indices, test: Indices, needed: bool) -> float:
    try:
        return task.predict(train, test).risk(metric)
    except ValueError as error:
        if needed:
            raise ValueError(
                f"{task.name}, fitted to {len(train):,} rows, failed: {error}"
            ) from error
        return np.nan
