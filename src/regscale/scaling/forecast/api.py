"""The best penalty at another training size, and what the extra rows would buy."""

from typing import Any

from numpy.typing import ArrayLike

from regscale.data.inputs import Inputs
from regscale.data.types import Matrix, Seed
from regscale.data.validation import check_number
from regscale.models.arguments import FitSettings, ModelSpec, check_alphas
from regscale.models.table import DEFAULT_FAMILY, Family
from regscale.scaling.forecast.estimate import estimate_curve
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.learning_curve import LearningCurve
from regscale.scaling.sizes import check_sizes
from regscale.selection.learner import Validation
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL


def forecast(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    n: ArrayLike,
    model: Any = "lasso",
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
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
    bounds: Any = None,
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
    model : str or estimator, default "lasso"
        As in `cv_path`, except "subset". Or "boosting", or any scikit-learn estimator or pipeline,
        which gets X as it is, is measured at several sizes, and has no alpha. A classifier's
        metric is by default the log loss, or the error rate if it gives no probabilities.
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
    family, strata, bounds, metric, offset, l1_ratio, relax, blocks, delta
        As in `cv_path`. Future rows are taken to have offsets like these.
    fit_intercept, standardize, penalty_factor, positive, tol, max_iter
        As in `cv_path`.
    n_jobs : int, optional
        Threads, or joblib's jobs for an estimator; -1 is every core.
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
    check_sizes(n)  # before the work
    check_number(level, "level", 0, 1, strict=True)
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    validate = Validation.given(cv, groups, metric, random_state, n_jobs, progress)
    curve = estimate_curve(
        Inputs(X, y, sample_weight, offset, strata), spec, check_alphas(alphas), validate
    )
    return curve.forecast(n, level=level)


def learning_curve(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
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
) -> LearningCurve:
    """Estimate the ``metric`` on new rows at every training size, to forecast and plan from.

    By default that is the mean squared error, in the units of y squared.

    Parameters
    ----------
    X, y, model, family, strata, bounds, metric, cv, groups, alphas, l1_ratio, relax, blocks, delta
        As in `forecast`.
    fit_intercept, standardize, sample_weight, offset, penalty_factor, positive, tol, max_iter
        As in `forecast`.
    n_jobs, random_state, progress
        As in `forecast`.

    Returns
    -------
    LearningCurve
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    validate = Validation.given(cv, groups, metric, random_state, n_jobs, progress)
    return estimate_curve(
        Inputs(X, y, sample_weight, offset, strata), spec, check_alphas(alphas), validate
    )
