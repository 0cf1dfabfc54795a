"""`LogisticRegression`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_flag, check_number, finite_array
from regscale.estimators.classifier import (
    LogisticClassifier,
    check_classes,
    check_inverse_strengths,
)
from regscale.solvers.options import DEFAULT_TOL, Start, warn_of_doubts


class LogisticRegression(LogisticClassifier):
    """Minimise ``C Σ log loss + l1_ratio |w|₁ + (1 - l1_ratio) |w|² / 2``, as scikit-learn's does.

    The loss is summed over rows, with their weights. More than two classes share one softmax.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to set ``l1_ratio``, which "l1" and "l2" overrule. None is no penalty.
    C : float, default 1
        ``np.inf`` is no penalty. On n rows, `enet_path` has ``alpha = 1 / (n C)``.
    alpha : float, default 1
        ``1 / C``, as scikit-learn 1.10 has it. Set one of the two.
    l1_ratio : float, default 0
        The L1 share of the penalty, from 0 to 1.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each row. "balanced" gives every class the same total.
    fit_intercept, standardize, penalty_factor, relax, blocks, tol
        As in `lasso_path`.
    max_iter : int, default 100
        Most Newton steps.
    warm_start : bool, default False
        Start from the last ``coef_`` and ``intercept_``.
    solver : str, default "lbfgs"
        All of scikit-learn's mean the one Newton solver, with any penalty. "liblinear" keeps its
        own objective: the intercept is the penalised coefficient of a column that holds
        ``intercept_scaling``, and each of three or more classes is fitted against the rest.
    multi_class : {"auto", "multinomial", "ovr"}, default "auto"
        As in scikit-learn 1.6.
    dual, random_state, verbose, n_jobs
        Accepted for scikit-learn's sake, and without effect.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_columns) or (n_classes, n_columns)
        With two classes, for the log odds of the last.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,), or (n_classes,) for each class against the rest

    Warns
    -----
    ConvergenceWarning
        If the fit misses ``tol``, or unpenalised columns separate the classes.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        class_weight: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
        warm_start: bool = False,
        solver: str = "lbfgs",
        intercept_scaling: float = 1,
        multi_class: str = "auto",
        dual: bool = False,
        random_state: Seed = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.solver = solver
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.dual = dual
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to rows with labels of any one type."""
        data = self._weighted_by_class(self._labelled_rows(X, y, sample_weight))
        strength = self._strength()
        given = None if self.l1_ratio is None else check_number(self.l1_ratio, "l1_ratio", 0, 1)
        (ratio,) = self._l1_ratios(None if given is None else np.array([given]), "l1_ratio")
        model, alphas = self._model_and_alphas(ratio, np.array([strength]))
        problems = self._each_against_rest(data) if self._one_against_rest else [data]
        pairs = zip(problems, self._starts(len(problems)), strict=True)
        fits = [model.fit(check_classes(model.loss, one), alphas, start) for one, start in pairs]
        warn_of_doubts(fits, model.options)
        self._store_solution(np.concatenate([self._solutions(fit)[0] for fit in fits]))
        self.n_iter_ = np.array([max(fit.iterations[0], 1) for fit in fits], dtype=np.int32)
        return self

    def _strength(self) -> float:
        C = check_inverse_strengths(self._given("C", 1), "C")
        if C.ndim:
            raise TypeError(
                f"C must be a number, got {self.C!r}; for a list use LogisticRegressionCV"
            )
        alpha = check_number(self.alpha, "alpha", 0)
        if alpha != 1 and C != 1:
            raise ValueError(f"set alpha or C, but not both; got alpha={alpha:g} and C={C:g}")
        return float(alpha / C)

    def _each_against_rest(self, data: Dataset) -> list[Dataset]:
        if self.class_weight is not None:
            raise ValueError(
                "class_weight is ambiguous when each class is fitted against the rest; leave out "
                "solver and multi_class, or wrap this in scikit-learn's OneVsRestClassifier"
            )
        return [
            replace(
                data,
                y=(data.y == code).astype(np.float64),
                classes=np.array(["rest", label], object),
            )
            for code, label in enumerate(self.classes_)
        ]

    def _starts(self, n_problems: int) -> list[Start | None]:
        if check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_"):
            last: Floats = finite_array(self.densify().coef_, "coef_")
            count = len(self.classes_)
            if last.shape == (count if count > 2 else 1, self.n_features_in_):
                intercepts = np.broadcast_to(getattr(self, "intercept_", 0.0), len(last))
                solution = np.column_stack([last, intercepts])
                return [self._start(part) for part in np.split(solution, n_problems)]
        return [None] * n_problems

    def _start(self, solution: Floats) -> Start:
        """Turn a solution into the guess that a solver takes."""
        rows, constant = solution[0] if len(solution) == 1 else solution, self._constant()
        if constant is None:
            return Start(rows[..., :-1].copy(), rows[..., -1].copy())
        return Start(np.append(rows[:-1], rows[-1] / constant))
