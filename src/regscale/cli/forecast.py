"""``regscale forecast``: the alpha to use at another size, and what more rows would buy."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from regscale import plots
from regscale.cli import describe
from regscale.cli.flags import study_of
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import percent
from regscale.scaling.learning_curve import NEAR_OPTIMAL
from regscale.study.api import Study
from regscale.study.equivalents import equivalents
from regscale.study.pictures import plan_figure, sizes_figure
from regscale.study.sizes import Answer, TableForecast, TablePlan
from regscale.terms import KINDS

TODAY = ("n_today", "alpha_today", "risk_today", "cv_risk", "level", "method", "reliable")


def run(arguments: Namespace) -> Report:
    """Forecast at the target size, and at one, two and ten times today's."""
    study = study_of(arguments)
    result = study.forecast(arguments.n, level=arguments.level)
    if arguments.plot:
        is_line = {each.terms for each in result.by_size} == {KINDS[0]}
        picture = sizes_figure(study.sweep(), result) if is_line else plan_figure(result)
        plots.save_figure(picture, arguments.plot)
    same_fields, same_lines = next_steps(result, study)
    measured = result.cross_validation
    found = {
        **{name: getattr(result, name) for name in (*(f.name for f in fields(Answer)), *TODAY)},
        **same_fields,
        "by_size": [asdict(each) for each in result.by_size],
        "cross_validation": measured and asdict(measured),
        "shuffled_risk": result.shuffled_risk,
    }
    notes = [*([_test_note(result, measured)] if measured else []), *caveats(result)]
    is_measured = result.method == "cross_validation"
    shown = [each for each in result.by_size if not (is_measured and each.n == result.n)]
    lines = describe.sections(
        _headline(result), same_lines, growth(result, shown), *map(paragraph, notes)
    )
    return describe.finish(result.facts, found, lines, arguments.verbose)


def next_steps(result: TableForecast | TablePlan, study: Study) -> tuple[dict[str, Any], list[str]]:
    """Give the command that fits the forecast model, and for a line the same in other libraries."""
    if not result.terms:
        return {}, []
    chosen = {"terms": result.terms, "alpha": f"{result.alpha:.3g}", "out": "model.json"}
    command = study.command_line("fit", **chosen)
    is_line = result.terms == KINDS[0]
    same, lines = equivalents(result.facts, result.alpha, result.n) if is_line else ({}, [])
    return same | {"fit_command": command}, [f"  {command}", *lines]


def _headline(result: TableForecast) -> list[str]:
    data = result.facts
    (low, high), wording = result.alpha_range, data.wording
    first = f"With {result.n:,} rows, expect {wording.phrase(result.risk)} for {data.modelled}"
    if result.n != data.n_rows:
        first += f", against {wording.figure(result.risk_today)} with today's {data.n_rows:,}"
    first += f".{describe.base_rate(data)}"
    if result.n > data.n_rows:
        first += f" The extra rows should cut {wording.gain(result.gain, result.gain_interval)}."
    if not result.terms:
        return paragraph(f"{first} That is for {data.estimator}.")
    sentences = [
        first,
        f"For {result.n:,} rows, use {data.alpha_phrase(result.alpha, result.terms)}.",
        f"Any alpha from {low:.3g} to {high:.3g} is within {NEAR_OPTIMAL:.1%} of the least error.",
    ]
    if result.n != data.n_rows and not np.isnan(result.reuse_cost):
        cost = "less than 0.1%" if result.reuse_cost < 0.001 else percent(result.reuse_cost)
        sentences.append(
            f"Keeping today's best alpha ({result.alpha_today:.3g}) would add {cost} to the error."
        )
    return [line for sentence in sentences for line in paragraph(sentence)]


def _test_note(result: TableForecast, measured: Answer) -> str:
    data, shuffled = result.facts, result.shuffled_risk
    enough = "You already have all the rows, so plain cross-validation is enough. "
    wording, is_known = data.wording, not np.isnan(measured.risk_interval).any()
    return (
        f"{enough if result.n <= data.n_rows else ''}Tested {data.testing}, "
        f"today's rows give {wording.label} {wording.figure(measured.risk)}"
        + (f" ({wording.span(measured.risk_interval)})" if is_known else "")
        + f", at alpha = {measured.alpha:.3g}."
        + ("" if shuffled is None else f" Shuffled folds would report {wording.figure(shuffled)}.")
    )


def caveats(result: TableForecast | TablePlan) -> Iterator[str]:
    """Say why today's error is not that of other commands, and what makes a forecast rough."""
    data = result.facts
    recipe = data.recipe
    yield (
        f"Cross-validation ({'of the sample' if data.sampled_rows else 'fit, sweep'}) trains on "
        "fewer rows than today's, and gives about "
        f"{data.wording.figure(result.cv_risk)}."
    )
    if recipe.has_own_splits:
        is_timed = recipe.required.time or (recipe.split and recipe.split.reason == "time")
        unseen = "a future that drifts more" if is_timed else "groups of a new kind"
        yield (
            "These rows are not exchangeable, as the usual forecast assumes. This one extrapolates "
            f"such tests at smaller sizes: it is rougher, and cannot foresee {unseen}."
        )
    elif result.method == "sweep":
        yield "This forecast extrapolates cross-validation at smaller sizes, so it is rough."
    if not result.reliable:
        yield "The forecast failed its self-check, so it is only a rough guide: see the warning."


def growth(result: TableForecast, answers: Sequence[Answer]) -> list[str]:
    """Lay out the error and the gain at each size."""
    data = result.facts
    is_curved = any(answer.terms in KINDS[1:] for answer in answers)
    wording, interval = data.wording, f"{100 * result.level:g}% interval"
    rows = [
        [
            "",
            "rows",
            "terms" * is_curved,
            "alpha" * (not data.estimator),
            wording.label,
            interval,
            "gain",
            interval,
        ]
    ]
    rows[0].append("in RMSE" * wording.is_squared)
    for answer in answers:
        n = int(answer.n)
        gain = [percent(answer.gain), " to ".join(map(percent, answer.gain_interval))]
        gain.append(wording.root_gain(answer.gain) * wording.is_squared)
        risk = [wording.figure(answer.risk), wording.span(answer.risk_interval)]
        multiple = "" if n % data.n_rows else f"{n // data.n_rows:,}x"
        penalty = [answer.terms * is_curved, f"{answer.alpha:.3g}" * bool(answer.terms)]
        cells = ["today" if n == data.n_rows else multiple, f"{n:,}", *penalty, *risk]
        rows.append(cells + ([""] * len(gain) if n == data.n_rows else gain))
    title = f"Forecast on new rows, and the gain over today in {data.metric.label}:"
    return [title, *table(rows, "<><>><><>")]
