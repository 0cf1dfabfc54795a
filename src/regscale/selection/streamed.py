"""Held-out risks of rows that stay out of memory."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.losses import Loss
from regscale.selection.grid import Edges, settle_grid
from regscale.selection.metrics import Metric
from regscale.selection.scoring import held_out_risk, require_weight
from regscale.solvers.newton.streamed import StreamedSolver
from regscale.solvers.options import Doubts, Fit, warn_of_doubts


def search_stream(
    solver: StreamedSolver, metric: Metric, alphas: int | Floats
) -> tuple[Floats, Floats]:
    """Do as `search_grid` does. Every fold is fitted in the same passes, and scored in one more."""
    stream, doubts = solver.stream, list[Doubts]()
    held_out = [stream.weight - stream.training(fold)[0] for fold in range(stream.n_folds)]
    require_weight(int(min(held_out) > 1e-12 * stream.weight), 1, "held-out")

    def evaluate(grid: Floats) -> Floats:
        fits = solver.fit_folds(grid)
        doubts.extend(map(Doubts.of, fits))
        (sums,) = stream.total(partial(_risk_sums, fits, solver.loss, metric))
        return np.asarray(sums / np.array(held_out)[:, None])[:, None]

    found = settle_grid(Edges(solver, None), alphas, None, evaluate)
    warn_of_doubts(doubts, solver.options)
    return found


def _risk_sums(
    fits: Sequence[Fit], loss: Loss, metric: Metric, data: Dataset, folds: Indices
) -> list[Floats]:
    sums, weights = np.zeros((len(fits), len(fits[0].coefs))), data.shares() * data.weight
    for fold, fit in enumerate(fits):
        if (rows := np.flatnonzero((folds == fold) & (weights > 0))).size:
            sums[fold] = weights[rows].sum() * held_out_risk(data, rows, fit, loss, metric)
    return [sums]
