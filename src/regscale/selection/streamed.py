"""Held-out risks of rows that stay out of memory."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.stream import HeldOut, RowStream
from regscale.data.types import Floats, Indices
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.models.streams import stream_solver
from regscale.selection.grid import Edges, settle_grid
from regscale.selection.metrics import Metric
from regscale.selection.scoring import Validation, held_out_risk, require_weight
from regscale.solvers.options import Doubts, Fit, warn_of_doubts


class StreamScorer:
    """Does for a stream what `Scorer` does for rows. Every fold is fitted in the same passes."""

    def __init__(self, source: RowStream, loss: Loss, validation: Validation) -> None:
        self.source, self.loss, self.metric = source, loss, validation.metric
        self.folds = stream_folds(source, validation.cv)
        self.doubts: list[Doubts] = []
        self._weights = np.array([source.weight - source.training(k)[0] for k in self.folds])
        require_weight(int(self._weights.min() > 1e-12 * source.weight), 1, "held-out")

    def risks(self, model: Model, alphas: Floats) -> Floats:
        """Return the held-out risks, of shape (n_folds, 1, n_alphas)."""
        fits = stream_solver(self.source, model).fit_splits(self.folds, alphas)
        self.doubts += map(Doubts.of, fits)
        (sums,) = self.source.total(partial(_risk_sums, self.folds, fits, self.loss, self.metric))
        return np.asarray(sums / self._weights[:, None])[:, None]


def stream_folds(stream: RowStream, count: int) -> list[HeldOut]:
    """Share out the cells, whose number ``count`` divides, in their order."""
    return list(map(tuple, np.arange(stream.n_cells).reshape(count, -1).tolist()))


def search_stream(
    scorer: StreamScorer, model: Model, alphas: int | Floats, eps: float | None = None
) -> tuple[Floats, Floats]:
    """Do as `search_grid` does."""
    edges = Edges(stream_solver(scorer.source, model), None)
    found = settle_grid(edges, alphas, eps, partial(scorer.risks, model))
    doubts, scorer.doubts = scorer.doubts, []
    warn_of_doubts(doubts, model.options)
    return found


def _risk_sums(
    folds: Sequence[HeldOut],
    fits: Sequence[Fit],
    loss: Loss,
    metric: Metric,
    data: Dataset,
    cells: Indices,
) -> list[Floats]:
    sums, weights = np.zeros((len(fits), len(fits[0].coefs))), data.shares() * data.weight
    for own, fold, fit in zip(sums, folds, fits, strict=True):
        if (rows := np.flatnonzero(np.isin(cells, fold) & (weights > 0))).size:
            own += weights[rows].sum() * held_out_risk(data, rows, fit, loss, metric)
    return [sums]
