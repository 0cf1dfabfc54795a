"""``regscale fit``: choose alpha, fit on every row and save the model."""

from argparse import Namespace

import numpy as np

from regscale import plots
from regscale.cli import describe
from regscale.cli.flags import study_of
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import count, figure
from regscale.selection.path_learner import HALF_SAMPLES
from regscale.study.equivalents import equivalents
from regscale.study.fitting import Evidence
from regscale.study.model_file import TableModel
from regscale.study.pictures import fit_figure
from regscale.study.wording import null_name, scores_sentence

_SHOWN = 10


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
    fields = {
        "alpha": alpha,
        "risk": evidence.risk if arguments.alpha is None else None,
        "null_risk": evidence.null_risk,
        "scores": evidence.scores,
        "intercept": model.intercept,
        "names": model.names,
        "coefs": model.coefs,
        "selected": model.training["selected"],
    }
    lines = describe.sections(
        _headline(evidence, alpha, arguments),
        same_lines,
        _largest(model, arguments.verbose),
        _sampling(evidence),
    )
    return describe.finish(evidence.facts, fields | same_fields, lines, arguments.verbose)


def _headline(evidence: Evidence, alpha: float, arguments: Namespace) -> list[str]:
    facts = evidence.facts
    outcome, wording = facts.recipe.outcome, facts.wording
    null = f"{null_name(outcome)} alone gives {wording.label} {wording.figure(evidence.null_risk)}"
    if outcome.log_target or facts.metric.name != outcome.loss.metrics[0]:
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
            f"Saved {arguments.out} with {facts.alpha_phrase(alpha)}"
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


def _largest(model: TableModel, verbose: bool) -> list[str]:
    used, outcome = [each for each in model.effects() if each["coef"]], model.outcome
    if not used:
        return ["Every coefficient is zero, so the model predicts a constant."]
    selects = not np.isnan(used[0]["selected"])
    rows = [["column", "per unit", "per standard deviation", "selected" * selects]]
    for each in used if verbose else used[:_SHOWN]:
        share = f"{each['selected']:.0%}" * selects
        rows.append([each["term"][:44], figure(each["coef"]), figure(each["size"]), share])
    scale = ""
    if outcome.classes:
        scale = " in log odds" + ("" if outcome.outputs else f" of {outcome.classes[-1]!r}")
    elif outcome.is_exponential:
        scale = f" in log({model.target})"
    total = count(model.coefs.size, "coefficient")
    title = f"{len(used):,} of {total} are not zero. The largest effects{scale}"
    if selects:
        title += f", and how often their columns were selected on {HALF_SAMPLES} random halves"
    return [*paragraph(f"{title}:"), *table(rows, "<>>>")]
