"""``regscale plan``: how many rows a goal needs."""

import math
from argparse import Namespace
from typing import Any

from regscale import plots
from regscale.cli import describe
from regscale.cli.flags import keywords, study_of
from regscale.cli.forecast import TODAY, caveats, growth, next_steps
from regscale.cli.output import Report, paragraph
from regscale.runtime.figures import figure
from regscale.study.facts import Facts
from regscale.study.pictures import plan_figure
from regscale.study.sizes import TableForecast, TablePlan
from regscale.terms import AUTO

_FIELDS = (
    *("n", "n_interval", "n_assured", "assurance", "chance", "goal_risk", "alpha", "terms"),
    *("n_groups", "n_events"),
    *("risk", "risk_interval", "gain", "gain_interval", "floor", "floor_interval"),
)


def run(arguments: Namespace) -> Report:
    """Find the size that reaches the goal, or without one show what each size buys."""
    study = study_of(arguments)
    result = study.plan(**keywords(study.plan, arguments))
    if arguments.plot:
        plots.save_figure(plan_figure(result), arguments.plot)
    if isinstance(result, TableForecast):
        fields, lines = _sizes(result, arguments.terms or AUTO)
    else:
        fields = {name: getattr(result, name) for name in _FIELDS}
        more, steps = (
            next_steps(result, study) if result.n_today < result.n < math.inf else ({}, [])
        )
        fields |= more
        lines = describe.sections(
            [line for text in _answer(result, arguments) for line in paragraph(text)],
            steps,
            _floor(result, arguments.terms or AUTO, result.floor, result.floor_interval),
        )
    fields |= {name: getattr(result, name) for name in TODAY}
    lines = describe.sections(lines, *map(paragraph, caveats(result)))
    return describe.finish(result.facts, fields, lines, arguments.verbose)


def _today(data: Facts, risk: float) -> str:
    given = f"{data.wording.phrase(risk)} for {data.modelled}"
    return f"Today's {data.n_rows:,} rows give {given}.{describe.base_rate(data)}"


def _answer(result: TablePlan, arguments: Namespace) -> list[str]:
    data, wording, today = result.facts, result.facts.wording, result.n_today
    now = _today(data, result.risk_today)
    is_budget = arguments.row_cost is not None
    aim = "for the least total cost"
    if arguments.calibration_slope:
        aim = f"for a calibration slope of {arguments.calibration_slope:g} without a penalty"
    elif not is_budget:
        aim = f"to reach {wording.label} {wording.figure(result.goal_risk)}"
        if result.goal_risk < result.risk_today:
            now += f" The goal is to cut {wording.gain(1 - result.goal_risk / result.risk_today)}."
    odds = "under 1%" if result.chance < 0.01 else f"{result.chance:.0%}"
    odds = "over 99%" if result.chance > 0.99 else odds
    chance = f"The chance that any number of rows will do is {odds}."
    sure = f"{100 * result.assurance:g}% sure"
    assured = f"No size makes it {sure}. {chance}"
    if math.isfinite(result.n_assured):
        assured = f"To be {sure}, plan for {figure(result.n_assured)}. {chance}"
    if result.n <= today:
        is_doubtful = result.n_assured > today and not is_budget
        first = f"You {'probably ' * is_doubtful}have enough rows already {aim}."
        return [first, assured * is_doubtful, now]
    if math.isinf(result.n):
        advice = "Look for better columns, or another model."
        return [f"No number of rows is expected {aim} with this model. {chance} {advice}", now]
    low, high = result.n_interval
    extra = float(f"{result.n:.3g}") - today  # so that the figures shown add up
    more = f"{figure(extra) if extra > 0 else 'hardly any'} more than you have"
    span = f"is {figure(low)} to {figure(high)} rows"
    if math.isinf(high):
        span = f"starts at {figure(low)} rows and has no upper limit"
    first = (
        f"You need about {figure(result.n)} rows {aim}: {more}. The {100 * result.level:g}% "
        f"interval {span}."
    )
    second = assured
    if is_budget:
        second = (
            f"The new rows would cost {figure((result.n - today) * arguments.row_cost)} and save "
            f"{figure((result.risk_today - result.risk) * arguments.risk_cost)}, by cutting "
            f"{wording.gain(result.gain)}."
        )
    advice = f"At that size, use {data.alpha_phrase(result.alpha, result.terms)}."
    return [first, _collected(result), second, now, advice * bool(result.terms)]


def _collected(result: TablePlan) -> str:
    """Restate the rows as what the user collects."""
    recipe, counts = result.facts.recipe, []
    if math.isfinite(result.n_groups):
        names = recipe.split.names if recipe.split else [recipe.required.others["group"].name]
        counts.append(f"{figure(result.n_groups)} subjects or groups ({', '.join(names)})")
    if math.isfinite(result.n_events):
        which = "" if recipe.outcome.event else " (of the rarest class)"
        counts.append(f"{figure(result.n_events)} events{which}")
    return f"That is about {' and '.join(counts)}." if counts else ""


def _floor(result: TablePlan | TableForecast, terms: str, floor: float, interval: Any) -> list[str]:
    wording, model = result.facts.wording, result.facts.describe_model(terms)
    gain = 1 - floor / result.risk_today if result.risk_today else 0.0
    return paragraph(
        f"With unlimited rows, {model} would reach {wording.label} {wording.figure(floor)} "
        f"({wording.span(interval)}). That would cut {wording.gain(gain)}."
    )


def _sizes(result: TableForecast, terms: str) -> tuple[dict[str, Any], list[str]]:
    data, (*answers, floor) = result.facts, result.by_size
    twice = f"Twice the rows would cut {data.wording.gain(answers[1].gain)}."
    lines = describe.sections(
        paragraph(f"{_today(data, result.risk_today)} {twice}")
        + _floor(result, terms, floor.risk, floor.risk_interval),
        growth(result, answers),
        ["For the size that reaches a goal, add one, such as --gain 5%."],
    )
    by_size = [vars(answer) for answer in answers]
    return {"floor": floor.risk, "floor_interval": floor.risk_interval, "by_size": by_size}, lines
