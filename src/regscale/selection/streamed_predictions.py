"""Held-out predictions of rows that stay out of memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import merge
from regscale.data.stream import HeldOut, RowStream
from regscale.data.summary import Summary
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.models.streams import stream_solver
from regscale.selection.assessment import Predicted
from regscale.selection.streamed import stream_folds
from regscale.solvers.options import Fit

_MOST_PREDICTIONS = 2_000_000  # rows times outputs


def predict_stream(
    stream: RowStream, model: Model, alpha: float, n_folds: int, summary: Summary | None = None
) -> Predicted:
    """Do as `predict_held_out` does, for a uniform sample of the rows if they are very many.

    The folds are fitted from ``summary``, if one was dealt by the stream's key.
    """
    folds, alphas = stream_folds(stream, n_folds), np.array([alpha])
    if summary is None:
        fits = stream_solver(stream, model).fit_splits(folds, alphas)
    else:
        slots = [merge(blocks) for blocks in zip(*summary.levels, strict=True)]
        trained = [merge(m for k, m in enumerate(slots) if k not in fold) for fold in folds]
        fits = [model.fit(rows, alphas).on_all_columns(stream.n_columns) for rows in trained]
    share = _MOST_PREDICTIONS / (stream.n_rows * fits[0].intercepts.size)
    found = stream.gather(partial(_predictions, folds, fits), share)
    fold, y, weights, eta = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    order, starts = np.argsort(fold, kind="stable"), np.bincount(fold).cumsum()[:-1]
    rows = {"weights": weights[order], "classes": stream.classes}
    pooled = Predicted.of(model.loss, y[order], eta[..., order], **rows)
    return replace(pooled, fold_starts=tuple(starts.tolist()))


def _predictions(
    folds: Sequence[HeldOut], fits: Sequence[Fit], data: Dataset, cells: Indices
) -> list[tuple[Indices, Floats, Floats, Floats]]:
    weights, found = np.ones(data.n_rows) if data.weights is None else data.weights, []
    for number, (fold, fit) in enumerate(zip(folds, fits, strict=True)):
        rows = np.flatnonzero(np.isin(cells, fold))
        part = data.take(rows)
        eta = linear_predictors(part.X, fit.coefs, fit.intercepts, part.offset)[0]
        found.append((np.full(len(rows), number), part.y, weights[rows], eta))
    return found
