"""Regressors that cross-validate an elastic-net path."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.types import Floats, Matrix
from regscale.estimators.base import LinearModel
from regscale.estimators.cross_validated import CrossValidated, check_ratios, choose, refit
from regscale.estimators.path_method import check_grid
from regscale.estimators.scorers import Predictions, own_metric, scorer_metric
from regscale.losses import Loss
from regscale.models.arguments import count_alphas
from regscale.models.model import Model
from regscale.selection.cross_validation import best_variant, standard_error
from regscale.selection.grid import search_grid
from regscale.selection.metrics import Metric, check_metric
from regscale.selection.path_learner import PathLearner


class PathCV(CrossValidated, LinearModel):
    """Cross-validates a path for each ``l1_ratio``, then refits the best on all the rows."""

    _model_name = "elastic_net"

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Choose alpha and refit. Rows with one label in ``groups`` stay in one fold."""
        self._search(self._source(X, y, sample_weight)[0], groups, params)
        return self

    def _search(self, source: Data, groups: ArrayLike | None, params: dict[str, Any]) -> None:
        models = [
            self._model(self._model_name, chooses=True, l1_ratio=r)
            for r in check_ratios(self.l1_ratio, "l1_ratio")
        ]
        n_alphas = vars(self).get("n_alphas")
        (alphas, eps), loss = (
            check_grid(self.alphas, n_alphas, self.eps, source.n_columns),
            models[0].loss,
        )
        own = self._own_metric(source, loss)
        metric = own or scorer_metric(self.scoring, Predictions())
        validation = self._validation(source, loss, metric, groups, params)
        # On tall data the models and the refit share one pass over X.
        learner = PathLearner(source, models[0], validation, count_alphas(alphas) * len(models))
        search = search_grid if own else _search_by_scorer
        grids, risks = zip(
            *(search(learner.with_model(model), alphas, eps) for model in models), strict=True
        )
        best = int(np.argmin([risk.mean(axis=0).min() for risk in risks]))
        variant = best_variant(risks[best])
        risks = tuple(risk[:, variant] for risk in risks)
        grid, risk, model = grids[best], risks[best], models[best].variant(variant)
        spread = np.abs(standard_error(risk))  # a scorer's risks may be negative
        self.alpha_ = grid[choose(grid, risk.mean(axis=0), spread, self.rule)]
        self.l1_ratio_ = np.float64(model.penalty.l1_ratio)
        if "relax" in vars(self):
            self.relax_ = np.float64(model.relax[0])
        self._store_curves(grids, risks, learner.metric, not isinstance(alphas, int))
        self._refit(model, learner)

    def _own_metric(self, source: Data, loss: Loss) -> str | Metric | None:
        """Return our metric for ``scoring``, or None if it takes a scikit-learn scorer."""
        return own_metric(self.scoring, loss)

    def _refit(self, model: Model, learner: PathLearner) -> None:
        self._store_single(refit(model, learner, self.alpha_))

    def _store_curves(
        self,
        grids: tuple[Floats, ...],
        risks: tuple[Floats, ...],
        metric: Metric,
        shared_grid: bool,
    ) -> None:
        """Stack the curves. A grid that was extended less than another repeats its last alpha."""
        places = np.arange(max(map(len, grids)))
        alphas = np.array([grid.take(places, mode="clip") for grid in grids])
        paths = np.array([risk.T.take(places, axis=0, mode="clip") for risk in risks])
        self.alphas_ = alphas[0] if shared_grid or len(grids) == 1 else alphas
        self._store_risks(metric, paths[0] if len(grids) == 1 else paths)


def _search_by_scorer(
    learner: PathLearner, alphas: int | Floats, eps: float | None
) -> tuple[Floats, Floats]:
    """Do as `search_grid` does, but let the loss's own metric settle an automatic grid.

    A score has no zero by which to judge that its curve is flat.
    """
    if isinstance(alphas, int):
        settler = learner.with_model(learner.model)
        settler.metric = check_metric(None, learner.loss)
        alphas = search_grid(settler, alphas, eps)[0]
    risks = learner.risks(alphas)
    learner.warn_of_doubts()
    return alphas, risks
