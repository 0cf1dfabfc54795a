"""The one cross-validation loop: fit training sets, and score them on held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.centring import require_representable
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, measure_sets
from regscale.data.source import Source, require_rows
from regscale.data.summary import Summary
from regscale.data.types import Floats, Indices
from regscale.data.validation import check_flag, check_jobs, check_random_state
from regscale.losses import Loss
from regscale.models.arguments import Arguments
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.runtime.threads import map_threads, poll
from regscale.selection.cell_moments import CellMoments
from regscale.selection.folds import Folds, Split, Subset, make_folds, union
from regscale.selection.metrics import Metric, check_metric
from regscale.selection.subsamples import Step, whole_training_set
from regscale.solvers.options import Doubts, Fit
from regscale.solvers.quadratic.routes import gram_pays

_SPARE_ENTRIES = 2**21  # memory that moments may take, however small X is
_BLOCK_ENTRIES = 2**20
_FEWEST_ALPHAS_A_BLOCK = 8


@dataclass(frozen=True, eq=False)
class Validation:
    """How rows are held out and scored."""

    cv: Any
    groups: ArrayLike | None
    metric: Metric
    rng: np.random.Generator
    threads: int = 1
    progress: bool = False


def check_validation(arguments: Arguments, loss: Loss) -> Validation:
    """Validate ``metric``, ``random_state``, ``n_jobs`` and ``progress``; keep the splits."""
    return Validation(
        arguments.get("cv", 5),
        arguments.get("groups"),
        check_metric(arguments.get("metric"), loss),
        check_random_state(arguments.get("random_state")),
        check_jobs(arguments.get("n_jobs")),
        check_flag(arguments.get("progress", False), "progress"),
    )


class Scorer:
    """Folds of some rows, on which any model with one loss can be scored.

    Where they are enough and cheaper, the moments of the folds' cells stand for the rows.
    ``repeats`` is as in `make_folds`. About ``n_alphas`` solutions are expected of each split.
    """

    def __init__(
        self,
        source: Source,
        loss: Loss,
        validation: Validation,
        n_alphas: int,
        repeats: int | None = None,
    ) -> None:
        self.source, self.loss, self.validation = source, loss, validation
        self.metric = validation.metric
        if not self.metric.uses_moments:
            require_rows(source, f"the {self.metric.label} needs each row's residual")
        self.folds = make_folds(source, validation.cv, validation.groups, validation.rng, repeats)
        self.n_solutions = n_alphas * len(self.folds.splits)
        self.doubts: list[Doubts] = []  # about the fits so far, for the caller to warn of
        cells = []
        if isinstance(source, Summary):
            cells = [block for level in source.blocks for block in level]
        elif loss.uses_moments and _moments_pay(source, self.folds, self.n_solutions):
            cells = measure_sets(source, self.folds.cells, validation.threads)
        self._cells = CellMoments(source, self.folds, cells) if cells else None

    def everything(self) -> Dataset | Moments:
        """Return all the data, without another pass over it."""
        if self._cells is None:
            assert isinstance(self.source, Dataset)
            return self.source
        total = self._cells.of_all()
        if isinstance(self.source, Dataset):
            require_representable(self.source, total.scatter.diagonal() / total.weight)
        return total

    def risks(
        self, model: Model, alphas: Floats, steps_of: Callable[[int], list[Step]] | None = None
    ) -> Floats:
        """Return the held-out risks, of shape (n_splits, n_sizes, n_alphas).

        ``steps_of`` gives a split's training sets, from its number. By default there is one, of
        all its training rows. Several values of ``relax`` take the place of sizes.
        """

        def score(number: int) -> Floats:
            split = self.folds.splits[number]
            steps = steps_of(number) if steps_of else whole_training_set(split)
            return self._score(model, alphas, steps, split.test)

        label = ("sweep" if steps_of else "cross-validation") if self.validation.progress else None
        numbers = range(len(self.folds.splits))
        return np.array(map_threads(score, numbers, self.validation.threads, label))

    def fold_fits(self, model: Model, alphas: Floats) -> list[tuple[Subset, Fit]]:
        """Return each split's held-out rows, with the fit to its training rows."""

        def fit(split: Split) -> tuple[Subset, Fit]:
            found = next(self._fits(model, alphas, whole_training_set(split)))
            return split.test, found.on_all_columns(self.source.n_columns)

        return map_threads(fit, self.folds.splits, self.validation.threads)

    def _score(self, model: Model, alphas: Floats, steps: list[Step], test: Subset) -> Floats:
        risk_of, risks = self._judge(test), []
        for fit in self._fits(model, alphas, steps):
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
        data, rows = self.source, self.rows(test)
        assert isinstance(data, Dataset)
        weight = len(rows) if data.weights is None else data.weights[rows].sum()
        require_weight(len(rows), weight, "held-out")
        return lambda fit: held_out_risk(data, rows, fit, self.loss, self.metric)

    def _fits(self, model: Model, alphas: Floats, steps: list[Step]) -> Iterator[Fit]:
        taken, measured = list[Subset](), self._cells and self._cells.of_steps(steps)
        closed_form = (model.penalty.strengths(alphas, 1)[0] == 0) | any(model.relax)
        for added, partial in steps:
            taken.append(added)
            if measured:
                fits = _fit(model, next(measured), alphas)
                # Moments square the condition number. The rows may still give a sure answer.
                if fits[0].converged[closed_form].all() or isinstance(self.source, Summary):
                    yield from fits
                    continue
            assert isinstance(self.source, Dataset)
            rows = self.rows(union([*taken, Subset(rows=partial)]))
            yield from _fit(model, self.source.take(rows), alphas)

    def rows(self, subset: Subset) -> Indices:
        """List the rows of a subset, rising."""
        return np.sort(self.folds.rows(subset))


def _fit(model: Model, train: Dataset | Moments, alphas: Floats) -> list[Fit]:
    require_weight(train.n_rows, train.weight, "training")
    return model.solver(train, len(alphas)).fits(alphas)


def _moments_pay(data: Dataset, folds: Folds, n_solutions: int) -> bool:
    """Say whether the cells' moments fit in about the memory of X, and save time."""
    entries = (len(folds.cells) + 4) * (data.n_columns + 1) ** 2
    room = max(data.X.size, _SPARE_ENTRIES)
    return (
        n_solutions > 0
        and len(folds.cells) > 0
        and entries <= room
        and gram_pays(data, n_solutions)
    )


def require_weight(n_rows: int, weight: float, role: str) -> None:
    """Refuse one side of a split that has nothing to fit or to score."""
    if n_rows == 0:
        raise ValueError(f"cv leaves a fold with no {role} rows; use fewer folds or more rows")
    if weight == 0:
        raise ValueError(f"sample_weight is all zero on the {n_rows} {role} rows of a fold")


def held_out_risk(data: Dataset, rows: Indices, fit: Fit, loss: Loss, metric: Metric) -> Floats:
    """Score each solution on the given rows, reading only the columns that some solution uses."""
    used = np.flatnonzero(fit.coefs.reshape(-1, fit.coefs.shape[-1]).any(axis=0))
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
