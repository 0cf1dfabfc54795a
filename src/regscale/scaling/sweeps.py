"""Cross-validation at several training sizes."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from regscale import plots
from regscale.data.base import Data
from regscale.data.inputs import Inputs
from regscale.data.limits import require_room
from regscale.data.results import describe
from regscale.data.types import Floats, Indices, Matrix, Seed
from regscale.data.validation import check_count, finite_array
from regscale.models.arguments import (
    FitSettings,
    ModelSpec,
    check_alphas,
    check_problem,
    count_alphas,
)
from regscale.models.model import Model
from regscale.models.table import DEFAULT_FAMILY, Family
from regscale.runtime.warnings import warn
from regscale.scaling.trend import estimate_trend
from regscale.selection.cross_validation import repeated_error
from regscale.selection.folds import Folds, make_folds, union
from regscale.selection.grid import search_grid
from regscale.selection.learner import Learner, Validation
from regscale.selection.path_learner import PathLearner
from regscale.selection.risk_result import RiskResult
from regscale.selection.subsamples import Step, exact_steps, nearest_steps
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regscale.selection.predicting_learner import Predicting
    from regscale.selection.term_search import TermSearch

_DEFAULT_SIZES = 8
_MOST_REPEATS = 100_000
_FEWEST_ROWS = 16
_FEWEST_SUMMARY_ROWS = 100  # a summary's sizes go on halving down to this


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(RiskResult):
    """Held-out risk, by training size and alpha.

    Attributes
    ----------
    sizes : ndarray of shape (n_sizes,)
        Training rows, rising.
    alphas : ndarray of shape (n_alphas,)
        Falling.
    risk, risk_se : ndarray of shape (n_sizes, n_alphas)
        The mean over folds and repeats, and the standard error over folds. Repeats reuse the
        rows, so they do not shrink it. It is NaN for a single split.
    best_alpha : ndarray of shape (n_sizes,)
        The alpha of least risk at each size.
    exponent : float
        The best alpha moves about as ``size ** exponent``. It is shrunk toward zero unless the
        data supports it.
    exponent_interval : tuple of float
        A 90% interval, infinite if there is only one size.
    fold_risk : ndarray of shape (repeats * n_folds, n_sizes, n_alphas)
    metric : str
        What the risk measures, as in `cv_path`.
    """

    sizes: Indices
    alphas: Floats
    risk: Floats
    risk_se: Floats
    best_alpha: Floats
    exponent: float
    exponent_interval: tuple[float, float]
    fold_risk: Floats
    metric: str = "mse"

    def __repr__(self) -> str:
        return describe(
            type(self).__name__,
            sizes=self.sizes,
            best_alpha=self.best_alpha,
            exponent=self.exponent,
            exponent_interval=self.exponent_interval,
        )

    def to_frame(self) -> "DataFrame":
        """Return a row for each size and alpha, with its risk and standard error."""
        import pandas as pd

        return pd.DataFrame(
            {
                "size": np.repeat(self.sizes, len(self.alphas)),
                "alpha": np.tile(self.alphas, len(self.sizes)),
                "risk": self.risk.ravel(),
                "risk_se": self.risk_se.ravel(),
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the risk against alpha at each size, or without an alpha against size."""
        if np.isnan(self.alphas).all():
            risk, error = self.risk[:, 0], self.risk_se[:, 0]
            series = plots.Series(self.sizes, risk, risk - error, risk + error)
            return plots.draw_learning_curve(series, units=self._units, ax=ax)
        return plots.draw_risk(
            self.alphas, self.risk, risk_se=self.risk_se, sizes=self.sizes, units=self._units, ax=ax
        )


def sweep(
    X: Matrix,
    y: ArrayLike | None = None,
    *,
    model: Any = "lasso",
    family: Family = DEFAULT_FAMILY,
    strata: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    metric: str | None = None,
    sizes: ArrayLike | None = None,
    repeats: int = 5,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    alphas: int | ArrayLike = 100,
    l1_ratio: float | None = None,
    relax: float | None = None,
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
) -> Sweep:
    """Measure the held-out risk at each size and alpha: by default MSE, in the units of y squared.

    Each fold's training rows are shuffled, and every size takes the first so many, so the
    subsamples are nested. All are scored on the whole held-out fold.

    Parameters
    ----------
    sizes : array of int, optional
        Training rows, at most as many as the smallest fold trains on. By default that many,
        halved up to seven times. A summary comes as near as its blocks allow.
    repeats : int, default 5
        Each shuffles the subsamples anew, and the folds too if ``cv`` is a count.
    model : str or estimator, default "lasso"
        As in `forecast`, or "subset". An estimator has one alpha, which is NaN.
    X, y, cv, groups, alphas, l1_ratio, delta, fit_intercept, standardize, sample_weight
        As in `cv_path`.
    family, strata, bounds, offset, metric, relax, blocks
    penalty_factor, positive, tol, max_iter, n_jobs, random_state, progress
        As in `cv_path`.

    Returns
    -------
    Sweep
    """
    settings = FitSettings(
        fit_intercept, standardize, penalty_factor, positive, tol, max_iter, bounds
    )
    spec = ModelSpec(model, family, l1_ratio, relax, blocks, delta, settings)
    inputs = Inputs(X, y, sample_weight, offset, strata)
    validate = Validation.given(cv, groups, metric, random_state, n_jobs, progress)
    if not spec.is_ours:
        from regscale.selection.predicting_learner import Predicting

        task = Predicting.of(inputs, spec)
        return sweep_estimator(task, task.validation(validate), sizes, repeats)
    data, checked = check_problem(inputs, spec)
    grid = check_alphas(alphas, data.n_columns)
    return run_sweep(data, checked, grid, validate(spec.loss), sizes, repeats)


class Subsamples:
    """The nested training sets of each split, all fixed by the seed."""

    def __init__(
        self,
        folds: Folds,
        sizes: ArrayLike | None,
        rng: np.random.Generator,
        most: int | None = None,
    ) -> None:
        """Without ``sizes``, the largest is halved again and again, to give at ``most`` so many."""
        self.folds = folds
        self._seeds = rng.integers(2**63, size=len(self.folds.splits))
        self._summarised = not folds.cells and not len(folds.loose)  # a summary has no rows to list
        pools = [self.folds.size(union(split.stripes)) for split in self.folds.splits]
        # A summary's folds vary in size by chance, and its sizes are means over them.
        self._largest = int(np.ceil(np.mean(pools))) if self._summarised else min(pools)
        self._wanted = (
            self._default_sizes()[-(most or 0) :] if sizes is None else self._check_sizes(sizes)
        )
        self.sizes = self._wanted
        if self._summarised:
            reached = [
                np.cumsum([self.folds.size(added) for added, _ in self.steps(number)])
                for number in range(len(pools))
            ]
            means = np.round(np.mean(reached, axis=0)).astype(np.intp)
            self.sizes, distinct = np.unique(means, return_index=True)
            self._wanted = self._wanted[distinct]

    def steps(self, number: int) -> list[Step]:
        """Return the training sets of one split, from the smallest."""
        split = self.folds.splits[number]
        if self._summarised:
            return nearest_steps(self.folds, split, self._wanted, self._largest)
        rng = np.random.default_rng(self._seeds[number])
        return exact_steps(self.folds, split, self._wanted, rng)

    def _default_sizes(self) -> Indices:
        halvings = np.arange(max(self._largest.bit_length(), 1))
        sizes = self._largest >> halvings
        keep = (halvings < _DEFAULT_SIZES) & (sizes >= _FEWEST_ROWS)
        keep |= (halvings == 0) | ((halvings == 1) & (sizes >= 2))
        if self._summarised:
            keep |= sizes >= _FEWEST_SUMMARY_ROWS
        return sizes[keep][::-1].astype(np.intp)

    def _check_sizes(self, sizes: ArrayLike) -> Indices:
        values = np.atleast_1d(finite_array(sizes, "sizes"))
        if values.ndim != 1 or values.size == 0 or values.min() < 1 or (values % 1).any():
            raise ValueError("sizes must be a list of whole numbers of rows, each at least 1")
        if values.max() > self._largest:
            raise ValueError(
                f"sizes count training rows, and cv leaves only {self._largest} to train on; "
                f"got {values.max():.0f}"
            )
        return np.unique(values).astype(np.intp)


def run_sweep(
    source: Data,
    model: Model,
    alphas: int | Floats,
    validation: Validation,
    sizes: ArrayLike | None = None,
    repeats: int = 5,
    eps: float | None = None,
) -> Sweep:
    """Do the work of `sweep` on validated inputs. A grid first falls by ``eps``, if given."""
    repeats, count = check_count(repeats, "repeats", high=_MOST_REPEATS), count_alphas(alphas)
    n_folds = validation.cv if isinstance(validation.cv, int) else 1
    n_sizes = _DEFAULT_SIZES if sizes is None else np.size(sizes)
    require_room(
        min(n_folds, source.n_rows) * repeats * n_sizes * count,
        "the risks of every fold",
        "use fewer repeats, sizes or alphas",
    )
    learner = PathLearner(source, model, validation, count, repeats)
    plan = Subsamples(learner.folds, sizes, validation.rng)
    # The best L1 penalty falls as 1 / sqrt(n), so at huge sizes the usual grid would stop short.
    depth = 0.3 / np.sqrt(plan.sizes[-1])
    eps = eps or (float(depth) if model.penalty.l1_ratio > 0 and depth < 1e-3 else None)
    grid, fold_risk = search_grid(learner, alphas, eps, plan.steps)
    flexible = int(np.sign(model.penalty.size_exponent))
    return _summarise(plan.sizes, grid, fold_risk, repeats, validation, flexible)


def sweep_estimator(
    task: "Predicting",
    validation: Validation,
    sizes: ArrayLike | None,
    repeats: int,
    most: int | None = None,
) -> Sweep:
    """Sweep any estimator. The small sizes at which it fails are left out."""
    from regscale.selection.predicting_learner import PredictingLearner

    plan = _subsamples(task.outcomes, validation, sizes, repeats, most)
    fold_risk = PredictingLearner(task, plan.folds, validation).risks(np.empty(0), plan.steps)
    works = np.asarray(np.isfinite(fold_risk).all(axis=(0, 2)))
    if not works[-1]:
        raise ValueError(f"{task.name} has an infinite {validation.metric.label} on some rows")
    if sizes is not None and not works.all():
        warn(f"{task.name} fails on {plan.sizes[~works].max():,} rows, so that size is left out")
    return _summarise(
        plan.sizes[works], np.array([np.nan]), fold_risk[:, works], repeats, validation
    )


def searches_by_size(
    search: "TermSearch", sizes: ArrayLike | None, repeats: int, most: int | None = None
) -> tuple[Indices, list["TermSearch"]]:
    """Return rising sizes, and for each a search whose folds train on so many rows.

    They are kept, and draw from a copy of the generator, so no question changes another's answer.
    """
    if (
        key := (None if sizes is None else tuple(np.ravel(sizes)), repeats, most)
    ) not in search.by_size:
        validation = replace(search.validation, rng=deepcopy(search.line.validation.rng))
        plan = _subsamples(search.data, validation, sizes, repeats, most)
        by_size = zip(*Learner(plan.folds).listed_fits(plan.steps), strict=True)
        listed = (replace(validation, cv=pairs, groups=None) for pairs in by_size)
        search.by_size[key] = plan.sizes, [replace(search, validation=each) for each in listed]
    rising, searches = search.by_size[key]
    return rising, searches


def sweep_terms(search: "TermSearch", kind: str, sizes: ArrayLike | None, repeats: int) -> Sweep:
    """Sweep curves or pairs. A size's path stops soon after its minimum, and then is flat."""
    rising, searches = searches_by_size(search, sizes, repeats)
    paths = [path for each in searches if (path := each.tune(kind).path)]
    ends = np.concatenate([path.alphas for path in paths])
    grid = np.geomspace(ends.max(), ends.min(), 4 * max(len(path.alphas) for path in paths))
    by_size = [[np.interp(-grid, -p.alphas, fold) for fold in p.fold_risk] for p in paths]
    return _summarise(rising, grid, np.swapaxes(by_size, 0, 1), repeats, search.validation, -1)


def _subsamples(
    data: Data, validation: Validation, sizes: ArrayLike | None, repeats: int, most: int | None
) -> Subsamples:
    repeats = check_count(repeats, "repeats", high=_MOST_REPEATS)
    folds = make_folds(data, validation.cv, validation.groups, validation.rng, repeats)
    return Subsamples(folds, sizes, validation.rng, most)


def _summarise(
    sizes: Indices,
    grid: Floats,
    fold_risk: Floats,
    repeats: int,
    validation: Validation,
    flexible: int = 0,
) -> Sweep:
    risk = fold_risk.mean(axis=0)
    risk_se = repeated_error(fold_risk, repeats)
    trend = estimate_trend(sizes, np.nan_to_num(grid), fold_risk, flexible=flexible)
    best, metric = grid[risk.argmin(axis=1)], validation.metric.name
    return Sweep(
        sizes, grid, risk, risk_se, best, trend.exponent, trend.interval, fold_risk, metric
    )
