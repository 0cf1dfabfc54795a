"""Fit training sets and score them on held-out rows, from cell moments where that is cheaper."""

from collections.abc import Callable, Iterator

import numpy as np

from regscale.data.centring import require_representable
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, merge
from regscale.data.summary import Summary
from regscale.data.types import Floats, Indices, Mask
from regscale.data.validation import require_finite
from regscale.models.model import Model, require_rows
from regscale.runtime.threads import map_threads, poll
from regscale.selection.folds import Folds, Subset, union
from regscale.selection.subsamples import Step
from regscale.solvers.options import Fit
from regscale.solvers.quadratic.elastic_net import gram_pays

_SPARE_ENTRIES = 2**21  # memory that moments may take, however small X is
_BLOCK_ENTRIES = 2**20


class Scorer:
    """Held-out risks of one model on one set of folds."""

    def __init__(
        self,
        source: Dataset | Summary,
        model: Model,
        folds: Folds,
        n_solutions: int,
        loss: str,
        threads: int,
    ) -> None:
        if loss not in ("squared", "absolute"):
            raise ValueError(f"loss must be 'squared' or 'absolute', got {loss!r}")
        if loss == "absolute":
            require_rows(source, "the absolute error needs each row's residual")
        self.source, self.model, self.folds, self.loss = source, model, folds, loss
        self._cells: list[Moments] = []
        if isinstance(source, Summary):
            self._cells = [block for level in source.blocks for block in level]
        elif not model.needs_rows and _moments_pay(source, len(folds.cells), n_solutions):
            self._cells = map_threads(lambda rows: Moments.of(source, rows), folds.cells, threads)
        elif model.needs_rows and not source.is_sparse:
            require_finite(source.X, "X")  # other models find NaN when they measure the columns

    def everything(self) -> Dataset | Moments:
        """Return all the data, without another pass over it."""
        if not self._cells and isinstance(self.source, Dataset):
            return self.source
        total = self._moments([], Subset(np.arange(len(self._cells)), self.folds.loose))
        if isinstance(self.source, Dataset):
            require_representable(self.source, total.scatter.diagonal() / total.weight)
        return total

    def score(self, steps: list[Step], test: Subset, alphas: Floats) -> tuple[Floats, Mask]:
        """Return the risk, and whether the fit converged, for each training set and alpha."""
        risk_of = self._judge(test)
        risks, converged = [], []
        for fit in self._fits(steps, alphas):
            risks.append(risk_of(fit))
            converged.append(fit.converged)
        return np.array(risks), np.array(converged)

    def _judge(self, test: Subset) -> Callable[[Fit], Floats]:
        if self._cells and self.loss == "squared":
            moments = self._moments([], test)
            _require_weight(moments.n_rows, moments.weight, "held-out")
            return lambda fit: moments.mean_squared_error(fit.coefs, fit.intercepts)
        data, rows = self.source, np.sort(self.folds.rows(test))
        assert isinstance(data, Dataset)
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        _require_weight(len(rows), weights.sum(), "held-out")
        power = 2 if self.loss == "squared" else 1
        return lambda fit: _mean_loss(data, rows, weights / weights.sum(), fit, power)

    def _fits(self, steps: list[Step], alphas: Floats) -> Iterator[Fit]:
        taken, merged = Subset(), list[Moments]()
        smooth = self.model.penalties(alphas, 1)[0] == 0
        for added, partial in steps:
            taken = union([taken, added])
            if self._cells:
                merged = [self._moments(merged, added)]
                fit = self._fit(self._moments(merged, Subset(rows=partial)), alphas)
                # A closed form that moments cannot vouch for may still be had from the rows.
                if fit.converged[smooth].all() or isinstance(self.source, Summary):
                    yield fit
                    continue
            yield self._fit(self._rows(union([taken, Subset(rows=partial)])), alphas)

    def _fit(self, train: Dataset | Moments, alphas: Floats) -> Fit:
        _require_weight(train.n_rows, train.weight, "training")
        return self.model.fit(train, alphas)

    def _moments(self, base: list[Moments], subset: Subset) -> Moments:
        blocks = [*base, *(self._cells[cell] for cell in subset.cells)]
        if len(subset.rows) and isinstance(self.source, Dataset):
            blocks.append(Moments.of(self.source, np.sort(subset.rows)))
        return merge(blocks or [Moments.empty(self.source.n_columns)])

    def _rows(self, subset: Subset) -> Dataset:
        assert isinstance(self.source, Dataset)
        return self.source.take(np.sort(self.folds.rows(subset)))


def _moments_pay(data: Dataset, n_cells: int, n_solutions: int) -> bool:
    """Say whether the cells' moments fit in about the memory of X, and save time."""
    entries = (n_cells + 4) * (data.n_columns + 1) ** 2
    room = max(data.X.size, _SPARE_ENTRIES)
    return n_cells > 0 and entries <= room and gram_pays(data, n_solutions)


def _require_weight(n_rows: int, weight: float, role: str) -> None:
    if n_rows == 0:
        raise ValueError(f"cv leaves a fold with no {role} rows; use fewer folds or more rows")
    if weight == 0:
        raise ValueError(f"sample_weight is all zero on the {n_rows} {role} rows of a fold")


def _mean_loss(data: Dataset, rows: Indices, shares: Floats, fit: Fit, power: int) -> Floats:
    """Score the given rows, reading only the columns that some solution uses."""
    used: Indices = np.flatnonzero(fit.coefs.any(axis=0))
    coefs = np.ascontiguousarray(fit.coefs[:, used].T)
    total = np.zeros(len(fit.coefs))
    held_out = data.X[rows][:, used].tocsr() if data.is_sparse else None
    step = max(256, _BLOCK_ENTRIES // (len(total) + (0 if data.is_sparse else len(used))))
    for start in range(0, len(rows), step):
        poll()
        part = slice(start, start + step)
        X = data.X[np.ix_(rows[part], used)] if held_out is None else held_out[part]
        errors = np.abs(X @ coefs + fit.intercepts - data.y[rows[part], None])
        total += shares[part] @ errors**power
    return total
