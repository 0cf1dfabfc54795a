"""The learning curve of a table's model: ours with or without terms, or any estimator."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from regscale.runtime.spelling import option
from regscale.scaling.forecast.by_sweep import estimator_source
from regscale.scaling.forecast.by_terms import GrowingTerms
from regscale.scaling.forecast.estimate import check_rows, line_source, subject_of
from regscale.scaling.forecast.source import Source
from regscale.scaling.learning_curve import LearningCurve
from regscale.selection.comparison import N_ALPHAS
from regscale.study.rows.training_set import TrainingSet

if TYPE_CHECKING:
    from regscale.selection.predicting_learner import Predicting


def table_curve(rows: TrainingSet) -> tuple[LearningCurve, TrainingSet]:
    """Return the curve of what `fit` would make, and the rows that it mainly rests on."""
    modelling = rows.choices.modelling
    source: Source
    if modelling.estimator is not None:
        source = estimator_curve(rows, modelling.estimator)
    elif rows.has_terms:
        sample = rows.for_terms()
        straight, search = cache(rows.straight), sample.term_search()
        line = (lambda: line_curve(straight())) if rows.recipe.width else None
        source = GrowingTerms(search, modelling.terms, line, rows.n_rows)
        is_line = source.share <= 0.5 and source.is_line and not rows.recipe.has_own_splits
        rows = straight() if is_line else replace(sample, read_all=None)
    else:
        source = line_curve(rows)
    family, groups = rows.recipe.outcome.family, rows.others.get("group")
    is_counted = not rows.sampled_rows and not (rows.recipe.split and not rows.recipe.split.names)
    subject = subject_of(
        rows.data, modelling.name, family, rows.metric.name, groups if is_counted else None
    )
    return LearningCurve(source, subject, N_ALPHAS), rows


def line_curve(rows: TrainingSet) -> Source:
    """Estimate the curve of a straight line."""
    given = rows.data, rows.model, None, rows.validation(None), rows.n_rows
    return rows.once(line_source, lambda: line_source(*given))


def estimator_curve(rows: TrainingSet, estimator: Any) -> Source:
    """Measure an estimator, or the yardstick, at several sizes."""
    task = predicting(rows, estimator)
    check_rows(task.outcomes)
    return estimator_source(task, rows.validation(), rows.n_rows)


def predicting(rows: TrainingSet, estimator: Any) -> "Predicting":
    """Bind an estimator, or the yardstick, to the rows."""
    from regscale.selection.predicting_learner import Predicting, check_estimator  # slow

    data, outcome = rows.data.rows("an estimator needs rows"), rows.recipe.outcome
    if not outcome.companions and check_estimator(estimator) not in (None, bool(outcome.classes)):
        kind, needed = ("classes", "classifier") if outcome.classes else ("a number", "regressor")
        raise ValueError(
            f"{rows.recipe.target.name!r} is fitted as {kind}, so the model must be a {needed}; "
            f"or give another {option('family')}"
        )
    for name, role in rows.choices.roles.constrained.items():
        raise ValueError(f"{option(role, [name])} applies only to a penalised model")
    X = data.X.toarray() if data.is_sparse else data.X
    X = X if rows.raw is None or isinstance(estimator, str) else rows.raw
    task = Predicting.on(estimator, X, data.select(np.arange(0)), outcome.as_family)
    task.require_metric(rows.metric.name)
    return task
