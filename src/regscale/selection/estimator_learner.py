"""Any scikit-learn estimator as a learner. A fit that fails is reported, not raised."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed

from regscale.data.types import Floats, Indices, Matrix
from regscale.runtime.warnings import RegscaleWarning, warn
from regscale.selection.folds import Folds
from regscale.selection.learner import Learner, StepsOf


class FailedFitWarning(RegscaleWarning, FitFailedWarning):  # type: ignore[misc]
    """Lets either library's filter catch a failed fit."""


class TrialOutcome(NamedTuple):
    """A held-out score, or NaN and the reason."""

    score: float
    train_score: float = np.nan
    error: Exception | None = None
    ignored_weights: bool = False


@dataclass(frozen=True)
class SearchTask:
    """An estimator with its data, its scorer and the keyword arguments of each."""

    estimator: Any
    param: str
    scorer: Callable[..., float]
    X: Matrix
    y: Matrix
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    per_row: set[str]  # the keyword arguments that have an entry for each row

    def take(self, rows: Indices, columns: Indices | None = None) -> "SearchTask":
        """Copy out ``rows``. A precomputed kernel keeps ``columns``, by default the same ones."""
        X = _take(self.X, rows)
        if get_tags(self.estimator).input_tags.pairwise:
            X = _take(X.T, rows if columns is None else columns).T
        fit_params, score_params = (
            {k: _take(v, rows) if k in self.per_row else v for k, v in params.items()}
            for params in (self.fit_params, self.score_params)
        )
        y = None if self.y is None else _take(self.y, rows)
        return replace(self, X=X, y=y, fit_params=fit_params, score_params=score_params)

    def fit(self, value: float) -> Any:
        """Fit a fresh copy of the estimator with the parameter at ``value``."""
        model = clone(self.estimator).set_params(**{self.param: value})
        model.fit(*self._data(), **self.fit_params)
        return model

    def score(self, model: Any) -> tuple[float, bool]:
        """Return the score, and whether the scorer refused the weights."""
        try:
            return float(self.scorer(model, *self._data(), **self.score_params)), False
        except TypeError as error:
            # Scorers have no public way to say whether they take weights.
            if "sample_weight" not in self.score_params or "sample_weight" not in str(error):
                raise
        others = {k: v for k, v in self.score_params.items() if k != "sample_weight"}
        return float(self.scorer(model, *self._data(), **others)), True

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends a large argument once, and a small one with every task.
        return 1000 + 8 * (count_rows(self.X) or 0)

    def _data(self) -> tuple[Matrix, ...]:
        return (self.X,) if self.y is None else (self.X, self.y)


class EstimatorLearner(Learner):
    """Its risk is minus the score, and NaN where a fit failed. Fits run through joblib."""

    def __init__(self, task: SearchTask, folds: Folds, n_jobs: int | None) -> None:
        super().__init__(folds)
        self.task, self._n_jobs = task, n_jobs
        self.train_scores = np.empty(0)  # for each value, on the first split's largest size

    def risks(self, values: Floats, steps_of: StepsOf | None = None) -> Floats:
        """Return the held-out risks, of shape (n_splits, n_sizes, n_values)."""
        splits = self.listed_fits(steps_of)
        # The longest fits go first, so that the workers finish together.
        cells = [cell for size in zip(*splits, strict=True) for cell in size[::-1]][::-1]
        outcomes = Parallel(n_jobs=self._n_jobs)(
            delayed(run_trial)(self.task, value, *cell, cell is cells[0])
            for cell in cells
            for value in values.tolist()
        )
        _report(outcomes)
        self.train_scores = np.array([each.train_score for each in outcomes[: len(values)]])
        scores = np.reshape([each.score for each in outcomes], (-1, len(splits), len(values)))
        return -scores[::-1].swapaxes(0, 1)


def _report(outcomes: list[TrialOutcome]) -> None:
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    if len(errors) == len(outcomes):
        raise type(errors[0])(f"all {len(errors)} fits failed, first with {errors[0]}")
    if errors:
        message = f"{len(errors)} of {len(outcomes)} fits failed and were left out"
        warn(f"{message}, first with {errors[0]}", FailedFitWarning)
    if any(outcome.ignored_weights for outcome in outcomes):
        warn("the scorer takes no sample_weight, so the fits are weighted but the scores are not")


def run_trial(
    task: SearchTask, value: float, train: Indices, test: Indices, score_train: bool = False
) -> TrialOutcome:
    """Fit on the split's training rows and score on its test rows."""
    try:
        model = task.take(train).fit(value)
        score, ignored_weights = task.take(test, train).score(model)
        if not np.isfinite(score):
            raise ValueError(f"the score is {score}")
        # The rows are taken again, since an estimator with copy=False may have changed them.
        train_score = task.take(train).score(model)[0] if score_train else np.nan
    except Exception as error:
        # Make a new error: the original may not pickle, and its traceback holds the model.
        kind = TypeError if type(error) is TypeError else ValueError
        reason = f"{task.param}={value} on {len(train)} rows: {type(error).__name__}: {error}"
        return TrialOutcome(np.nan, error=kind(reason))
    return TrialOutcome(score, train_score, None, ignored_weights)


def count_rows(data: Matrix) -> int | None:
    """Return the length of an array, table, sparse matrix or list, and None for anything else."""
    if hasattr(data, "shape"):
        return int(data.shape[0]) if len(data.shape) else None
    return len(data) if isinstance(data, (list, tuple)) else None


def _take(data: Matrix, rows: Indices) -> Matrix:
    # `indexable` turns a sparse format that has no rows to take into CSR.
    return _safe_indexing(indexable(data)[0], rows)
