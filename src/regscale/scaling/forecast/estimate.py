"""Choosing how to estimate a learning curve, and what to warn of."""

from typing import Any

import numpy as np

from regscale.data.base import Data
from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.models.table import MODELS
from regscale.runtime.spelling import option
from regscale.runtime.threads import single_threaded_blas
from regscale.runtime.warnings import ForecastWarning, warn
from regscale.scaling.forecast.by_simulation import can_simulate, simulate_learning_curve
from regscale.scaling.forecast.by_sweep import extrapolate_learning_curve
from regscale.scaling.forecast.learning_curve import LearningCurve, exact
from regscale.selection.learner import Validation
from regscale.solvers.options import warn_of_doubts

_FEWEST_ROWS = 20
_FARTHEST = 100  # times today's rows, before a warning
_FAILED_CHECK = 3.0  # standard errors
_FEWEST_TELLING_ROWS = 10


def estimate_learning_curve(
    data: Data, model: Model, alphas: int | Floats, validation: Validation
) -> LearningCurve:
    """Simulate if the rows are exchangeable and their noise has a model, and else extrapolate."""
    require_alpha(model.name)
    exchangeable = validation.cv is None and validation.groups is None
    data = _check_rows(data, drop=exchangeable)
    simulated = exchangeable and can_simulate(data, model, validation.metric)
    estimate = simulate_learning_curve if simulated else extrapolate_learning_curve
    with single_threaded_blas():
        return estimate(data, model, None if isinstance(alphas, int) else alphas, validation)


def require_alpha(name: str) -> None:
    """Refuse a model that has no alpha to forecast."""
    if MODELS[name].penalty.counts_columns:
        raise ValueError(
            f"{option('model', name)} has no alpha to forecast; use sweep to see how its size grows"
        )


def _check_rows(source: Data, *, drop: bool) -> Data:
    """Refuse bad values or too few rows, and if asked drop the rows without weight."""
    if isinstance(source, Dataset):
        column_statistics(source)
        if drop and source.weights is not None and not source.weights.all():
            source = source.take(np.flatnonzero(source.weights))
    if source.n_rows < _FEWEST_ROWS:
        raise ValueError(
            f"X has {source.n_rows} usable rows; a forecast needs at least {_FEWEST_ROWS}"
        )
    return source


def conclude(learning: LearningCurve, farthest: float) -> dict[str, Any]:
    """Give the warnings, and return the fields of a result that do not depend on the size."""
    model, metric = learning.model, learning.metric
    fields = {
        "n_today": learning.n_today,
        "alpha_today": learning.today.alpha,
        "risk_today": float(exact(learning.risk(learning.today))),
        "cv_risk": float(learning.measured[1, -1]),
        "model": model.name,
        "family": model.family,
        "metric": metric.name,
        "method": learning.method,
        "reliable": all([_passes_check(learning), _rests_on_many_rows(learning)]),
        "_measured": learning.measured,
    }
    warn_of_doubts(learning.doubts, model.options)
    if farthest > _FARTHEST * learning.n_today:
        warn(
            f"n={farthest:,.0f} is {farthest / learning.n_today:,.0f} times the "
            f"{learning.n_today:,} rows given, far beyond the 10 times at which forecasts were "
            "validated; forecast again when you have more rows",
            ForecastWarning,
        )
    return fields


def _rests_on_many_rows(learning: LearningCurve) -> bool:
    # A sum that k equal terms dominate has a relative variance of 1 / k.
    if learning.tail_error**2 <= 1 / _FEWEST_TELLING_ROWS:
        return True
    warn(
        f"cannot tell how the error changes with size: fewer than {_FEWEST_TELLING_ROWS} rows hold "
        "much of it, and they may be noise or a rare pattern. The intervals were widened; look "
        "for extreme values, a skewed target or a very rare class",
        ForecastWarning,
    )
    return False


def _passes_check(learning: LearningCurve) -> bool:
    check = learning.check
    if check is None or check.surprise <= _FAILED_CHECK:
        return True
    warn(
        f"cannot tell how the error changes with size: {check.subject} should be "
        f"{check.forecast:.4g}, but cross-validation measured {check.measured:.4g}. The intervals "
        "were widened; look for extreme values",
        ForecastWarning,
    )
    return False
