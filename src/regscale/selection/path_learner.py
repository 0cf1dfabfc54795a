"""Our own models as learners: a path of alphas is fitted to each training set."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from regscale.data.base import Data
from regscale.data.centring import require_representable
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, measure_sets
from regscale.data.summary import Summary
from regscale.data.types import Floats, Indices
from regscale.losses import Loss
from regscale.models.arguments import FitSettings, ModelSpec
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.runtime.threads import poll
from regscale.selection.assessment import Predicted
from regscale.selection.cell_moments import CellMoments
from regscale.selection.folds import Folds, Subset, make_folds
from regscale.selection.learner import Learner, Validation, require_weight
from regscale.selection.metrics import Metric
from regscale.selection.subsamples import Step, training_set
from regscale.solvers.base import Solver
from regscale.solvers.options import Doubts, Fit, warn_of_doubts
from regscale.solvers.quadratic.routes import gram_pays

HALF_SAMPLES = 20
_EXCLUDES_ALL = 1e150  # an alpha past the entry of any standardised column that float64 can square
_SPARE_ENTRIES = 2**21  # memory that moments may take, however small X is
_BLOCK_ENTRIES = 2**20
_FEWEST_ALPHAS_A_BLOCK = 8


class PathLearner(Learner):
    """A model on folds of some rows. Several values of ``relax`` take the place of sizes.

    Where they are enough and cheaper, the moments of the folds' cells stand for the rows.
    ``repeats`` is as in `make_folds`. About ``n_alphas`` solutions are expected of each split.
    """

    def __init__(
        self,
        data: Data,
        model: Model,
        validation: Validation,
        n_alphas: int,
        repeats: int | None = None,
    ) -> None:
        self.data, self.model, self.validation = data, model, validation
        self.metric = validation.metric
        self.doubts: list[Doubts] = []  # about the fits so far, for `warn_of_doubts`
        super().__init__(self._deal(repeats), validation.threads, validation.progress)
        self.n_solutions = n_alphas * len(self.folds.splits)
        cells = []
        if isinstance(data, Summary):
            cells = [block for level in data.blocks for block in level]
        elif isinstance(data, Dataset) and _moments_pay(data, model, self.folds, self.n_solutions):
            cells = measure_sets(data, self.folds.cells, validation.threads)
        self._cells = CellMoments(data, self.folds, cells) if cells else None

    def with_model(self, model: Model) -> Self:
        """Return a learner on the same folds, for another model with the same loss."""
        other = copy(self)
        other.model, other.doubts = model, []
        return other

    def everything(self) -> Dataset | Moments:
        """Return all the data, without another pass over it."""
        if self._cells is None:
            return self.data.whole()  # type: ignore[no-any-return]
        total = self._cells.of_all()
        if isinstance(self.data, Dataset):
            require_representable(self.data, total.scatter.diagonal() / total.weight)
        return total

    def solver(self) -> Solver:
        """Bind the model to all the rows."""
        return self.model.solver(self.everything(), self.n_solutions)

    def warn_of_doubts(self) -> None:
        """Warn once of the fits so far that did not converge."""
        doubts, self.doubts = self.doubts, []
        warn_of_doubts(doubts, self.model.options)

    def fold_fits(self, alpha: float) -> list[Fit]:
        """Return the fit to each split's training rows."""
        fits = self.over_folds(lambda steps, _: next(self._fits(np.array([alpha]), steps)))
        return [fit.on_all_columns(self.data.n_columns) for fit in fits]

    def null_risks(self) -> Floats:
        """Return each fold's risk with no columns."""
        spec = ModelSpec("lasso", self.model.family, settings=FitSettings(standardize=True))
        null = self.with_model(spec.check(self.data.n_columns))
        return null.risks(np.array([_EXCLUDES_ALL]))[:, 0, 0]

    def predict_held_out(self, alpha: float) -> Predicted:
        """Predict each held-out row from the fold that did not train on it."""
        data, parts = self.data.rows("held-out predictions need rows"), []
        for split, fit in zip(self.folds.splits, self.fold_fits(alpha), strict=True):
            parts.append(
                predict_rows(data.take(self.folds.sorted_rows(split.test)), fit, self.loss)
            )
        return Predicted.pool(parts)

    def half_fits(self, alpha: float, groups: Indices | None = None) -> list[Fit]:
        """Fit random halves of the rows, to see how surely each column is selected.

        Halves vary about the whole sample as much as bootstrap samples do, so alpha stays as it is.
        """
        halves = replace(self.validation, cv=2, groups=groups)
        return PathLearner(self.data, self.model, halves, 1, HALF_SAMPLES // 2).fold_fits(alpha)

    @property
    def loss(self) -> Loss:
        """The model's loss."""
        return self.model.loss

    def _deal(self, repeats: int | None) -> Folds:
        if not self.metric.uses_moments:
            self.data.rows(f"the {self.metric.label} needs each row's residual")
        validation = self.validation
        return make_folds(self.data, validation.cv, validation.groups, validation.rng, repeats)

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        risk_of, risks = self._judge(test), []
        for fit in self._fits(values, steps):
            risks.append(risk_of(fit))
            self.doubts.append(Doubts.of(fit))
        return np.array(risks)

    def _judge(self, test: Subset) -> Callable[[Fit], Floats]:
        if self._cells and self.metric.uses_moments:
            moments = self._cells.of(test)
            require_weight(moments.n_rows, moments.weight, "held-out")
            return lambda fit: (
                moments if fit.columns is None else moments.select(fit.columns)
            ).mean_squared_error(fit.coefs, fit.intercepts)
        data, rows = self.data.rows(""), self.folds.sorted_rows(test)
        weight = len(rows) if data.weights is None else data.weights[rows].sum()
        require_weight(len(rows), weight, "held-out")
        return lambda fit: held_out_risk(data, rows, fit, self.loss, self.metric)

    def _fits(self, alphas: Floats, steps: list[Step]) -> Iterator[Fit]:
        model, measured = self.model, self._cells and self._cells.of_steps(steps)
        closed_form = (model.penalty.strengths(alphas, 1)[0] == 0) | any(model.relax)
        for count in range(1, len(steps) + 1):
            if measured:
                fits = _fit(model, next(measured), alphas)
                # Moments square the condition number. The rows may still give a sure answer.
                if fits[0].converged[closed_form].all() or isinstance(self.data, Summary):
                    yield from fits
                    continue
            rows = self.folds.sorted_rows(training_set(steps[:count]))
            yield from _fit(model, self.data.rows("").take(rows), alphas)


def predict_rows(rows: Dataset, fit: Fit, loss: Loss) -> Predicted:
    """Set a fit's first solution beside the outcomes of some rows."""
    eta = linear_predictors(rows.X, fit.coefs, fit.intercepts, rows.offset)[0]
    return Predicted.beside(loss, rows, eta)


def _fit(model: Model, train: Dataset | Moments, alphas: Floats) -> list[Fit]:
    require_weight(train.n_rows, train.weight, "training")
    return model.solver(train, len(alphas)).fits(alphas)


def _moments_pay(data: Dataset, model: Model, folds: Folds, n_solutions: int) -> bool:
    """Say whether the cells' moments fit in about the memory of X, and save time."""
    entries = (len(folds.cells) + 4) * (data.n_columns + 1) ** 2
    room = max(data.X.size, _SPARE_ENTRIES)
    return (
        model.loss.uses_moments
        and n_solutions > 0
        and len(folds.cells) > 0
        and entries <= room
        and gram_pays(data, n_solutions)
    )


def held_out_risk(data: Dataset, rows: Indices, fit: Fit, loss: Loss, metric: Metric) -> Floats:
    """Score each solution on the given rows, reading only the columns that some solution uses.

    A likelihood that spans rows is scored by what these add to that of the others: the grouped
    partial likelihood of Verweij and van Houwelingen.
    """
    if not (loss.spans_rows and metric.is_mean):
        return _risk_on(data, rows, fit, loss, metric)
    shares, every = data.shares(), np.arange(data.n_rows, dtype=np.intp)
    whole, others = (_risk_on(data, k, fit, loss, metric) for k in (every, np.delete(every, rows)))
    return np.asarray(others + (whole - others) / shares[rows].sum())


def _risk_on(data: Dataset, rows: Indices, fit: Fit, loss: Loss, metric: Metric) -> Floats:
    used = np.flatnonzero(fit.used_columns())
    columns = used if fit.columns is None else fit.columns[used]
    test = data.take(rows if data.weights is None else rows[data.weights[rows] > 0], columns)
    step = max(_FEWEST_ALPHAS_A_BLOCK, _BLOCK_ENTRIES // (test.n_rows * fit.intercepts[0].size))
    risks = []
    for start in range(0, len(fit.coefs), step):
        poll()
        part = slice(start, start + step)
        eta = linear_predictors(
            test.X, fit.coefs[part][..., used], fit.intercepts[part], test.offset
        )
        risks.append(metric.risk(loss, test, eta))
    return np.concatenate(risks)
