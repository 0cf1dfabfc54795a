"""A report as one page of HTML, with its figures inside it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import regscale
from regscale import plots
from regscale.encoding.doubts import INCOMPLETE, MISSING
from regscale.runtime.figures import count, figure
from regscale.study.comparison import NULL, Comparison
from regscale.study.effects import list_effects
from regscale.study.facts import Facts
from regscale.study.pictures import draw_calibration
from regscale.study.report.gathering import QUESTIONS, TableReport
from regscale.study.wording import null_name, scores_sentence

_PANELS, _PANEL_INCHES = 9, (3.4, 2.9)
_MOST_EFFECTS, _MOST_COLUMNS = 15, 2000  # which keeps the page small, however wide the table
_KINDS = {"date": "date, in days", "time": "time, in hours", "text": "words"}
_MODELS = {
    "curves": "lasso with curves",
    "pairs": "lasso with pairs",
    "boosting": "gradient boosting",
}


def render(report: TableReport) -> str:
    """Fill in the template. All that came from the table is escaped."""
    model, evidence = report.model, report.model.evidence
    assert evidence is not None
    facts, stored, comparison = evidence.facts, model.stored, report.comparison
    loader = PackageLoader("regscale.study", "report")
    pages = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, finalize=_inert, trim_blocks=True
    )
    panels = (partial(plots.draw_shape, s, stored.outcome.classes) for s in model.shapes(_PANELS))
    residuals = evidence.residuals
    return pages.get_template("page.html").render(
        report=report,
        facts=facts,
        evidence=evidence,
        version=regscale.__version__,
        questions=zip(QUESTIONS, report.answers, strict=True),
        scores=scores_sentence(evidence.scores, stored.outcome),
        learning_curve=_drawn(report.plan.plot, (6.4, 4.4)),
        ranking=comparison and _drawn(comparison.plot, (5.6, 3.4)),
        models=comparison and list(_models(comparison)),
        scale=stored.scale,
        panels=[_drawn(draw, _PANEL_INCHES) for draw in panels],
        ratio=stored.outcome.loss.ratio,
        effects=[each for each in list_effects(stored) if each["size"]][:_MOST_EFFECTS],
        calibration=evidence.calibration and _drawn(partial(draw_calibration, evidence)),
        residuals=residuals is not None
        and _drawn(partial(plots.draw_residuals, residuals[0], residuals[1], stored.target)),
        columns=list(_columns(facts))[:_MOST_COLUMNS],
        dropped_rows=facts.audit.dropped_rows.of(INCOMPLETE),
        figure=lambda value, digits=3: "" if np.isnan(value) else figure(value, digits),
        percent=lambda share: "" if np.isnan(share) else f"{share:.0%}",
    )


def _inert(value: Any) -> Any:
    """Blank the characters that would reorder or hide the text around them."""
    if type(value) is not str:
        return value
    return "".join(each if each.isprintable() else " " for each in value)


def _drawn(draw: Callable[[Any], object], inches: tuple[float, float] = (4.6, 3.9)) -> Markup:
    picture, (ax,) = plots.new_figure(inches=inches)
    draw(ax)
    return Markup(plots.as_svg(picture))


def _models(comparison: Comparison) -> Iterator[list[str]]:
    wording, null = comparison.facts.wording, null_name(comparison.facts.recipe.outcome)
    for name, trial in comparison.trials.items():
        ahead = comparison.prospects.get(name)
        yield [
            null if name == NULL else _MODELS.get(name, f"{name}, a straight line"),
            wording.figure(trial.risk),
            *([wording.figure(ahead.risk_at_n), f"{ahead.probability:.0%}"] if ahead else ["", ""]),
        ]


def _columns(facts: Facts) -> Iterator[tuple[str, str, str]]:
    """Yield each column's name, what it was read as, and the particulars."""
    recipe, gaps = facts.recipe, facts.audit.cells.of(MISSING)
    classes = ", ".join(label[:40] for label in recipe.outcome.classes)
    yield recipe.target.name, "the target", classes or recipe.target.spelling()
    for column in (*recipe.columns, *recipe.texts):
        levels = len(column.levels) + (column.baseline is not None)
        filled = "a level" if column.kind == "category" else "the median"
        details = [
            column.spelling(),
            count(levels, "word" if column.kind == "text" else "level") * bool(levels),
            "rare ones pooled" * column.pooled,
            f"with its {' and '.join(column.cycles())}" * bool(column.calendar),
            f"{count(gaps.get(column.name, 0), 'gap')}, taken as {filled}" * (column.name in gaps),
        ]
        yield column.name, _KINDS.get(column.kind, column.kind), "; ".join(filter(None, details))
    roles = {column.name: role for role, column in recipe.required.others.items()}
    for name, reason in recipe.left_out.items():
        yield (name, f"the {roles[name]}", "") if name in roles else (name, "left out", reason)
