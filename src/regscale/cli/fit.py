"""``regscale fit``: choose alpha, fit on every row and save the model."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import regscale
from regscale import plots
from regscale.cli import describe
from regscale.cli.equivalents import equivalents
from regscale.cli.loading import open_training_set
from regscale.cli.output import Report, count, figure, paragraph, table
from regscale.cli.pictures import label_alpha_axis
from regscale.cli.risks import null_name, outlier_doubts, scores_sentence
from regscale.cli.training_set import TrainingSet
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.models.paths import fit_path
from regscale.models.subsets import subset_path
from regscale.selection import conformal
from regscale.selection.assessment import Predicted, predict_held_out, squared_error_scores
from regscale.selection.comparison import N_ALPHAS, Trial, null_trial, scorer_of
from regscale.selection.cross_validation import CrossValidation, score_path
from regscale.selection.effects import HALF_SAMPLES, selection_frequencies
from regscale.selection.scoring import Scorer
from regscale.selection.streamed_predictions import predict_stream
from regscale.tables.fences import smearing_factor
from regscale.tables.model_file import TableModel, save_model
from regscale.tables.outcome import Outcome
from regscale.tables.ties import break_ties

_SHOWN = 10
_TOL = 1e-8  # tighter than choosing alpha needs, since these coefficients are kept


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the folds say of the fit at one alpha."""

    alpha: float
    trial: Trial
    null: Trial
    path: CrossValidation | None  # if alpha was chosen, or is to be drawn
    held_out: Predicted | None  # unless one pass summarised the rows


def run(arguments: Namespace) -> Report:
    """Fit at --alpha, or at the alpha that cross-validation prefers."""
    with open_training_set(arguments) as data:
        return _fit(data)


def _fit(data: TrainingSet) -> Report:
    arguments = data.arguments
    tested, is_chosen = data.sample or data, arguments.alpha is None
    if not is_chosen:  # the folds choose nothing, so they must not stop the fit
        tested = tested.without_constant_splits()
    data, evidence = replace(data, recipe=tested.recipe), _test(tested)
    recipe, penalty, tested_alpha = data.recipe, data.model.penalty, evidence.alpha
    if is_chosen and tested.sampled_rows and not penalty.counts_columns:
        growth = data.n_rows / tested.sampled_rows
        evidence = replace(evidence, alpha=tested_alpha * growth**penalty.size_exponent)
    alpha = evidence.alpha
    coefs, intercept = _solve(data, alpha)
    is_amount = recipe.outcome.loss.is_of_residuals and not recipe.outcome.log_target
    outcome = replace(
        recipe.outcome, non_negative=is_amount and bool(data.audit.lowest_target >= 0)
    )
    outcome, predicted = _calibrate(outcome, evidence.held_out)
    if predicted:
        scores = predicted.scores()
    else:
        scores = squared_error_scores(evidence.trial.risk, data.wording.variance)
    selected = None
    if data.l1_ratio and (alpha or data.model.penalty.counts_columns):
        shuffled = replace(tested.validation(), groups=tested.others.get("group"))
        selected = selection_frequencies(tested.source, data.model, tested_alpha, shuffled)
    if arguments.plot:
        _draw(data, evidence, coefs)

    training = {
        "version": regscale.__version__,
        "rows": data.n_rows,
        "model": arguments.model,
        "alpha": alpha,
        "l1_ratio": data.l1_ratio,
        "standardize": arguments.standardize,
    }
    model = TableModel(recipe.target.name, recipe.columns, coefs, intercept, training, outcome)
    save_model(model, arguments.out)

    same_fields, same_lines = equivalents(data, alpha, data.n_rows)
    fields = {
        "alpha": alpha,
        "risk": evidence.trial.risk if is_chosen else None,
        "null_risk": evidence.null.risk,
        "scores": scores,
        "intercept": intercept,
        "names": _names(data),
        "coefs": coefs,
        "selected": selected,
    }
    lines = describe.sections(
        _headline(data, evidence, scores),
        same_lines,
        _largest(data, coefs, selected),
        _sampling(data, evidence.held_out),
    )
    doubts = [
        *_doubts(data, evidence),
        *outlier_doubts(predicted),
        *describe.penalty_doubts(data, alpha),
    ]
    return describe.finish(data, fields | same_fields, lines, doubts)


def _test(data: TrainingSet) -> Evidence:
    arguments, model = data.arguments, data.model
    needs_path = arguments.alpha is None or arguments.plot
    validation = data.validation()
    scorer = scorer_of(data.source, model.loss, validation, N_ALPHAS if needs_path else 1)
    null = null_trial(scorer, model.family)
    path = score_path(scorer, model, N_ALPHAS) if needs_path else None
    if path and arguments.alpha is None:
        trial = Trial.of(path, arguments.rule)
    else:
        trial = Trial(arguments.alpha, scorer.risks(model, np.array([arguments.alpha]))[:, 0, 0])
    assert trial.alpha is not None
    held_out = None
    if data.stream:
        summary = data.X if isinstance(data.X, Summary) else None
        held_out = predict_stream(data.stream, model, trial.alpha, validation.cv, summary)
    elif isinstance(scorer, Scorer) and data.y is not None:
        held_out = predict_held_out(scorer, model, trial.alpha)
    return Evidence(trial.alpha, trial, null, path, held_out)


