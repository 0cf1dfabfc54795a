"""The same penalty, as code for other libraries."""

from typing import Any

import numpy as np

from regscale.models.units import convert_penalty
from regscale.study.facts import Facts
from regscale.study.table.constraints import Constraints

_IN_R = {  # the other families have the same names there
    "gamma": 'Gamma(link = "log")',
    "tweedie": "statmod::tweedie({}, link.power = 0)",
    "negative_binomial": "MASS::negative.binomial(1 / {})",
}


def equivalents(facts: Facts, alpha: float, n_rows: float) -> tuple[dict[str, Any], list[str]]:
    """Give the penalty for ``n_rows`` training rows as fields, and as lines of a report."""
    kind, model, standardize = facts.kind, facts.model, facts.model.penalty.standardize
    penalty = {"alpha": alpha} | ({"l1_ratio": model.penalty.l1_ratio} if kind.mixes else {})
    options = ", ".join(f"{name}={value:.3g}" for name, value in penalty.items())
    if facts.recipe.constraints != Constraints():
        return {}, []
    if kind.convention is None:
        if kind.loss is None or model.penalty.counts_columns:
            return {}, []
        code = f"{kind.estimator}({options}, standardize={standardize})"
        return {}, [f"  regscale  {code}", "  scikit-learn and glmnet have no such model."]
    weight, flags = n_rows * facts.mean_weight, "" if standardize else ", standardize = FALSE"
    if model.loss.is_of_residuals:
        estimator = f"{kind.estimator}({options})"
        same = convert_penalty(
            kind.convention, "glmnet", n=weight, y_std=facts.deviations[-1], **penalty
        )
        glmnet = {"lambda": same["lambda_"], "alpha": same["mixing"]}
    else:
        per_row = float(sum(model.penalty.strengths(np.array(alpha), weight)))
        glmnet, estimator = {"lambda": per_row, "alpha": model.penalty.l1_ratio}, ""
        outcome = facts.recipe.outcome
        family = _IN_R.get(outcome.family, f'"{outcome.family}"').format(outcome.parameter)
        flags = f", family = {family}{flags}" + ", offset = log(exposure)" * bool(outcome.exposure)
        if outcome.classes and per_row:
            mixing = f", l1_ratio={model.penalty.l1_ratio:g}, solver='saga'" * bool(
                model.penalty.l1_ratio
            )
            estimator = f"LogisticRegression(C={1 / (weight * per_row):.3g}{mixing})"
    if estimator and standardize:
        estimator = f"make_pipeline(StandardScaler(), {estimator})"
    call = f"glmnet(x, y, alpha = {glmnet['alpha']:.3g}, lambda = {glmnet['lambda']:.3g}{flags})"
    lines = [f"  scikit-learn  {estimator}"] * bool(estimator)
    return {"glmnet": glmnet}, [*lines, f"  glmnet        {call}"]
