"""A model of rows that stay out of memory, as a learner."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.moments import merge
from regscale.data.stream import HeldOut, RowStream
from regscale.data.summary import Summary
from regscale.data.types import Floats, Indices
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.selection.assessment import Predicted
from regscale.selection.folds import Folds, Split, Subset
from regscale.selection.learner import StepsOf, Validation, require_weight
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import HALF_SAMPLES, PathLearner, held_out_risk, predict_rows
from regscale.solvers.newton.streamed import StreamedSolver
from regscale.solvers.options import Doubts, Fit

_MOST_PREDICTIONS = 2_000_000  # rows times outputs


class StreamLearner(PathLearner):
    """Passes are dear, so every fold is fitted and scored in the same ones."""

    data: RowStream

    def risks(self, values: Floats, steps_of: StepsOf | None = None) -> Floats:
        """Return the held-out risks, of shape (n_folds, 1, n_alphas)."""
        stream, folds = self.data, self._held_out
        weights = np.array([stream.weight - stream.training(cells)[0] for cells in folds])
        require_weight(int(weights.min() > 1e-12 * stream.weight), 1, "held-out")
        fits = self.solver().fit_splits(folds, values)
        self.doubts += map(Doubts.of, fits)
        (sums,) = stream.total(partial(_risk_sums, folds, fits, self.loss, self.metric))
        return np.asarray(sums / weights[:, None])[:, None]

    def solver(self) -> StreamedSolver:
        """Bind the model to the stream."""
        return StreamedSolver(self.data, self.loss, self.model.options)

    def fold_fits(self, alpha: float) -> list[Fit]:
        """Return the fit to each split's training rows."""
        return self.solver().fit_splits(self._held_out, np.array([alpha]))

    def null_risks(self) -> Floats:
        """Return each fold's risk with no columns. For classes, their counts give it."""
        stream, folds = self.data, self._held_out
        if not self.loss.has_classes or stream.outcomes().offset is not None:
            return super().null_risks()
        risks = []
        for fold in folds:
            trained, tested = stream.outcomes(fold), stream.outcomes(_others(fold, stream.n_cells))
            if self.loss.missing_outcomes(trained).size:
                return super().null_risks()
            eta = np.asarray(self.loss.null_intercept(trained))[None, ..., None] + 0 * tested.y
            risks.append(self.metric.risk(self.loss, tested, eta)[0])
        return np.array(risks)

    def predict_held_out(self, alpha: float, summary: Summary | None = None) -> Predicted:
        """Predict the held-out rows, or a uniform sample of them if they are very many.

        A ``summary`` that was dealt by the stream's key saves the passes that fit the folds.
        """
        stream, folds = self.data, self._held_out
        if summary is None:
            fits = self.fold_fits(alpha)
        else:
            slots = [merge(blocks) for blocks in zip(*summary.levels, strict=True)]
            trained = [merge(m for k, m in enumerate(slots) if k not in fold) for fold in folds]
            fits = [self.model.fit(rows, np.array([alpha])) for rows in trained]
            fits = [fit.on_all_columns(stream.n_columns) for fit in fits]
        share = _MOST_PREDICTIONS / (stream.n_rows * fits[0].intercepts.size)
        found = stream.gather(partial(_predictions, folds, fits, self.loss), share)
        return Predicted.pool([Predicted.join(found[k :: len(folds)]) for k in range(len(folds))])

    @property
    def _held_out(self) -> list[HeldOut]:
        return [tuple(split.test.cells.tolist()) for split in self.folds.splits]

    def _deal(self, repeats: int | None) -> Folds:
        """Share out the stream's cells, which are random already, in their order."""
        cells = np.arange(self.data.n_cells, dtype=np.intp)
        splits = [Split(Subset(own), []) for own in cells.reshape(self.validation.cv, -1)]
        return Folds(splits, np.zeros_like(cells), [])

    def half_fits(self, alpha: float, groups: Indices | None = None) -> list[Fit]:
        """Move the fit to random halves of the cells, all in one pass."""
        rng, n_cells = self.validation.rng, self.data.n_cells
        dealt = [rng.permutation(n_cells).reshape(2, -1) for _ in range(HALF_SAMPLES // 2)]
        halves = [tuple(half) for cells in dealt for half in cells.tolist()]
        return self.solver().step_splits(halves, np.array([alpha]))


def path_learner(data: Data, model: Model, validation: Validation, n_alphas: int) -> PathLearner:
    """Deal the folds in the way that the data allows."""
    kind = StreamLearner if isinstance(data, RowStream) else PathLearner
    return kind(data, model, validation, n_alphas)


def _others(cells: HeldOut, count: int) -> HeldOut:
    return tuple(cell for cell in range(count) if cell not in cells)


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


def _predictions(
    folds: Sequence[HeldOut], fits: Sequence[Fit], loss: Loss, data: Dataset, cells: Indices
) -> list[Predicted]:
    parts = (data.take(np.flatnonzero(np.isin(cells, fold))) for fold in folds)
    return [predict_rows(part, fit, loss) for part, fit in zip(parts, fits, strict=True)]
