"""The best penalty at another training size, and what the extra rows would buy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.source import Source
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import (
    check_number,
    finite_array,
)
from regscale.models.arguments import check_alphas, check_problem
from regscale.runtime.threads import single_threaded_blas
from regscale.runtime.warnings import ForecastWarning, GridEdgeWarning, warn
from regscale.scaling.forecast.by_simulation import forecast_by_simulation
from regscale.scaling.forecast.by_sweep import forecast_by_sweep
from regscale.scaling.forecast.outlook import Check, Findings, answer, exact
from regscale.scaling.forecast.result import Forecast
from regscale.selection.scoring import check_validation
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL

_MOST_COLUMNS = 1000  # to simulate, which costs their cube
_FEWEST_ROWS = 20
_LARGEST_SIZE = 10**15
_FARTHEST = 100  # times today's rows, before a warning
_FAILED_CHECK = 3.5  # standard errors


def forecast(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    n: ArrayLike,
    model: str = "lasso",
    metric: str | None = None,
    level: float = 0.9,
    cv: Any = None,
    groups: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    l1_ratio: float | None = None,
    delta: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> Forecast:
    """Forecast the best alpha, and its test error, after training on ``n`` rows like these.

    The best alpha minimises the expected mean squared error on new rows, in the units of y
    squared. Plausible populations are drawn from the posterior, and in each the model is fitted
    to ``n`` simulated rows. That takes the rows to be independent. With ``cv`` or ``groups``,
    ``model="huber"``, another metric or more than 1000 columns, the trends of a `sweep` are
    extrapolated instead.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns), or a summary
        At least 20 rows.
    y : array of shape (n_rows,)
        Left out with a summary.
    n : int or sequence of int
        Training rows to forecast for, more or fewer than today's.
    model : {"lasso", "ridge", "elastic_net", "huber"}
    level : float, default 0.9
        The probability that each interval is meant to hold.
    cv, groups : optional
        As in `cv_path`, for rows that come in groups or in time order.
    alphas : int or array, default 100
        A count sets the length of the curves returned; their range is found automatically.
        Values are the only alphas considered.
    sample_weight : array of shape (n_rows,), optional
        Weights of the fit and of the error. Future rows are taken to have weights like these, and
        ``n`` still counts rows. Rows of weight zero are left out, unless ``cv`` or ``groups``
        is given.
    metric, l1_ratio, delta, fit_intercept, standardize, penalty_factor, positive, tol, max_iter
        As in `cv_path`.
    n_jobs : int, optional
        Threads; -1 is every core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
    progress : bool, default False
        Show a bar on standard error.

    Returns
    -------
    Forecast

    Warns
    -----
    ForecastWarning
        If a forecast from part of the rows disagrees with cross-validation on all of them, or
        ``n`` is more than 100 times today's rows.
    """
    arguments = locals()
    sizes = _check_sizes(n)
    level = check_number(level, "level", 0, 1, strict=True)
    grid = check_alphas(alphas)
    exchangeable = cv is None and groups is None
    source, chosen = check_problem(model, arguments)
    if chosen.penalty.counts_columns:
        raise ValueError(f"{model=} has no alpha to forecast; use sweep to see how its size grows")
    source = _check_rows(source, drop=exchangeable)
    validation = check_validation(arguments, chosen.loss)
    by_moments = chosen.loss.uses_moments and validation.metric.uses_moments
    simulated = exchangeable and by_moments and source.n_columns <= _MOST_COLUMNS
    run = forecast_by_simulation if simulated else forecast_by_sweep
    with single_threaded_blas():
        findings = run(source, chosen, sizes, None if isinstance(grid, int) else grid, validation)
    _warn_of_reach(max(sizes), findings.today.size)
    if not isinstance(grid, int):
        _warn_of_edge(findings, grid)
    answers = [answer(findings, size, level, grid) for size in sizes]
    fields: dict[str, Any] = answers[0]
    if np.ndim(n):
        fields = {name: np.array([each[name] for each in answers]) for name in fields}
    return Forecast(
        **fields,
        n_today=findings.today.size,
        alpha_today=findings.today.alpha,
        risk_today=float(exact(findings.today.risk)),
        level=level,
        model=chosen.name,
        method="simulation" if simulated else "sweep",
        reliable=_passes(findings.check),
    )


def _check_sizes(n: ArrayLike) -> list[int]:
    sizes = np.atleast_1d(finite_array(n, "n"))
    if sizes.ndim != 1 or sizes.size == 0:
        raise ValueError(f"n must be a number of rows or a list of them, got shape {sizes.shape}")
    bad = sizes[(sizes % 1 != 0) | (sizes < 2) | (sizes > _LARGEST_SIZE)]
    if bad.size:
        raise ValueError(f"n must be a whole number from 2 to {_LARGEST_SIZE:.0e}, got {bad[0]:g}")
    return [int(size) for size in sizes]


def _check_rows(source: Source, *, drop: bool) -> Source:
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


def _warn_of_reach(size: int, rows: int) -> None:
    if size > _FARTHEST * rows:
        warn(
            f"n={size:,} is {size / rows:,.0f} times the {rows:,} rows given, far beyond the 16 "
            "times at which forecasts were validated; forecast again when you have more rows",
            ForecastWarning,
        )


def _warn_of_edge(findings: Findings, alphas: Floats) -> None:
    for target in findings.targets.values():
        # A tie at the edge is a plateau, such as that where every coefficient is zero.
        alone = np.count_nonzero(target.curve == target.risk) == 1 < len(alphas)
        if alone and target.alpha > 0 and target.alpha in (alphas[0], alphas[-1]):
            warn(
                f"the best alpha for n={target.size:,} may lie beyond {target.alpha:.4g}, where "
                "the grid ends; extend alphas, or give a count",
                GridEdgeWarning,
            )
            return


def _passes(check: Check | None) -> bool:
    """Judge the self-check, and warn if it failed."""
    if check is None or check.surprise <= _FAILED_CHECK:
        return True
    warn(
        f"cannot tell how the error changes with size: from {check.from_rows:,} of the rows, the "
        f"forecast for {check.to_rows:,} was {check.forecast:.4g}, but cross-validation measured "
        f"{check.measured:.4g}. The intervals were widened; look for extreme values",
        ForecastWarning,
    )
    return False
