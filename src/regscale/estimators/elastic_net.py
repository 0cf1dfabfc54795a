"""`Lasso` and `ElasticNet`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from regscale.data.types import Matrix, Seed
from regscale.data.validation import check_choice, check_flag, check_number, finite_array
from regscale.estimators.base import LinearModel, each_target
from regscale.estimators.path_method import elastic_net_arrays
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, Start, warn_of_doubts


class ElasticNet(LinearModel):
    """Minimise ``RSS / (2n) + alpha l1_ratio |w|₁ + alpha (1 - l1_ratio) |w|² / 2``.

    The objective is in the units of y squared, as in scikit-learn's class of this name.

    Parameters
    ----------
    alpha : float, default 1
        Zero gives the least-squares solution of smallest norm.
    l1_ratio : float, default 0.5
        The L1 share of the penalty, from 0 to 1.
    fit_intercept, standardize, penalty_factor, relax, blocks, positive, tol, max_iter
        As in `lasso_path`.
    warm_start : bool, default False
        Start from the last ``coef_``.
    precompute, copy_X, random_state, selection
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_columns,) or (n_targets, n_columns)
    intercept_, dual_gap_, n_iter_
        One for each target.
    """

    _multi_output = True
    path = staticmethod(elastic_net_arrays)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        warm_start: bool = False,
        precompute: Any = False,
        copy_X: bool = True,
        random_state: Seed = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.precompute = precompute
        self.copy_X = copy_X
        self.random_state = random_state
        self.selection = selection

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fit to rows with one or several targets, or to a summary. Input is always checked."""
        source, targets = self._source(X, y, sample_weight)
        check_choice(self.selection, "selection", ("cyclic", "random"))
        model = self._model("elastic_net", l1_ratio=check_number(self.l1_ratio, "l1_ratio", 0, 1))
        alphas = np.array([check_number(self.alpha, "alpha", 0)])
        problems = each_target(source, targets)
        starts = self._starts(len(problems))
        fits = [model.fit(one.whole(), alphas, starts[k]) for k, one in enumerate(problems)]
        warn_of_doubts(fits, model.options)
        self._store(fits, targets)
        gaps = np.array([fit.gaps[0] for fit in fits])
        passes = [max(int(fit.iterations[0]), 1) for fit in fits]
        self.dual_gap_, self.n_iter_ = (gaps[0], passes[0]) if len(fits) == 1 else (gaps, passes)
        return self

    def _starts(self, n_targets: int) -> list[Start | None]:
        if check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_"):
            previous = np.atleast_2d(finite_array(self.coef_, "coef_")).copy()
            if previous.shape == (n_targets, self.n_features_in_):
                return [Start(coef) for coef in previous]
        return [None] * n_targets

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a sparse matrix with a row for each target."""
        return sparse.csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """Minimise ``RSS / (2n) + alpha |w|₁``, in the units of y squared, as scikit-learn's does.

    The parameters and attributes are those of `ElasticNet`, with ``l1_ratio`` fixed at 1.
    As in scikit-learn, ``path`` is still `ElasticNet`'s, and needs ``l1_ratio=1`` for the lasso.
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        positive: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        warm_start: bool = False,
        precompute: Any = False,
        copy_X: bool = True,
        random_state: Seed = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.precompute = precompute
        self.copy_X = copy_X
        self.random_state = random_state
        self.selection = selection
