"""Choosing among a line, curves and pairs, and whether words help, on one set of folds.

The lasso chooses the terms inside each fold, so the risks are honest. Any other model is then
fitted to each fold's terms.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.models.table import solver_for
from regscale.penalties import Penalty
from regscale.runtime.threads import single_threaded_blas
from regscale.selection.assessment import Predicted
from regscale.selection.comparison import Trial
from regscale.selection.cross_validation import CrossValidation, cross_validate, summarise_path
from regscale.selection.folds import Subset
from regscale.selection.learner import Validation
from regscale.selection.path_learner import PathLearner
from regscale.selection.term_learners import FoldFit, GrowthLearner, RefitLearner
from regscale.terms import AUTO, KINDS
from regscale.terms.growth import STRIDE, penalising, with_terms
from regscale.terms.ramps import Terms
from regscale.terms.words import WordPenalty

MOST_ROWS = 15_000  # that terms are chosen on
MOST_TERMS = 1000
_ROWS_FOR_A_TERM = 3  # in a fold
_ALPHAS = 30
CLEAR_GAIN = 1.5  # standard errors, by which the more complex model must be the better
_LEAST_GAIN = 1e-3  # of the risk
_WORD_STRIDE = 3.0


@dataclass(frozen=True, eq=False)
class Tuned:
    """One kind of terms at its best alpha, and what the folds say of it."""

    kind: str
    trial: Trial
    path: CrossValidation | None  # if alpha was chosen
    folds: dict[Subset, FoldFit]
    grow: Callable[[int], Terms]  # chooses the terms of all the rows, so many steps further on
    words: WordPenalty | None = None

    @property
    def alpha(self) -> float:
        """The penalty, of all but the words."""
        return self.trial.alpha or 0.0

    @cached_property
    def held_out(self) -> Predicted:
        """The predictions of every held-out row."""
        return Predicted.pool([fit.predicted for fit in self.folds.values()])

    @property
    def is_line(self) -> bool:
        """Whether the model is a straight line in the columns, without words."""
        return self.kind == KINDS[0] and self.words is None

    @property
    def label(self) -> str:
        """The kind to ask `fit` for. A line has no words, so one with words counts as curves."""
        return KINDS[1] if self.kind == KINDS[0] and self.words else self.kind

    def beats(self, simpler: "Tuned", errors: float = CLEAR_GAIN) -> bool:
        """Say whether the gain over a simpler model is more than so many standard errors."""
        is_lower = self.trial.risk < (1 - _LEAST_GAIN) * simpler.trial.risk
        return is_lower and self.held_out.gain_over(simpler.held_out) > errors


@dataclass(frozen=True, eq=False)
class TermSearch:
    """``sources`` has a label for each column of ``data``, but for the words that follow them."""

    data: Dataset
    model: Model
    sources: Indices
    validation: Validation
    alpha: float | None = None
    rule: str = "min"
    most_terms: int = MOST_TERMS
    _tuned: dict[str, Tuned] = field(default_factory=dict, init=False)
    by_size: dict[Any, Any] = field(default_factory=dict, init=False)  # see `searches_by_size`

    @cached_property
    def line(self) -> PathLearner:
        """The model on the columns alone, whose folds every other model shares."""
        return PathLearner(self._straight, self.model, self.validation, _ALPHAS)

    def choose(self, wanted: str = AUTO) -> Tuned:
        """Tune the kind that is wanted, or the simplest that no other clearly beats."""
        if wanted != AUTO:
            return self.with_words(self.tune(wanted))
        best, richest = self.tune(KINDS[0]), self.tune(KINDS[-1])
        # Curves are among the candidates for pairs, so alone they will not do much better.
        if richest.beats(best, errors=CLEAR_GAIN / 3):
            for rival in self.tune(KINDS[1]), richest:
                best = rival if rival.beats(best) else best
        return self.with_words(best)

    def tune(self, kind: str) -> Tuned:
        """Cross-validate one kind of terms, without words."""
        if kind not in self._tuned:
            with single_threaded_blas():
                found = self._tune_line() if kind == KINDS[0] else self._tune_terms(kind)
            self._tuned[kind] = found
        return self._tuned[kind]

    def with_words(self, tuned: Tuned) -> Tuned:
        """Add the words, at the L2 and then the L1 strength of least risk, if they clearly help."""
        if self.data.n_columns == len(self.sources):
            return tuned
        learner = _WordLearner(self, tuned)
        words = self.data.select(np.arange(len(self.sources), self.data.n_columns))
        solver = self._lasso.with_options(penalty=Penalty()).solver(words, 1)
        # A row of TF-IDF has unit length, so the useful l2 is about the curvature over the rows.
        first = 10 * solver.scales.curvature / self.data.n_rows
        best = learner.tuned(WordPenalty(solver.entry_penalty / 100 or 1.0, first))
        for change in (1, 1 / _WORD_STRIDE), (_WORD_STRIDE, 1 / _WORD_STRIDE):
            for _ in range(8):
                assert best.words is not None
                rival = learner.tuned(WordPenalty(*np.multiply(best.words, change).tolist()))
                if rival.trial.risk > (1 - _LEAST_GAIN) * best.trial.risk:
                    break
                best = rival
        return best if best.beats(tuned) else tuned

    def model_for(
        self, terms: Terms, words: WordPenalty | None, alpha: float, weight: float
    ) -> tuple[Model, float]:
        """Return the model on the columns, any words and the terms, with the alpha to fit it at."""
        model, p = self.model, len(self.sources)
        if words is None:
            return penalising(model, p, terms), alpha
        n_words = self.data.n_columns - p
        penalty = model.penalty.extended(p, np.ones((2, n_words))) if p else Penalty()
        model = penalising(model.with_options(penalty=penalty), p + n_words, terms)
        variance = np.append(self._variance, np.ones(len(terms)))
        return words.beside(model, alpha, weight, variance, slice(p, p + n_words)), 1.0

    @cached_property
    def _straight(self) -> Dataset:
        if not len(self.sources):  # a table of text alone
            return replace(self.data, X=np.zeros((self.data.n_rows, 1)))
        has_words = self.data.n_columns > len(self.sources)
        return self.data.select(np.arange(len(self.sources))) if has_words else self.data

    @cached_property
    def _variance(self) -> Floats:
        return column_statistics(self.data).variance

    @cached_property
    def _lasso(self) -> Model:
        own, standardize = self.model.penalty, self.model.penalty.standardize or not self._is_lasso
        penalty = Penalty(standardize=standardize, factor=own.factor, bounds=own.bounds)
        plain = replace(self.model, solver_type=solver_for(self.model.loss), relax=(0.0,))
        return plain.with_options(penalty=penalty)

    @property
    def _is_lasso(self) -> bool:
        penalty = self.model.penalty
        return type(penalty) is Penalty and penalty.l1_ratio == 1 and not any(self.model.relax)

    def _tune_line(self) -> Tuned:
        path = cross_validate(self.line, _ALPHAS)
        trial = Trial.of(path, self.rule)
        line, folds = self.line, {}
        for split, fit in zip(line.folds.splits, line.fold_fits(trial.alpha or 0.0), strict=True):
            test = self._straight.take(line.folds.sorted_rows(split.test))
            folds[split.test] = FoldFit.of(test, Terms.none(), fit, line.loss)
        return Tuned(KINDS[0], trial, path, folds, lambda further: Terms.none())

    def _tune_terms(self, kind: str) -> Tuned:
        most = min(self.most_terms, self.line.folds.most_training_rows // _ROWS_FOR_A_TERM)
        sources = self.sources if len(self.sources) else np.zeros(1, dtype=np.intp)
        growth = GrowthLearner(self.line, self._lasso, sources, kind == KINDS[-1], most)
        given = self.alpha if self._is_lasso else None
        alphas, risks = growth.descend(given)
        path = summarise_path(self._lasso, self.line.metric, alphas, risks)
        trial = Trial.of(path, self.rule if self._is_lasso else "min")
        trial = trial if given is None else Trial(given, risks[:, 0, -1])
        reached, start = alphas[alphas >= (trial.alpha or 0.0)], growth.start

        def grow(further: int) -> Terms:
            with single_threaded_blas():
                whole = start(self._straight)
                for alpha in np.append(reached, reached[-1] * STRIDE ** np.arange(1, further + 1)):
                    whole.step(alpha)
            return whole.terms

        folds = growth.fold_fits(reached[-1])
        tuned = Tuned(kind, trial, path if given is None else None, folds, grow)
        return tuned if self._is_lasso else self._refitted(tuned)

    def _refitted(self, tuned: Tuned) -> Tuned:
        """Tune the model itself on the terms that the lasso chose."""
        learner = RefitLearner(self.line, self._straight, self.model, tuned.folds)
        if self.alpha is None:
            terms = next(iter(tuned.folds.values())).terms
            solver = learner.with_terms(terms).solver(with_terms(self._straight, terms), 1)
            deepest = 1e-5 if self.model.penalty.l1_ratio else None
            alphas = solver.grid(_ALPHAS, deepest)
            path = summarise_path(self.model, learner.metric, alphas, learner.risks(alphas))
            trial = Trial.of(path, self.rule)
        else:
            path, trial = None, Trial(self.alpha, learner.risks(np.array([self.alpha]))[:, 0, 0])
        return replace(tuned, trial=trial, path=path, folds=learner.fold_fits(trial.alpha or 0.0))


class _WordLearner(RefitLearner):
    """A tuned model with the words added, at any strengths of theirs."""

    def __init__(self, search: TermSearch, base: Tuned) -> None:
        super().__init__(search.line, search.data, search.model, base.folds)
        self._search, self._base, self._words = search, base, WordPenalty(0, 0)

    def tuned(self, words: WordPenalty) -> Tuned:
        self._words = words
        trial = Trial(self._base.alpha, self.risks(np.ones(1))[:, 0, 0])
        return replace(self._base, trial=trial, folds=self.fold_fits(1.0), words=words)

    def with_terms(self, terms: Terms) -> Model:
        return self._search.model_for(terms, self._words, self._base.alpha, self.data.weight)[0]
