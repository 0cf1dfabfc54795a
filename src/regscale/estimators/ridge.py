"""`Ridge`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_choice, finite_array, require_non_negative
from regscale.estimators.base import LinearModel, each_target
from regscale.solvers.options import DEFAULT_TOL, warn_of_doubts
from regscale.solvers.ridge.problem import RidgeProblem, solve_ridge

_ORTHOGONAL = ("qr", "svd")
_ITERATIVE_ELSEWHERE = ("lsqr", "sparse_cg", "sag", "saga", "lbfgs")


class Ridge(LinearModel):
    """Minimise ``RSS + alpha |w|²``, in the units of y squared, as scikit-learn's class does.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default 1
        Zero gives the least-squares solution of smallest norm.
    solver : {"auto", "cholesky", "qr", "svd"}, default "auto"
        "cholesky" solves the normal equations, or their dual on wide data. "qr" factors the rows
        with the penalty appended as virtual rows. Each gives way to "svd" where it would be
        inaccurate, so "auto" is "cholesky". scikit-learn's iterative solvers mean "auto".
    fit_intercept, standardize, penalty_factor, positive
        As in `lasso_path`.
    tol, max_iter
        For the fits that iterate: ``positive=True``, and very large sparse matrices.
    copy_X, random_state
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_columns,) or (n_targets, n_columns)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : ndarray of shape (n_targets,)
    solver_ : str
        "cholesky", "qr", "svd", "lsmr", "descent" with ``positive``, or "moments" for a summary.
    """

    _multi_output = True

    def __init__(
        self,
        alpha: float | ArrayLike = 1.0,
        *,
        solver: str = "auto",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        copy_X: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.alpha = alpha
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.random_state = random_state

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to rows with one or several targets, or to a summary."""
        source, targets = self._source(X, y, sample_weight)
        options = self._options()
        check_choice(
            self.solver, "solver", ("auto", "cholesky", *_ORTHOGONAL, *_ITERATIVE_ELSEWHERE)
        )
        if self.solver in _ORTHOGONAL:
            source.rows(f"solver={self.solver!r} factors the rows")
            if options.penalty.positive:
                raise ValueError(f"solver={self.solver!r} cannot keep coefficients positive")
        alphas = self._alphas(1 if targets is None else targets.shape[1])
        if isinstance(source, Dataset) and not options.penalty.positive:
            problem = RidgeProblem(source, targets, options)
            method = self.solver if self.solver in _ORTHOGONAL else "cholesky"
            fits = problem.solve_each(alphas / source.weight, method)
            self.solver_ = problem.method
        else:
            parts = zip(
                (one.whole() for one in each_target(source, targets)), alphas[:, None], strict=True
            )
            fits = [solve_ridge(data, alpha / data.weight, options) for data, alpha in parts]
            self.solver_ = "descent" if options.penalty.positive else "moments"
        warn_of_doubts(fits, options)
        self._store(fits, targets)
        self.n_iter_ = np.array([max(fit.iterations[0], 1) for fit in fits])
        return self

    def _alphas(self, n_targets: int) -> Floats:
        alphas = finite_array(self.alpha, "alpha")
        require_non_negative(alphas, "alpha")
        if alphas.shape not in ((), (1,), (n_targets,)):
            raise ValueError(
                f"alpha must be a number, or one for each target ({n_targets}), "
                f"got shape {alphas.shape}"
            )
        return np.full(n_targets, alphas)
