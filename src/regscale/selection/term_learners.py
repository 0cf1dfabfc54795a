"""Models with curves and pairs, as learners. Each fold has terms of its own."""

from functools import partial
from typing import NamedTuple

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.selection.assessment import Predicted
from regscale.selection.folds import Subset
from regscale.selection.learner import Learner
from regscale.selection.path_learner import PathLearner, held_out_risk, predict_rows
from regscale.selection.subsamples import Step, training_set
from regscale.solvers.options import Fit, Start
from regscale.terms.growth import STRIDE, TermPath, penalising, with_terms
from regscale.terms.ramps import Terms

_MOST_STEPS = 40
_FLAT = 2e-3  # a smaller relative gain in one step is no reason to go on
# Steps past the least risk. Each costs about twice the last, once the terms are many.
_PATIENCE, _MANY_TERMS = 3, 60


class FoldFit(NamedTuple):
    """One split's model: its terms, which of its columns and terms it uses, and its predictions."""

    terms: Terms
    used: Mask
    predicted: Predicted

    @classmethod
    def of(cls, test: Dataset, terms: Terms, fit: Fit, loss: Loss) -> "FoldFit":
        """Apply a fit's first solution to its held-out rows."""
        return cls(terms, fit.used_columns(), predict_rows(with_terms(test, terms), fit, loss))


class TermLearner(Learner):
    """Keeps every split's `FoldFit`, for each value that it is asked for."""

    def __init__(self, line: PathLearner, data: Dataset) -> None:
        super().__init__(line.folds, line.threads)
        self.data, self.metric, self.loss = data, line.metric, line.loss
        self._found: dict[tuple[float, Subset], FoldFit] = {}

    def fold_fits(self, value: float) -> dict[Subset, FoldFit]:
        """Return each split's model, by its held-out rows."""
        return {each.test: self._found[value, each.test] for each in self.folds.splits}

    def _take(self, subset: Subset) -> Dataset:
        return self.data.take(self.folds.sorted_rows(subset))

    def _judge(self, value: float, test: Subset, terms: Terms, fit: Fit) -> float:
        found = FoldFit.of(self._take(test), terms, fit, self.loss)
        self._found[value, test] = found
        if not self.loss.spans_rows:
            return found.predicted.risk(self.metric)
        rows, data = self.folds.sorted_rows(test), with_terms(self.data, terms)
        return float(held_out_risk(data, rows, fit, self.loss, self.metric)[0])


class GrowthLearner(TermLearner):
    """The lasso over all candidate terms. Its alphas must fall from one call to the next."""

    def __init__(
        self, line: PathLearner, lasso: Model, sources: Indices, pairs: bool, most_terms: int
    ) -> None:
        super().__init__(line, line.data.rows("terms are chosen on rows"))
        self.start = partial(
            TermPath, lasso=lasso, sources=sources, pairs=pairs, most_terms=most_terms
        )
        paths = self.over_folds(lambda steps, _: self.start(self._take(training_set(steps))))
        self._paths = {each.test: path for each, path in zip(self.folds.splits, paths, strict=True)}

    def descend(self, last: float | None = None) -> tuple[Floats, Floats]:
        """Return falling alphas and their risks: down to ``last``, or to just past the least."""
        paths = self._paths.values()
        top = max(path.top for path in paths)
        alphas = top * STRIDE ** np.arange(_MOST_STEPS)
        if last is not None:  # the same steps as would have led to it
            rising = (last or alphas[-1]) / STRIDE ** np.arange(1, 3 * _MOST_STEPS)
            alphas = np.append(rising[rising < top * (1 + 1e-9)][::-1], last)
        risks = []
        for alpha in alphas:
            risks.append(self.risks(alpha[None]))
            means = np.mean(risks, axis=(1, 2, 3))
            since = len(means) - 1 - np.argmax(means <= means.min() * (1 + _FLAT))
            patience = _PATIENCE if max(len(path.terms) for path in paths) < _MANY_TERMS else 1
            if last is None and (since >= patience or all(path.is_full for path in paths)):
                break
        self._paths = {}  # they hold most of the memory
        return alphas[: len(risks)], np.concatenate(risks, axis=-1)

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        path, (alpha,) = self._paths[test], values
        path.step(alpha)
        return np.array([[self._judge(alpha, test, path.terms, path.fit)]])


class RefitLearner(TermLearner):
    """Any model, on the terms that each fold has chosen. ``model`` may change between calls."""

    def __init__(
        self, line: PathLearner, data: Dataset, model: Model, base: dict[Subset, FoldFit]
    ) -> None:
        super().__init__(line, data)
        self.model, self._terms = model, {test: fit.terms for test, fit in base.items()}
        self._starts: dict[Subset, Start] = {}

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        terms, rows = self._terms[test], self._take(training_set(steps))
        model = self.with_terms(terms)
        fits = model.fit(with_terms(rows, terms), values, self._starts.get(test))
        self._starts[test] = Start(fits.coefs[-1], fits.intercepts[-1])
        each = (fits.take(np.array([k])) for k in range(len(values)))
        return np.array(
            [[self._judge(v, test, terms, f) for v, f in zip(values, each, strict=True)]]
        )

    def with_terms(self, terms: Terms) -> Model:
        """Return the model for one fold's terms."""
        return penalising(self.model, self.data.n_columns, terms)
