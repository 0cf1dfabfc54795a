"""Estimating a family's own parameter, such as Tweedie's power, before the model is chosen."""

from dataclasses import replace

import numpy as np

from regscale.models.arguments import FitSettings, ModelSpec, check_problem
from regscale.readers.table import Table
from regscale.selection.cross_validation import cross_validate
from regscale.selection.learner import Validation
from regscale.selection.path_learner import PathLearner
from regscale.selection.term_search import MOST_ROWS
from regscale.study.table.recipe import Recipe

_ALPHAS, _TOL = 12, 1e-4


def with_parameter(recipe: Recipe, table: Table) -> Recipe:
    """Maximise the likelihood of a sample's targets, about the means of a held-out lasso."""
    outcome, loss = recipe.outcome, recipe.outcome.loss
    if loss.parameter is None or outcome.parameter is not None:
        return recipe
    (rows,) = recipe.apply([table.sample(recipe.names)], recipe.new_audit())
    rows = rows[:: 1 + len(rows.y) // (2 * MOST_ROWS)]
    X = rows.X.to_sparse() if recipe.is_sparse else rows.X.to_dense()
    spec = ModelSpec("lasso", loss, settings=FitSettings(standardize=True, tol=_TOL))
    data, model = check_problem(outcome.inputs(X, rows.y, rows.others), spec)
    learner = PathLearner(data, model, Validation.of(loss, random_state=0), _ALPHAS)
    found = learner.predict_held_out(cross_validate(learner, _ALPHAS).alpha)
    y = found.rows.y
    means = np.clip(loss.mean(found.eta), 1e-9 * y.max(), 1e3 * y.max())
    value = getattr(loss.fitted_to(y, means, found.rows.shares()), loss.parameter)
    required = replace(recipe.required, outcome=replace(outcome, parameter=value))
    return replace(recipe, required=required)
