"""How many rows it takes to reach a goal, with the penalty retuned at each size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.inputs import Inputs
from regscale.data.types import Matrix, Seed
from regscale.models.arguments import FitSettings, ModelSpec, check_alphas, check_problem
from regscale.models.table import DEFAULT_FAMILY, Family
from regscale.scaling.forecast.estimate import estimate_curve
from regscale.scaling.plan.goals import check_goal, check_sureness
from regscale.scaling.plan.result import Plan
from regscale.scaling.plan.shrinkage import Shrinkage, check_slope, measure_shrinkage
from regscale.selection.learner import Validation
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL


def plan(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    gain: float | None = None,
    risk: float | None = None,
    within: float | None = None,
    row_cost: float | None = None,
    risk_cost: float | None = None,
    calibration_slope: float | None = None,
    level: float = 0.9,
    assurance: float = 0.8,
    model: Any = "lasso",
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    metric: str | None = None,
    cv: Any = None,
    groups: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    l1_ratio: float | None = None,
    relax: float | None = None,
    blocks: ArrayLike | None = None,
    delta: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> Plan:
    """Find how many rows like these it takes to reach a goal. Give exactly one goal.

    This inverts the learning curve of `forecast`, and agrees with it for the same seed. Risk is
    the ``metric`` on new rows: by default the mean squared error, in the units of y squared.

    Parameters
    ----------
    X, y
        As in `forecast`.
    gain : float, optional
        The share of today's risk to remove, between 0 and 1.
    risk : float, optional
        The risk to reach. For ``metric="auc"`` it is one less the AUC.
    within : float, optional
        Reach ``1 + within`` times the floor, the risk with unlimited rows.
    row_cost, risk_cost : float, optional
        Together: minimise ``row_cost * (n - n_today) + risk_cost * risk``.
    calibration_slope : float, optional
        For two classes or a survival time: the slope, such as 0.9, that an unpenalised straight
        line is to have on new rows, by the formula of Riley and others.
    level : float, default 0.9
        The probability that each interval is meant to hold.
    assurance : float, default 0.8
        The probability that ``n_assured`` rows are enough.
    model, family, metric, cv, groups, alphas, l1_ratio, relax, blocks, delta, fit_intercept
        As in `forecast`.
    standardize, sample_weight, offset, penalty_factor, positive, tol, max_iter
        As in `forecast`.
    strata, bounds, n_jobs, random_state, progress
        As in `forecast`.

    Returns
    -------
    Plan

    Warns
    -----
    ForecastWarning
        As `forecast` does at the size found.
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    validate = Validation.given(cv, groups, metric, random_state, n_jobs, progress)
    inputs, goals = (
        Inputs(X, y, sample_weight, offset, strata),
        (gain, risk, within, row_cost, risk_cost),
    )
    if calibration_slope is None:
        goal = check_goal(*goals, level, assurance)
    else:
        slope, sure = check_slope(calibration_slope, goals), check_sureness(level, assurance)
        data, line = check_problem(inputs, spec)
        parameters = int(np.count_nonzero(data.deviations()[:-1]))
        goal = Shrinkage(
            slope, *measure_shrinkage(data, line, validate(line.loss), parameters), **sure
        )
    return estimate_curve(inputs, spec, check_alphas(alphas), validate)._plan(goal)
