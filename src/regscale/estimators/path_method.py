"""The estimators' ``path`` method, with the arguments and results of scikit-learn's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.inputs import Inputs
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_choice, check_count, check_number, check_vector
from regscale.models.arguments import (
    FitSettings,
    ModelSpec,
    check_alphas,
    check_problem,
    count_alphas,
)
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, Start, warn_of_doubts


def elastic_net_arrays(
    X: Matrix,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: int | ArrayLike | None = 100,
    coef_init: ArrayLike | None = None,
    return_n_iter: bool = False,
    positive: bool = False,
    sample_weight: ArrayLike | None = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    verbose: int = False,
    check_input: bool = True,
    random_state: Seed = None,
    selection: str = "cyclic",
) -> tuple[Any, ...]:
    """Minimise `ElasticNet`'s objective **without an intercept**, for each alpha.

    `enet_path` fits the intercept, and has more options.

    Parameters
    ----------
    X, y, alphas, l1_ratio, positive, sample_weight, tol, max_iter
        As in `enet_path`.
    eps, n_alphas
        As in `ElasticNetCV`. The grid is not extended.
    coef_init : array of shape (n_columns,), optional
        A guess at the first solution.
    return_n_iter : bool, default False
    precompute, Xy, copy_X, verbose, check_input, random_state, selection
        Accepted for scikit-learn's sake, and without effect.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
    coefs : ndarray of shape (n_columns, n_alphas)
    dual_gaps : ndarray of shape (n_alphas,)
    n_iters : list of int
        Only with ``return_n_iter``.
    """
    check_choice(selection, "selection", ("cyclic", "random"))
    shape = np.shape(y)
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError("y has several columns; for their joint path use MultiTaskElasticNet.path")
    settings = FitSettings(fit_intercept=False, positive=positive, tol=tol, max_iter=max_iter)
    spec = ModelSpec("elastic_net", l1_ratio=l1_ratio, settings=settings)
    source, model = check_problem(Inputs(X, y, sample_weight), spec)
    asked, span = check_grid(alphas, n_alphas, eps, source.n_columns)
    solver = model.solver(source.whole(), count_alphas(asked))
    grid = solver.grid(asked, span) if isinstance(asked, int) else asked
    start = None
    if coef_init is not None:
        guess = check_vector(np.ravel(coef_init), "coef_init", source.n_columns, "column")
        start = Start(guess.copy())
    fit = solver.fit(grid, start)
    warn_of_doubts([fit], model.options)
    arrays = grid, fit.coefs.T.reshape(*shape[1:], -1, len(grid)), fit.gaps
    return (*arrays, fit.iterations.tolist()) if return_n_iter else arrays


def lasso_arrays(X: Matrix, y: ArrayLike, **options: Any) -> tuple[Any, ...]:
    """Do as ``ElasticNet.path`` does, with ``l1_ratio=1``."""
    return elastic_net_arrays(X, y, l1_ratio=1.0, **options)


def check_grid(
    alphas: int | ArrayLike | None, count: int | None, eps: float | None, n_columns: int
) -> tuple[int | Floats, float | None]:
    """Validate ``alphas``, its older spelling ``n_alphas``, and ``eps``."""
    if count is not None and (alphas is None or (isinstance(alphas, int) and alphas == 100)):
        alphas = check_count(count, "n_alphas")
    if eps is not None:
        eps = check_number(check_number(eps, "eps", 0, strict=True), "eps", 0, 1)
    return check_alphas(100 if alphas is None else alphas, n_columns), eps