def _solve(data: TrainingSet, alpha: float) -> tuple[Floats, Floats]:
    if data.model.penalty.counts_columns:  # the subset that is kept is worth the work of a proof
        weights = data.others.get("weight")
        subsets = subset_path(data.X, data.y, max_size=int(alpha), sample_weight=weights)
        return subsets.coefs[-1], subsets.intercepts[-1]
    path = fit_path(data.source, data.model.with_options(tol=_TOL), np.array([alpha]))
    coefs = path.coefs[0]
    if data.l1_ratio == 1 and not data.kind.needs_blocks:
        columns, signatures = data.recipe.columns, data.audit.signatures
        coefs = np.apply_along_axis(lambda own: break_ties(columns, own, signatures), -1, coefs)
    return coefs, path.intercepts[0]


def _calibrate(outcome: Outcome, held_out: Predicted | None) -> tuple[Outcome, Predicted | None]:
    """Add what predictions need of the residuals. Restate the rows in the target's own units."""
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


def _headline(data: TrainingSet, evidence: Evidence, scores: dict[str, float]) -> list[str]:
    arguments, outcome, wording = data.arguments, data.recipe.outcome, data.wording
    null = f"{null_name(outcome)} alone gives {wording.label} {wording.figure(evidence.null.risk)}"
    if outcome.log_target or data.metric.name != outcome.loss.metrics[0]:
        null += f", against this model's {wording.figure(evidence.trial.risk)}"
    null = f"For {data.modelled}, the {null}" if outcome.log_target else f"The {null}"
    how = "which has the least error"
    if arguments.rule == "1se":
        how = "the most cautious within one standard error of the least error"
    return [
        *paragraph(
            f"Predicting {data.recipe.target.name}, tested {describe.testing(data)}: "
            f"{scores_sentence(scores, outcome)} {null}."
        ),
        *paragraph(
            f"Saved {arguments.out} with {describe.alpha_phrase(data, evidence.alpha)}"
            + (f", {how}." if arguments.alpha is None else ".")
        ),
    ]


def _sampling(data: TrainingSet, held_out: Predicted | None) -> list[str]:
    if data.sample and data.sample.sampled_rows:
        return paragraph(
            "The coefficients are those of every row. Alpha was carried over, and the scores come, "
            f"from a uniform sample of {data.sample.sampled_rows:,} rows."
        )
    if data.sample or not data.stream or not held_out or held_out.rows.n_rows == data.n_rows:
        return []
    return paragraph(
        "Alpha and the coefficients are those of every row. The scores are of a uniform sample "
        f"of {held_out.rows.n_rows:,} held-out rows."
    )


def _doubts(data: TrainingSet, evidence: Evidence) -> Iterator[str]:
    if not evidence.null.is_clearly_worse(evidence.trial):
        yield (
            f"the model is no better than the {null_name(data.recipe.outcome)}, within the noise "
            f"of the folds ({data.wording.label} {data.wording.figure(evidence.trial.risk)} "
            f"against {data.wording.figure(evidence.null.risk)}); do not rely on its coefficients"
        )


def _names(data: TrainingSet) -> list[str]:
    return [name for column in data.recipe.columns for name in column.outputs()]


def _labels(data: TrainingSet) -> list[str]:
    """Name each coefficient, class after class."""
    outcome, names = data.recipe.outcome, _names(data)
    return [f"{c}: {name}" for c in outcome.classes for name in names] if outcome.outputs else names


def _largest(data: TrainingSet, coefs: Floats, selected: Floats | None) -> list[str]:
    used, outcome = np.count_nonzero(coefs), data.recipe.outcome
    if used == 0:
        return ["Every coefficient is zero, so the model predicts a constant."]
    effects, labels = (coefs * data.spreads[:-1]).ravel(), _labels(data)
    shown = used if data.arguments.verbose else min(used, _SHOWN)
    rows = [
        ["column", "per unit", "per standard deviation", "" if selected is None else "selected"]
    ]
    for j in np.argsort(-np.abs(effects), kind="stable")[:shown]:
        share = "" if selected is None else f"{selected[j % len(selected)]:.0%}"
        rows.append([labels[j][:44], figure(coefs.flat[j]), figure(effects[j]), share])
    scale = ""
    if outcome.classes:
        scale = " in log odds" + ("" if outcome.outputs else f" of {outcome.classes[-1]!r}")
    elif outcome.log_target or not outcome.loss.is_of_residuals:
        scale = f" in log({data.recipe.target.name})"
    title = (
        f"{used:,} of {count(coefs.size, 'coefficient')} are not zero. The largest effects{scale}"
    )
    if selected is not None:
        title += f", and how often their columns were selected on {HALF_SAMPLES} random halves"
    return [*paragraph(f"{title}:"), *table(rows, "<>>>")]


def _draw(data: TrainingSet, evidence: Evidence, coefs: Floats) -> None:
    outcome, tested, held_out = data.recipe.outcome, evidence.path, evidence.held_out
    assert tested is not None
    picture, (by_alpha, coefficients, *rest) = plots.new_figure(2 + bool(outcome.classes))
    tested.plot(by_alpha)
    path, spreads = fit_path(data.source, data.model, tested.alphas), data.spreads[:-1]
    plots.draw_paths(
        path.alphas,
        (path.coefs * spreads).reshape(len(path.alphas), -1),
        names=_labels(data),
        effects=np.abs(coefs * spreads).ravel(),
        ax=coefficients,
    )
    plots.set_title(by_alpha, f"Error in predicting {data.modelled}")
    plots.set_title(coefficients, "Coefficients, per standard deviation")
    for ax in by_alpha, coefficients:
        ax.axvline(evidence.alpha, color="0.3", ls="--", lw=1)
        label_alpha_axis(data, ax)
    if rest and held_out:
        curves = held_out.calibration()
        plots.draw_calibration(
            dict(zip(outcome.classes[-len(curves) :], curves, strict=True)), *rest
        )
        plots.set_title(rest[0], "Calibration on held-out rows")
    plots.save_figure(picture, data.arguments.plot)
