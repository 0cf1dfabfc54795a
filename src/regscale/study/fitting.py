"""Choosing alpha for a table, fitting every row, and what the folds say of that fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import regscale
from regscale.data.dataset import Dataset
from regscale.data.results import describe
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.models.paths import fit_path
from regscale.models.subsets import subset_solver
from regscale.runtime.warnings import warn
from regscale.selection import conformal
from regscale.selection.assessment import Predicted, squared_error_scores
from regscale.selection.comparison import N_ALPHAS, Trial, null_trial
from regscale.selection.cross_validation import CrossValidation, cross_validate
from regscale.selection.path_learner import PathLearner
from regscale.selection.stream_learner import StreamLearner, path_learner
from regscale.solvers.subset.solver import DEFAULT_MAX_WORK
from regscale.study.effects import Usage, measure_effects
from regscale.study.facts import Facts
from regscale.study.model_file import TableModel
from regscale.study.outcome import Outcome
from regscale.study.rows.methods import Method
from regscale.study.rows.training_set import TrainingSet
from regscale.study.survival import learn_baselines
from regscale.study.table.fences import smearing_factor
from regscale.study.ties import break_ties
from regscale.study.wording import null_name, warn_of_outlier
from regscale.terms import KINDS
from regscale.terms.growth import STRIDE
from regscale.terms.ramps import Terms
from regscale.terms.words import WordPenalty

_DRAWN_ROWS = 1000
_FURTHEST = 2  # steps of alpha past the best of a sample
_TOL = 1e-8  # tighter than choosing alpha needs, since these coefficients are kept
_STREAMED_TOL = 1e-6  # the last two digits would take one more pass


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """What the folds say of a fitted model.

    Attributes
    ----------
    risk, null_risk : float
        The held-out metric, of the model and of the fit with no columns.
    scores : dict
        Every held-out score that suits the target, in its own units.
    path : CrossValidation or None
        The risk at each alpha, if the folds chose it.
    facts : Facts
        How the table was read and encoded.
    """

    risk: float
    null_risk: float
    scores: dict[str, float]
    path: CrossValidation | None
    facts: Facts
    calibration: list[Floats]  # as `Predicted.calibration` gives it
    tuned_rows: int | None  # if alpha was tuned on a sample
    scored_rows: int | None  # if the scores are of a sample of the held-out rows
    has_signal: bool  # whether the fit with no columns is clearly worse
    residuals: Floats | None  # as `Predicted.residuals` gives them

    def __repr__(self) -> str:
        return describe("Evidence", risk=self.risk, null_risk=self.null_risk, **self.scores)


@dataclass(frozen=True, eq=False)
class _Tested:
    """A model that is ready for every row, and what the folds made of it."""

    rows: TrainingSet  # all of them, with any words and terms
    tested: TrainingSet  # those that the folds are of
    model: Model
    alpha: float
    solved_at: float  # the alpha of ``model``, whose weights may hold the penalty
    kind: str
    trial: Trial
    null: Trial
    path: CrossValidation | None
    held_out: Predicted | None
    refits: Callable[[], list[Usage]]  # to parts of the rows, which show how sure a selection is


def fit_table(rows: TrainingSet, alpha: float | None, rule: str) -> tuple[TableModel, Evidence]:
    """Fit at ``alpha``, or at the one that cross-validation prefers."""
    found = None
    if rows.has_terms:
        found = _test_terms(rows, alpha, rule)
    found = found or _test_line(rows.straight(), alpha, rule)
    rows, tested, held_out = found.rows, found.tested, found.held_out
    penalty = rows.model.penalty
    (outcome, predicted), facts = _calibrate(rows, held_out), rows.facts
    coefs, intercept = _solve(rows, found.model, found.solved_at)
    if outcome.event:  # hazards are relative to that of the average row
        data = rows.data.rows("a baseline hazard needs rows")
        intercept = np.asarray(-data.shares() @ (eta := data.X @ coefs))
        baselines = learn_baselines(data, eta + intercept, rows.others.get("strata"))
        outcome = replace(outcome, baselines=baselines)
    selects = penalty.l1_ratio and (found.alpha or penalty.counts_columns)
    refits = found.refits() if selects else []
    selected = [used[: rows.recipe.width] for _, used in refits]
    training = {
        "version": regscale.__version__,
        "rows": rows.n_rows,
        "model": rows.model.name,
        "terms": found.kind,
        "alpha": found.alpha,
        "l1_ratio": penalty.l1_ratio,
        "standardize": penalty.standardize,
        "deviations": facts.deviations[:-1].tolist(),
        "selected": np.mean(selected, axis=0).tolist() if refits else None,
    }
    fitted = TableModel.of(rows.recipe, coefs, intercept, training, outcome)
    if isinstance(tested.data, Dataset):
        training |= measure_effects(rows.recipe, coefs, tested.data, refits)
    _warn_if_no_better(facts, found.trial, found.null)
    warn_of_outlier(predicted)
    facts.warn_of_penalty(found.alpha)
    variance, scored = facts.wording.variance, held_out.rows.n_rows if held_out else None
    return fitted, Evidence(
        found.trial.risk,
        found.null.risk,
        predicted.scores() if predicted else squared_error_scores(found.trial.risk, variance),
        found.path,
        facts,
        predicted.calibration() if predicted else [],
        tested.sampled_rows,
        scored if tested.stream and scored != rows.n_rows else None,
        found.null.is_clearly_worse(found.trial),
        predicted.residuals(_DRAWN_ROWS) if predicted and outcome.is_amount else None,
    )


def _test_line(rows: TrainingSet, alpha: float | None, rule: str) -> _Tested:
    tested, model = _for_folds(rows.sample or rows, alpha), rows.model
    learner = path_learner(
        tested.data, model, tested.validation(), N_ALPHAS if alpha is None else 1
    )
    null, path = null_trial(learner), None
    if alpha is None:
        trial = Trial.of(path := cross_validate(learner, N_ALPHAS), rule)
    else:
        trial = Trial(alpha, learner.risks(np.array([alpha]))[:, 0, 0])
    own = trial.alpha or 0.0
    held_out = _predict_held_out(tested, learner, own)
    alpha = own * _carried(tested) if alpha is None else alpha
    learner.validation = tested.validation()  # newly seeded

    def halves() -> list[Usage]:
        fits = learner.half_fits(own, tested.others.get("group"))
        return [(Terms.none(), fit.used_columns()) for fit in fits]

    rows = replace(rows, recipe=tested.recipe)
    return _Tested(rows, tested, model, alpha, alpha, KINDS[0], trial, null, path, held_out, halves)


def _test_terms(rows: TrainingSet, alpha: float | None, rule: str) -> _Tested | None:
    """Choose the terms on a sample, or return None if a straight line is as good."""
    tested = _for_folds(rows.for_terms(), alpha)
    scale = _carried(tested)
    search = tested.term_search(alpha and alpha / scale, rule)
    tuned = search.choose(rows.choices.modelling.terms)
    if tuned.is_line and rows.recipe.width:
        return None
    # More rows support the terms of a smaller alpha.
    growth = rows.n_rows / tested.data.n_rows
    terms = tuned.grow(min(round(np.log(growth**-0.5) / np.log(STRIDE)), _FURTHEST))
    words = tuned.words or (None if rows.recipe.width else WordPenalty(1e150, 0.0))
    sample = replace(tested, read_all=None).with_terms(terms, bool(words))
    rows = replace(rows, recipe=tested.recipe)
    rows = rows.with_terms(terms, bool(words)) if tested.sampled_rows else sample
    words = words and WordPenalty(words.l1 / growth**0.5, words.l2 / growth)
    alpha = tuned.alpha * scale if alpha is None else alpha
    model, at = search.model_for(terms, words, alpha, rows.data.weight)
    kind = KINDS[1] if tuned.kind == KINDS[0] else tuned.kind  # a line has no words
    null, folds = null_trial(search.line), [fit[:2] for fit in tuned.folds.values()]
    tests = tuned.trial, null, tuned.path, tuned.held_out
    return _Tested(rows, sample, model, alpha, at, kind, *tests, lambda: folds)


def _for_folds(rows: TrainingSet, alpha: float | None) -> TrainingSet:
    """Folds that choose nothing must not stop the fit."""
    return rows if alpha is None else rows.without_constant_splits()


def _carried(tested: TrainingSet) -> float:
    """Return the factor that carries an alpha over from a sample to all the rows."""
    penalty = tested.model.penalty
    if not tested.sampled_rows or penalty.counts_columns:
        return 1.0
    return float((tested.n_rows / tested.sampled_rows) ** penalty.size_exponent)


def _predict_held_out(rows: TrainingSet, learner: PathLearner, alpha: float) -> Predicted | None:
    if not isinstance(rows.data, Summary):
        return learner.predict_held_out(alpha)
    if rows.stream is None:
        return None
    streamed = StreamLearner(rows.stream, rows.model, rows.validation(), 1)
    return streamed.predict_held_out(alpha, rows.data)


def _solve(rows: TrainingSet, model: Model, alpha: float) -> tuple[Floats, Floats]:
    if model.penalty.counts_columns:  # the subset that is kept is worth the work of a proof
        sizes = np.array([min(int(alpha), rows.data.n_columns)], dtype=np.intp)
        found = subset_solver(rows.data, model).search(sizes, DEFAULT_MAX_WORK)
        return found.coefs[0], found.intercepts[0]
    tol = _STREAMED_TOL if rows.method is Method.PASSES else _TOL
    path = fit_path(rows.data, model.with_options(tol=tol), np.array([alpha]))
    coefs = path.coefs[0]
    is_even = not (rows.choices.modelling.kind.needs_blocks or rows.recipe.constraints.unpenalized)
    if model.penalty.l1_ratio == 1 and is_even:
        columns, signatures = rows.recipe.columns, rows.audit.signatures
        for own in np.atleast_2d(coefs)[:, : rows.recipe.width]:
            own[:] = break_ties(columns, own, signatures)
    return coefs, path.intercepts[0]


def _calibrate(rows: TrainingSet, held_out: Predicted | None) -> tuple[Outcome, Predicted | None]:
    """Add what predictions need of the residuals. Restate the rows in the target's own units."""
    outcome = rows.recipe.outcome
    is_plain = outcome.loss.is_of_residuals and not outcome.log_target
    outcome = replace(outcome, non_negative=is_plain and bool(rows.audit.lowest_target >= 0))
    if held_out is None:
        return outcome, None
    if outcome.is_amount:
        outcome = replace(outcome, residuals=tuple(conformal.residual_quantiles(held_out).tolist()))
    if outcome.log_target:
        outcome = replace(outcome, smearing=smearing_factor(held_out))
    if outcome.loss.is_of_residuals:
        y = np.exp(held_out.rows.y) if outcome.log_target else held_out.rows.y
        held_out = outcome.beside(y, held_out.eta, {"weight": held_out.rows.weights})
    return outcome, held_out


def _warn_if_no_better(facts: Facts, trial: Trial, null: Trial) -> None:
    if not null.is_clearly_worse(trial):
        wording = facts.wording
        warn(
            f"the model is no better than the {null_name(facts.recipe.outcome)}, within the noise "
            f"of the folds ({wording.label} {wording.figure(trial.risk)} against "
            f"{wording.figure(null.risk)}); do not rely on its coefficients"
        )
