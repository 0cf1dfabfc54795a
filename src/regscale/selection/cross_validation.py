"""Cross-validation of a whole path."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from regscale import plots
from regscale.data.base import Data
from regscale.data.inputs import Inputs
from regscale.data.results import describe
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_count
from regscale.models.arguments import (
    FitSettings,
    ModelSpec,
    check_alphas,
    check_problem,
    count_alphas,
)
from regscale.models.model import Model
from regscale.models.streams import check_stream, reducer_of
from regscale.models.table import DEFAULT_FAMILY, Family
from regscale.selection.grid import search_grid
from regscale.selection.learner import Validation
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner
from regscale.selection.risk_result import RiskResult
from regscale.selection.stream_learner import path_learner
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_MOST_STREAMED_FOLDS = 100


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(RiskResult):
    """Held-out risk along a path.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
        Falling.
    risk, risk_se : ndarray of shape (n_alphas,)
        The mean over folds, and its standard error, which is NaN for a single split.
    alpha : float
        The alpha of least risk.
    alpha_1se : float
        The largest alpha whose risk is within one standard error of the least.
    fold_risk : ndarray of shape (n_folds, n_alphas)
    metric : str
        What the risk measures, as in `cv_path`.
    relax : float
        The value that the risks are for: the best, if several were given.
    """

    alphas: Floats
    risk: Floats
    risk_se: Floats
    alpha: float
    alpha_1se: float
    fold_risk: Floats
    metric: str = "mse"
    relax: float = 0.0

    def __repr__(self) -> str:
        return describe(
            "CrossValidation",
            alpha=self.alpha,
            alpha_1se=self.alpha_1se,
            least_risk=self.risk.min(),
            folds=len(self.fold_risk),
            alphas=self.alphas,
        )

    def to_frame(self) -> "DataFrame":
        """Return a row for each alpha, with its risk and standard error."""
        import pandas as pd

        return pd.DataFrame({"alpha": self.alphas, "risk": self.risk, "risk_se": self.risk_se})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the risk against alpha."""
        return plots.draw_risk(
            self.alphas, self.risk, risk_se=self.risk_se, units=self._units, ax=ax
        )


def cv_path(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    model: str = "lasso",
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    metric: str | None = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    l1_ratio: float | None = None,
    relax: float | ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    delta: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    positive: bool = False,
    bounds: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> CrossValidation:
    """Find the alpha of least held-out risk: by default the MSE, in the units of y squared.

    Centring and scaling use each fold's training rows alone.

    Parameters
    ----------
    X, y, fit_intercept, standardize, sample_weight, penalty_factor, positive, tol, max_iter
    family, strata, bounds, offset, blocks
        As in `lasso_path`. Weights count in the held-out error too.
    model : str, default "lasso"
        "lasso", "ridge", "elastic_net", "huber", "relaxed_lasso", "group_lasso" or "subset".
        Alpha means what it does in that model's path function. For "subset" it is the size, so the
        alphas rise, and ``alpha_1se`` is the smallest within a standard error.
    metric : str, optional
        The risk; lower is better. For numbers, "mse" (the default for squared error and Huber),
        "mae" or "deviance" (the default for Poisson and gamma). For classes, "log_loss" (the
        default), "brier", "error_rate", "deviance" or "auc", whose risk is 1 - AUC.
    cv : int, splitter or iterable of (train, test) rows, default 5
        A count makes shuffled folds, each with its share of every class.
    groups : array of shape (n_rows,), optional
        Rows with one label stay in one fold. A splitter receives them as they are.
    alphas : int or array, default 100
        The values, or how many to start with. An automatic grid is extended until the minimum
        is inside it or the risk is flat.
    l1_ratio : float, optional
        For "elastic_net" (0.5 by default) and "huber" (0).
    relax : float or list of float, optional
        As in `lasso_path`. The best of a list is chosen together with alpha.
    delta : float, optional
        For "huber", as in `huber_path`.
    n_jobs : int, optional
        Threads: one by default, -1 for every core. The result does not depend on it.
    random_state : int or Generator, optional
        Seeds the shuffle.
    progress : bool, default False
        Show a bar on standard error.

    Returns
    -------
    CrossValidation

    Warns
    -----
    GridEdgeWarning
        If the best alpha may lie beyond the given ``alphas``.
    ConvergenceWarning
        If a fit misses ``tol``.
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    validation = Validation.of(spec.loss, cv, groups, metric, random_state, n_jobs, progress)
    inputs = Inputs(X, y, sample_weight, offset, strata)
    data: Data
    if reducer := reducer_of(inputs, spec.loss, progress):
        check_alphas(alphas)  # before a pass is spent
        data, checked = check_stream(spec, reducer, *_streamed_folds(validation))
    else:
        data, checked = check_problem(inputs, spec, chooses=True)
    grid = check_alphas(alphas, data.n_columns)
    return cross_validate(path_learner(data, checked, validation, count_alphas(grid)), grid)


def _streamed_folds(validation: Validation) -> tuple[int, int]:
    """Return the number of folds, and the key that deals rows into them."""
    if validation.groups is not None or not isinstance(validation.cv, Integral):
        raise ValueError("groups, or a cv other than a count, need the rows in memory")
    if not validation.metric.is_mean:
        raise ValueError(f"metric={validation.metric.name!r} needs the rows in memory")
    n_folds = check_count(validation.cv, "cv", 2, _MOST_STREAMED_FOLDS)
    return n_folds, int(validation.rng.integers(2**63))


def cross_validate(learner: PathLearner, alphas: int | Floats) -> CrossValidation:
    """Do the work of `cv_path` on validated inputs."""
    return summarise_path(learner.model, learner.metric, *search_grid(learner, alphas))


def summarise_path(model: Model, metric: Metric, grid: Floats, risks: Floats) -> CrossValidation:
    """Average the risks of `Learner.risks` over the folds, and choose alpha."""
    variant = best_variant(risks)
    fold_risk = risks[:, variant]
    risk, risk_se = fold_risk.mean(axis=0), standard_error(fold_risk)
    best = float(grid[np.argmin(risk)])
    sign = -1 if model.penalty.counts_columns else 1  # fewer columns are the more cautious
    cautious = sign * one_standard_error(sign * grid, risk, risk_se)
    return CrossValidation(
        grid, risk, risk_se, best, cautious, fold_risk, metric.name, model.relax[variant]
    )


def best_variant(risks: Floats) -> int:
    """Return the place of the best ``relax``, given the risks that `search_grid` returns."""
    return int(risks.mean(axis=0).min(axis=1).argmin())


def standard_error(fold_risk: Floats) -> Floats:
    """Return the standard error of the mean over the first axis; NaN for a single fold."""
    if len(fold_risk) == 1:
        return np.full(fold_risk.shape[1:], np.nan)
    unit = fold_risk.max() or 1.0  # the squares of risks could overflow
    return np.asarray(unit * (fold_risk / unit).std(axis=0, ddof=1) / np.sqrt(len(fold_risk)))


def repeated_error(fold_risk: Floats, repeats: int) -> Floats:
    """Do as `standard_error` does, for folds that were dealt several times over the same rows."""
    return np.asarray(
        np.mean([standard_error(one) for one in np.split(fold_risk, repeats)], axis=0)
    )


def one_standard_error(alphas: Floats, risk: Floats, risk_se: Floats) -> float:
    """Return the largest alpha within one standard error of the least risk, in any grid order."""
    best = np.argmin(risk)
    return float(alphas[risk <= risk[best] + np.nan_to_num(risk_se[best])].max())
