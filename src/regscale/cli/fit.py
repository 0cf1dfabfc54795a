"""``regscale fit``: choose alpha, fit on every row and save the model."""

from argparse import Namespace
from typing import Any

import numpy as np

from regscale import plots
from regscale.cli import describe
from regscale.cli.flags import study_of
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import count, figure
from regscale.selection.path_learner import HALF_SAMPLES
from regscale.study.effects import list_effects
from regscale.study.equivalents import equivalents
from regscale.study.fitting import Evidence
from regscale.study.model_file import TableModel
from regscale.study.pictures import fit_figure
from regscale.study.wording import null_name, scores_sentence
from regscale.terms import KINDS

_SHOWN = 10
_CONSTANT = "Every coefficient is zero, so the model predicts a constant."
_HALVES = f", and how often their columns were selected on {HALF_SAMPLES} random halves"
_FOLDS = ", and the share of the folds that selected them"


def run(arguments: Namespace) -> Report:
    """Fit at --alpha, or at the alpha that cross-validation prefers."""
    fitted = study_of(arguments).fit()
    model, evidence, alpha = fitted.stored, fitted.evidence, fitted.alpha
    assert evidence is not None
    assert alpha is not None
    if arguments.plot:
        plots.save_figure(fit_figure(fitted), arguments.plot)
    fitted.save(arguments.out)
    same_fields, same_lines = equivalents(evidence.facts, alpha, evidence.facts.n_rows)
    is_line = fitted.terms == KINDS[0]
    fields = {
        "alpha": alpha,
        "risk": evidence.risk if arguments.alpha is None else None,
        "null_risk": evidence.null_risk,
        "scores": evidence.scores,
        "intercept": model.intercept,
        "names": model.names,
        "coefs": model.straight_coefs,
        "ratio": model.outcome.loss.ratio,
        "ratios": model.ratios if model.outcome.loss.ratio else None,
        "terms": _terms(model),
        "selected": model.training["selected"],
    }
    lines = describe.sections(
        _headline(evidence, alpha, fitted.terms, arguments),
        same_lines * is_line,
        (_coefficients if is_line else _effects)(model, arguments.verbose),
        [] if is_line else _ratios(model, arguments.verbose),
        _sampling(evidence),
    )
    return describe.finish(evidence.facts, fields | same_fields, lines, arguments.verbose)


def _headline(evidence: Evidence, alpha: float, terms: str, arguments: Namespace) -> list[str]:
    facts = evidence.facts
    outcome, wording = facts.recipe.outcome, facts.wording
    null = f"{null_name(outcome)} alone gives {wording.label} {wording.figure(evidence.null_risk)}"
    if outcome.log_target or outcome.event or facts.metric.name != outcome.loss.metrics[0]:
        null += f", against this model's {wording.figure(evidence.risk)}"
    null = f"For {facts.modelled}, the {null}" if outcome.log_target else f"The {null}"
    how = "which has the least error"
    if arguments.rule == "1se":
        how = "the most cautious within one standard error of the least error"
    return [
        *paragraph(
            f"Predicting {facts.recipe.target.name}, tested {facts.testing}: "
            f"{scores_sentence(evidence.scores, outcome)} {null}."
        ),
        *paragraph(
            f"Saved {arguments.out} with {facts.alpha_phrase(alpha, terms)}"
            + (f", {how}." if arguments.alpha is None else ".")
        ),
    ]


def _sampling(evidence: Evidence) -> list[str]:
    if evidence.tuned_rows:
        return paragraph(
            "The coefficients are those of every row. Alpha was carried over, and the scores come, "
            f"from a uniform sample of {evidence.tuned_rows:,} rows."
        )
    if evidence.scored_rows:
        return paragraph(
            "Alpha and the coefficients are those of every row. The scores are of a uniform sample "
            f"of {evidence.scored_rows:,} held-out rows."
        )
    return []


def _terms(model: TableModel) -> dict[str, Any]:
    entries = model.term_entries()
    words = [
        {"column": column.name, "word": word, "coef": coef}
        for column, coefs in model.by_column()
        if column.kind == "text"
        for word, coef in zip(column.levels, coefs.T, strict=True)
        if coef.any()
    ]
    return {
        "kind": model.training["terms"],
        "curves": [each for each in entries if len(each["ramps"]) == 1],
        "pairs": [each for each in entries if len(each["ramps"]) == 2],
        "words": words,
        "effects": model.training.get("effects", []),
    }


def _effects(model: TableModel, verbose: bool) -> list[str]:
    if not (effects := [each for each in list_effects(model) if each["size"]]):
        return [_CONSTANT]
    selects = not np.isnan(effects[0]["selected"])
    rows = [["column or pair", "as", "size", "selected" * selects]]
    for each in effects if verbose else effects[:_SHOWN]:
        share = f"{each['selected']:.0%}" * selects
        rows.append([each["term"][:52], each["kind"], figure(abs(each["size"])), share])
    title = (
        f"The model uses {count(len(effects), 'effect')}. The largest, by their standard "
        f"deviation in {model.scale}{_FOLDS * selects}:"
    )
    return [*paragraph(title), *table(rows, "<<>>")]


def _coefficients(model: TableModel, verbose: bool) -> list[str]:
    used = [each for each in list_effects(model) if each["coef"]]
    if not used:
        return [_CONSTANT]
    selects = not np.isnan(used[0]["selected"])
    ratio = model.outcome.loss.ratio or ""
    rows = [["column", "per unit", ratio, "per standard deviation", "selected" * selects]]
    for each in used if verbose else used[:_SHOWN]:
        share = f"{each['selected']:.0%}" * selects
        per_unit = figure(each["coef"]), _ratio(each["ratio"]) * bool(ratio)
        rows.append([each["term"][:44], *per_unit, figure(each["size"]), share])
    scale = "" if model.scale == model.target else f" in {model.scale}"
    total = count(model.coefs.size, "coefficient")
    title = f"{len(used):,} of {total} are not zero. The largest effects{scale}"
    title += _HALVES * selects
    return [*paragraph(f"{title}:"), *table(rows, "<>>>>")]


def _ratios(model: TableModel, verbose: bool) -> list[str]:
    if (name := model.outcome.loss.ratio) is None:
        return []
    sizes = np.nan_to_num(np.abs(np.log(model.ratios)) * model.training["deviations"])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    rows = [
        [model.names[j][:52], _ratio(model.ratios[j])] for j in order[: None if verbose else _SHOWN]
    ]
    return (
        [f"The {name} for one unit of each column that is in no curve or pair:", *table(rows, "<>")]
        if rows
        else []
    )


def _ratio(value: float) -> str:
    """Keep two digits of the distance from 1, which small units make slight."""
    near = abs(value - 1)
    return (
        f"{value:.{int(np.clip(1 - np.floor(np.log10(near)), 2, 12))}f}"
        if 0 < near < 0.9
        else figure(value)
    )
