"""The best penalty at another training size, and what the extra rows would buy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.inputs import Inputs
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_number, real_array
from regscale.models.arguments import FitSettings, ModelSpec, check_alphas, check_problem
from regscale.models.table import DEFAULT_FAMILY
from regscale.runtime.warnings import GridEdgeWarning, warn
from regscale.scaling.forecast.curves import RiskCurve
from regscale.scaling.forecast.estimate import conclude, estimate_learning_curve
from regscale.scaling.forecast.learning_curve import LearningCurve, exact
from regscale.scaling.forecast.result import Forecast
from regscale.selection.learner import Validation
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL

LARGEST_SIZE = 10**15
NEAR_OPTIMAL = 0.005


def forecast(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    n: ArrayLike,
    model: str = "lasso",
    family: str = DEFAULT_FAMILY,
    metric: str | None = None,
    level: float = 0.9,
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
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> Forecast:
    """Forecast the best alpha, and its test error, after training on ``n`` rows like these.

    The best alpha minimises the expected ``metric`` on new rows: by default the mean squared error,
    in the units of y squared. Plausible populations are drawn from the posterior, and in each the
    model is fitted to simulated rows. That takes the rows to be independent. With ``cv`` or
    ``groups``, the trends of a `sweep` are extrapolated instead.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns), or a summary
        At least 20 rows.
    y : array of shape (n_rows,)
        Left out with a summary.
    n : int or sequence of int
        Training rows to forecast for, more or fewer than today's. ``np.inf`` gives the floor.
    model : str, default "lasso"
        As in `cv_path`, except "subset".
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
    family, metric, offset, l1_ratio, relax, blocks, delta
        As in `cv_path`. Future rows are taken to have offsets like these.
    fit_intercept, standardize, penalty_factor, positive, tol, max_iter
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
        If the forecast for today's rows disagrees with cross-validation, or ``n`` is more than
        100 times today's rows.
    """
    check_sizes(n)
    level, grid = check_number(level, "level", 0, 1, strict=True), check_alphas(alphas)
    settings = FitSettings(fit_intercept, standardize, penalty_factor, positive, tol, max_iter)
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    data, checked = check_problem(Inputs(X, y, sample_weight, offset), spec)
    validation = Validation.of(spec.loss, cv, groups, metric, random_state, n_jobs, progress)
    return read_forecast(estimate_learning_curve(data, checked, grid, validation), n, level, grid)


def read_forecast(
    learning: LearningCurve, n: ArrayLike, level: float, grid: int | Floats = 100
) -> Forecast:
    """Read a learning curve at one size or several."""
    sizes = check_sizes(n)
    curves = [learning.curve(size) for size in sizes]
    answers = [_answer(learning, *each, level, grid) for each in zip(sizes, curves, strict=True)]
    fields = answers[0]
    if np.ndim(n):
        fields = {name: np.array([each[name] for each in answers]) for name in fields}
    finite = [learning.n_today, *(size for size in sizes if size < np.inf)]
    fields["_band"] = learning.band(min(finite), max(finite), level)
    fields |= conclude(learning, max(finite))
    if not isinstance(grid, int):
        _warn_of_edge([curve for curve in curves if curve.size <= LARGEST_SIZE])
    return Forecast(**fields, level=level)


def check_sizes(n: ArrayLike) -> list[float]:
    """Return whole numbers of rows, or infinity."""
    sizes = np.atleast_1d(real_array(n, "n"))
    if sizes.ndim != 1 or sizes.size == 0:
        raise ValueError(f"n must be a number of rows or a list of them, got shape {sizes.shape}")
    whole = (sizes == np.floor(sizes)) & (sizes >= 2) & (sizes <= LARGEST_SIZE)
    bad = sizes[~whole & (sizes != np.inf)]
    if bad.size:
        raise ValueError(
            f"n must be a whole number from 2 to {LARGEST_SIZE:.0e}, or infinity, got {bad[0]:g}"
        )
    return [int(size) if size < np.inf else np.inf for size in sizes]


def _answer(
    learning: LearningCurve, size: float, curve: RiskCurve, level: float, shown: int | Floats
) -> dict[str, Any]:
    """Return the fields of `Forecast` that depend on the size."""
    floor, risk = learning.floors.mean(), learning.risk(curve)
    risks = floor + curve.excess.mean(axis=0)
    worse = np.flatnonzero(risks > (1 + NEAR_OPTIMAL) * risk)
    first = worse[worse < curve.best].max(initial=-1) + 1
    last = worse[worse > curve.best].min(initial=len(risks)) - 1
    if isinstance(shown, int):
        top, bottom = curve.alphas[[0, -1]]
        shown = np.geomspace(top, bottom, shown) if bottom else np.zeros(shown)
    reused = floor + curve.at(np.array([learning.today.alpha])).mean()
    reuse_cost = max(reused / risk - 1, 0.0) if size != learning.n_today and exact(risk) else 0.0
    return {
        "n": size,
        **learning.describe(curve, level),
        "alpha_range": curve.alphas[[last, first]],
        "reuse_cost": float(reuse_cost) if curve.alphas.any() or size < np.inf else np.nan,
        "alphas": shown,
        "risk_curve": exact(floor + curve.at(shown).mean(axis=0)),
    }


def _warn_of_edge(curves: list[RiskCurve]) -> None:
    for curve in curves:
        # A tie at the edge is a plateau, such as that where every coefficient is zero.
        excess = curve.excess.mean(axis=0)
        alone = np.count_nonzero(excess == excess.min()) == 1 < len(excess)
        if alone and curve.alpha > 0 and curve.best in (0, len(excess) - 1):
            warn(
                f"the best alpha for n={curve.size:,.0f} may lie beyond {curve.alpha:.4g}, where "
                "the grid ends; extend alphas, or give a count",
                GridEdgeWarning,
            )
            return
