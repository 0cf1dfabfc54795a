"""`LassoCV` and `ElasticNetCV`."""

from typing import Any

from numpy.typing import ArrayLike

from regscale.data.types import Seed
from regscale.estimators.path_cv import PathCV
from regscale.estimators.path_method import elastic_net_arrays, lasso_arrays
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL


class ElasticNetCV(PathCV):
    """`ElasticNet` at the alpha and ``l1_ratio`` of least held-out error.

    Parameters
    ----------
    l1_ratio : float or list of float, default 0.5
    alphas : int or array, default 100
        The values, or how many to start with. An automatic grid is extended until the minimum is
        inside it or the error is flat; a given one warns if it falls short.
    n_alphas : int, optional
        The count, under its name in scikit-learn 1.6. Values in ``alphas`` come first.
    eps : float, optional
        The automatic grid's last alpha over its first, before any extension. By default as in
        `enet_path`.
    cv : int, splitter or iterable of (train, test) rows, default 5
        A count makes consecutive folds, or folds of whole groups. One split is enough.
    scoring : str or callable, optional
        Any scikit-learn scorer of predictions. Squared error by default.
    rule : {"min", "1se"}, default "min"
        "1se" takes the largest alpha whose error is within one standard error of the least.
    relax : float or list of float, default 0
        As in `lasso_path`. The best of a list is chosen together with alpha.
    fit_intercept, standardize, penalty_factor, blocks, positive, tol, max_iter
        As in `lasso_path`. Scaling uses each fold's training rows alone.
    n_jobs : int, optional
        Threads: one by default, -1 for every core.
    verbose : int, default 0
        If not zero, show a progress bar.
    random_state : int, optional
        Seeds the folds of a summary.
    precompute, copy_X, selection
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    alpha_, l1_ratio_, relax_ : float
        The curves are those at ``relax_``.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
    mse_path_ : ndarray of shape (n_alphas, n_folds) or (n_l1_ratios, n_alphas, n_folds)
        In the units of y squared. With absolute error it is ``mae_path_``, in the units of y,
        and with any other scorer ``risk_path_``, which is minus its score.
    coef_, intercept_, dual_gap_, n_iter_
        Of the refit on all the rows.
    """

    path = staticmethod(elastic_net_arrays)

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.5,
        alphas: int | ArrayLike | None = 100,
        n_alphas: int | None = None,
        eps: float | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float | ArrayLike = 0.0,
        blocks: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.eps = eps
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection


class LassoCV(PathCV):
    """`Lasso` at the alpha of least held-out error.

    The parameters and attributes are those of `ElasticNetCV`, with ``l1_ratio`` fixed at 1.
    """

    l1_ratio = 1.0
    path = staticmethod(lasso_arrays)

    def __init__(
        self,
        *,
        alphas: int | ArrayLike | None = 100,
        n_alphas: int | None = None,
        eps: float | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float | ArrayLike = 0.0,
        blocks: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.eps = eps
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection
