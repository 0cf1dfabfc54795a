"""What the cross-validated estimators share."""

from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.summary import Summary
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import check_count, check_jobs, check_random_state, finite_array
from regscale.estimators.base import LinearModel, check_choice
from regscale.models.model import Model, check_alphas, check_model
from regscale.selection.cross_validation import one_standard_error, standard_error
from regscale.selection.folds import make_folds
from regscale.selection.grid import search_grid
from regscale.selection.scoring import Scorer
from regscale.selection.subsamples import whole_training_set
from regscale.solvers.options import Fit, warn_unconverged

LOSSES: dict[str | None, str] = {
    None: "squared",
    "neg_mean_squared_error": "squared",
    "neg_mean_absolute_error": "absolute",
}
RULES = ("min", "1se")


class PathCV(LinearModel):
    """Cross-validates a path for each ``l1_ratio``, then refits the best on all the rows."""

    _model_name = "elastic_net"

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose alpha and refit. Rows with one label in ``groups`` stay in one fold."""
        source, _ = self._source(X, y, sample_weight)
        check_choice(self.scoring, "scoring", tuple(LOSSES))
        check_choice(self.rule, "rule", RULES)
        models, alphas, loss = self._models(), check_alphas(self.alphas), LOSSES[self.scoring]
        curves, everything = fold_risks(
            source,
            models,
            alphas,
            splitter(self.cv, source, groups),
            groups,
            loss=loss,
            eps=self.eps,
            threads=check_jobs(self.n_jobs),
            random_state=self.random_state,
            progress=bool(self.verbose),
        )
        best = int(np.argmin([risk.mean(axis=0).min() for _, risk in curves]))
        grid, risk = curves[best]
        self.alpha_ = choose_alpha(grid, risk.mean(axis=0), standard_error(risk), self.rule)
        self.l1_ratio_ = models[best].l1_ratio
        self._store_curves(curves, loss, shared_grid=not isinstance(alphas, int))
        self._refit(models[best], source, everything)
        return self

    def _refit(
        self, model: Model, source: Dataset | Summary, everything: Dataset | Moments
    ) -> None:
        self._store_single(refit(model, source, everything, self.alpha_))

    def _models(self) -> list[Model]:
        options, ratios = self._options(), np.atleast_1d(finite_array(self.l1_ratio, "l1_ratio"))
        if ratios.ndim != 1 or ratios.size == 0:
            raise ValueError(f"l1_ratio must be a number or a list of them, got {self.l1_ratio!r}")
        delta = getattr(self, "delta", None)
        return [check_model(self._model_name, options, l1_ratio=r, delta=delta) for r in ratios]

    def _store_curves(
        self, curves: list[tuple[Floats, Floats]], loss: str, shared_grid: bool
    ) -> None:
        """Stack the curves. A grid that was extended less than another repeats its last alpha."""
        places = np.arange(max(len(grid) for grid, _ in curves))
        grids = np.array([grid.take(places, mode="clip") for grid, _ in curves])
        risks = np.array([risk.T.take(places, axis=0, mode="clip") for _, risk in curves])
        self.alphas_ = grids[0] if shared_grid or len(curves) == 1 else grids
        names = ("mse_path_", "mae_path_") if loss == "squared" else ("mae_path_", "mse_path_")
        setattr(self, names[0], risks[0] if len(curves) == 1 else risks)
        self.__dict__.pop(names[1], None)


def refit(
    model: Model, source: Dataset | Summary, everything: Dataset | Moments, alpha: float
) -> Fit:
    """Fit one alpha to what `fold_risks` returned."""
    fit = model.fit(everything, np.array([alpha]))
    if not fit.converged[0] and isinstance(source, Dataset) and alpha * model.l1_ratio == 0:
        fit = model.fit(source, np.array([alpha]))  # too ill-conditioned for moments
    warn_unconverged(fit.converged, model.options)
    return fit


def splitter(cv: Any, source: Dataset | Summary, groups: ArrayLike | None) -> Any:
    """Read a count as scikit-learn does: consecutive folds, or folds of whole groups."""
    cv = 5 if cv is None else cv
    if not isinstance(cv, Integral) or isinstance(source, Summary):
        return cv
    return (KFold if groups is None else GroupKFold)(check_count(cv, "cv", 2))


def choose_alpha(alphas: Floats, risk: Floats, risk_se: Floats, rule: str) -> float:
    """Apply the rule "min" or "1se"."""
    if rule == "min":
        return float(alphas[np.argmin(risk)])
    if np.isnan(risk_se).any():
        raise ValueError("rule='1se' needs a standard error, so cv must have several splits")
    return one_standard_error(alphas, risk, risk_se)


def fold_risks(
    source: Dataset | Summary,
    models: list[Model],
    alphas: int | Floats,
    cv: Any,
    groups: ArrayLike | None,
    *,
    loss: str,
    eps: float | None = None,
    threads: int = 1,
    random_state: Seed = None,
    progress: bool = False,
) -> tuple[list[tuple[Floats, Floats]], Dataset | Moments]:
    """Return each model's alphas and (fold, alpha) risks, and all the data ready for a refit.

    On tall data the models and the refit share one pass over X.
    """
    # Only a summary's folds are random. They too are reproducible by default.
    rng = check_random_state(0 if random_state is None else random_state)
    folds = make_folds(source, cv, groups, rng)
    count = (alphas if isinstance(alphas, int) else len(alphas)) * len(folds.splits) * len(models)
    shared = Scorer(source, models[0], folds, count, loss, threads)
    curves = []
    for model in models:
        scorer = copy(shared)
        scorer.model = model
        grid, risks = search_grid(
            scorer,
            lambda number: whole_training_set(folds.splits[number]),
            alphas,
            eps,
            threads,
            "cross-validation" if progress else None,
        )
        curves.append((grid, risks[:, 0]))
    return curves, shared.everything()
