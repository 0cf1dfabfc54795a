"""Choosing how to estimate a learning curve."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.types import Floats
from regscale.data.validation import check_choice
from regscale.losses import Loss
from regscale.losses.classes import class_weights
from regscale.models.arguments import ModelSpec, check_problem
from regscale.models.model import Model
from regscale.models.table import MODELS, Family, name_of
from regscale.runtime.spelling import option
from regscale.runtime.threads import single_threaded_blas
from regscale.scaling.forecast.by_simulation import SimulatedLine, can_simulate
from regscale.scaling.forecast.by_sweep import SweptLine, estimator_source
from regscale.scaling.forecast.source import Source
from regscale.scaling.learning_curve import LearningCurve, Subject
from regscale.selection.learner import Validation

if TYPE_CHECKING:
    from regscale.selection.predicting_learner import Predicting

_FEWEST_ROWS = 20


def estimate_curve(
    inputs: Inputs, spec: ModelSpec, alphas: int | Floats, validate: "partial[Validation]"
) -> LearningCurve:
    """Do the work of `learning_curve`. ``validate`` is `Validation.of`, but for its loss."""
    if not spec.is_ours:
        from regscale.selection.predicting_learner import Predicting

        task = Predicting.of(inputs, spec)
        return estimator_curve(task, task.validation(validate))
    data, model = check_problem(inputs, spec)
    require_alpha(model.name)
    validation = validate(model.loss, metric=size_metric(model.loss, validate.keywords["metric"]))
    source = line_source(data, model, None if isinstance(alphas, int) else alphas, validation)
    subject = subject_of(data, model.name, model.family, validation.metric.name, validation.groups)
    return LearningCurve(source, subject, alphas)


def estimator_curve(
    task: "Predicting", validation: Validation, today: int | None = None
) -> LearningCurve:
    """Measure any estimator. Its rows may be a sample of ``today``'s."""
    rows, metric = check_rows(task.outcomes), validation.metric.name
    subject = subject_of(rows, task.name, task.family, metric, validation.groups)
    return LearningCurve(estimator_source(task, validation, today or rows.n_rows), subject)


def line_source(
    data: Data,
    model: Model,
    alphas: Floats | None,
    validation: Validation,
    today: int | None = None,
) -> Source:
    """Simulate if the rows are exchangeable and their noise has a model, and else extrapolate."""
    exchangeable = validation.cv is None and validation.groups is None
    data = check_rows(data, drop=exchangeable)
    simulated = exchangeable and can_simulate(data, model, validation.metric)
    with single_threaded_blas():
        kind = SimulatedLine if simulated else SweptLine
        return kind(data, model, alphas, validation, today or data.n_rows)


def subject_of(
    data: Data, model: str, family: Family, metric: str, groups: ArrayLike | None
) -> Subject:
    """Name what a curve is of, and count the groups and the events that come with a row."""
    events = np.nan
    if isinstance(data, Dataset) and data.classes is not None:
        events = class_weights(data).min() / data.weight
    if isinstance(data, Dataset) and data.has_shares:
        events = class_weights(data).min() / data.n_rows
    if isinstance(data, Dataset) and data.follow_up is not None:
        events = data.follow_up[1].mean()
    share = np.nan if groups is None else len(set(np.asarray(groups).tolist())) / data.n_rows
    return Subject(model, name_of(family), metric, share, float(events))


def size_metric(loss: Loss, metric: str | None) -> str | None:
    """Return the metric to forecast, and refuse one that grows with the rows that it scores."""
    if loss.size_metric:
        check_choice(metric, f"metric, in a {loss.label} forecast,", (None, loss.size_metric))
    return metric or loss.size_metric


def require_alpha(name: str) -> None:
    """Refuse a model that has no alpha to forecast."""
    if MODELS[name].penalty.counts_columns:
        raise ValueError(
            f"{option('model', name)} has no alpha to forecast; use sweep to see how its size grows"
        )


def check_rows(data: Data, *, drop: bool = False) -> Data:
    """Refuse bad values or too few rows, and if asked drop the rows without weight."""
    if isinstance(data, Dataset):
        column_statistics(data)
        if drop and data.weights is not None and not data.weights.all():
            data = data.take(np.flatnonzero(data.weights))
    if data.n_rows < _FEWEST_ROWS:
        raise ValueError(
            f"X has {data.n_rows} usable rows; a forecast needs at least {_FEWEST_ROWS}"
        )
    return data
