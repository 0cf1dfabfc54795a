"""Choosing alpha for a table, fitting every row, and what the folds say of that fit."""

from dataclasses import dataclass, replace

import numpy as np

import regscale
from regscale.data.summary import Summary
from regscale.data.types import Floats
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
from regscale.study.facts import Facts
from regscale.study.model_file import TableModel
from regscale.study.outcome import Outcome
from regscale.study.rows.training_set import TrainingSet
from regscale.study.table.fences import smearing_factor
from regscale.study.ties import break_ties
from regscale.study.wording import null_name, warn_of_outlier

_TOL = 1e-8  # tighter than choosing alpha needs, since these coefficients are kept


@dataclass(frozen=True, eq=False)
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


def fit_table(rows: TrainingSet, alpha: float | None, rule: str) -> tuple[TableModel, Evidence]:
    """Fit at ``alpha``, or at the one that cross-validation prefers."""
    tested = rows.sample or rows
    if alpha is not None:  # the folds choose nothing, so they must not stop the fit
        tested = tested.without_constant_splits()
    rows, model = replace(rows, recipe=tested.recipe), rows.model
    learner = path_learner(
        tested.data, model, tested.validation(), N_ALPHAS if alpha is None else 1
    )
    null, path = null_trial(learner), None
    if alpha is None:
        trial = Trial.of(path := cross_validate(learner, N_ALPHAS), rule)
    else:
        trial = Trial(alpha, learner.risks(np.array([alpha]))[:, 0, 0])
    assert trial.alpha is not None
    alpha = trial.alpha
    if path and tested.sampled_rows and not model.penalty.counts_columns:
        alpha *= (rows.n_rows / tested.sampled_rows) ** model.penalty.size_exponent
    held_out = _predict_held_out(tested, learner, trial.alpha)
    outcome, predicted = _calibrate(rows, held_out)
    selected = None
    if model.penalty.l1_ratio and (alpha or model.penalty.counts_columns):
        learner.validation = tested.validation()  # newly seeded
        selected = learner.selection_frequencies(trial.alpha, tested.others.get("group")).tolist()
    facts = rows.facts
    training = {
        "version": regscale.__version__,
        "rows": rows.n_rows,
        "model": model.name,
        "alpha": alpha,
        "l1_ratio": model.penalty.l1_ratio,
        "standardize": model.penalty.standardize,
        "deviations": facts.deviations[:-1].tolist(),
        "selected": selected,
    }
    fitted = TableModel(
        rows.recipe.target.name, rows.recipe.columns, *_solve(rows, alpha), training, outcome
    )
    _warn_if_no_better(facts, trial, null)
    warn_of_outlier(predicted)
    facts.warn_of_penalty(alpha)
    variance, scored = facts.wording.variance, held_out.rows.n_rows if held_out else None
    return fitted, Evidence(
        trial.risk,
        null.risk,
        predicted.scores() if predicted else squared_error_scores(trial.risk, variance),
        path,
        facts,
        held_out.calibration() if held_out and outcome.classes else [],
        tested.sampled_rows,
        scored if tested.stream and scored != rows.n_rows else None,
    )


def _predict_held_out(rows: TrainingSet, learner: PathLearner, alpha: float) -> Predicted | None:
    if not isinstance(rows.data, Summary):
        return learner.predict_held_out(alpha)
    if rows.stream is None:
        return None
    streamed = StreamLearner(rows.stream, rows.model, rows.validation(), 1)
    return streamed.predict_held_out(alpha, rows.data)


def _solve(rows: TrainingSet, alpha: float) -> tuple[Floats, Floats]:
    model = rows.model
    if model.penalty.counts_columns:  # the subset that is kept is worth the work of a proof
        sizes = np.array([min(int(alpha), rows.data.n_columns)], dtype=np.intp)
        found = subset_solver(rows.data, model).search(sizes, DEFAULT_MAX_WORK)
        return found.coefs[0], found.intercepts[0]
    path = fit_path(rows.data, model.with_options(tol=_TOL), np.array([alpha]))
    coefs = path.coefs[0]
    if model.penalty.l1_ratio == 1 and not rows.choices.modelling.kind.needs_blocks:
        columns, signatures = rows.recipe.columns, rows.audit.signatures
        coefs = np.apply_along_axis(lambda own: break_ties(columns, own, signatures), -1, coefs)
    return coefs, path.intercepts[0]


def _calibrate(rows: TrainingSet, held_out: Predicted | None) -> tuple[Outcome, Predicted | None]:
    """Add what predictions need of the residuals. Restate the rows in the target's own units."""
    outcome = rows.recipe.outcome
    is_amount = outcome.loss.is_of_residuals and not outcome.log_target
    outcome = replace(outcome, non_negative=is_amount and bool(rows.audit.lowest_target >= 0))
    if held_out is None:
        return outcome, None
    if not outcome.classes:
        outcome = replace(outcome, residuals=tuple(conformal.residual_quantiles(held_out).tolist()))
    if outcome.log_target:
        outcome = replace(outcome, smearing=smearing_factor(held_out))
    if outcome.loss.is_of_residuals:
        y = np.exp(held_out.rows.y) if outcome.log_target else held_out.rows.y
        held_out = outcome.beside(y, held_out.eta, held_out.rows.weights)
    return outcome, held_out


def _warn_if_no_better(facts: Facts, trial: Trial, null: Trial) -> None:
    if not null.is_clearly_worse(trial):
        wording = facts.wording
        warn(
            f"the model is no better than the {null_name(facts.recipe.outcome)}, within the noise "
            f"of the folds ({wording.label} {wording.figure(trial.risk)} against "
            f"{wording.figure(null.risk)}); do not rely on its coefficients"
        )
