"""``regscale plan``: how many rows a goal needs."""

import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from regscale import plots
from regscale.cli import describe
from regscale.cli.forecast import caveats, forecast_answer, growth, require_alpha
from regscale.cli.loading import load_training_set
from regscale.cli.output import Report, figure, paragraph
from regscale.cli.training_set import TrainingSet
from regscale.scaling.forecast.api import forecast
from regscale.scaling.plan.api import plan
from regscale.scaling.plan.result import Plan

_MULTIPLES = (1, 2, 5, 10, 30, 100)
_TODAY = ("n_today", "alpha_today", "risk_today", "cv_risk", "level", "method", "reliable")
_FIELDS = (
    *("n", "n_interval", "n_assured", "assurance", "chance", "goal_risk", "alpha"),
    *("risk", "risk_interval", "gain", "gain_interval", "floor", "floor_interval"),
)


def run(arguments: Namespace) -> Report:
    """Find the size that reaches the goal, or without one show what each size buys."""
    require_alpha(arguments)
    goal, metric = _goal(arguments)
    data = load_training_set(Namespace(**vars(arguments) | {"metric": metric}))
    options = data.splits() | data.options() | {"level": arguments.level}
    if not goal:
        return _sizes(data, options)
    result = plan(data.X, data.y, assurance=arguments.assurance, **goal, **options)
    _draw(data, result.plot)
    lines = describe.sections(
        [line for text in _answer(data, result) for line in paragraph(text)],
        _floor(data, result.floor, result.floor_interval, result.risk_today),
        *map(paragraph, caveats(data, result)),
    )
    fields = {name: getattr(result, name) for name in (*_FIELDS, *_TODAY)}
    return describe.finish(data, fields, lines, describe.penalty_doubts(data, result.alpha_today))


def _goal(arguments: Namespace) -> tuple[dict[str, Any], str | None]:
    """Return the goal as `plan` takes it, and the metric that it is in."""
    if (arguments.row_cost is None) != (arguments.risk_cost is None):
        raise ValueError("--row-cost and --risk-cost make one goal, so give both")
    if arguments.rmse is not None and arguments.log_target:
        raise ValueError("with --log-target the error is of logarithms, so use --gain, not --rmse")
    names = ("gain", "risk", "within", "row_cost", "risk_cost")
    goal = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.rmse is None and arguments.auc is None:
        return goal, arguments.metric
    flag, metric = ("--auc", "auc") if arguments.rmse is None else ("--rmse", "mse")
    if arguments.metric not in (None, metric):
        raise ValueError(f"{flag} sets the metric, so leave out --metric {arguments.metric}")
    return {"risk": 1 - arguments.auc if arguments.rmse is None else arguments.rmse**2}, metric


def _today(data: TrainingSet, risk: float) -> str:
    given = f"{data.wording.phrase(risk)} for {data.modelled}"
    return f"Today's {data.n_rows:,} rows give {given}.{describe.base_rate(data)}"


def _answer(data: TrainingSet, result: Plan) -> list[str]:
    wording, today, arguments = data.wording, result.n_today, data.arguments
    now = _today(data, result.risk_today)
    is_budget = arguments.row_cost is not None
    aim = "for the least total cost"
    if not is_budget:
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
    return [first, second, now, f"At that size, use {describe.alpha_phrase(data, result.alpha)}."]


def _floor(data: TrainingSet, floor: float, interval: Any, risk_today: float) -> list[str]:
    wording = data.wording
    gain = 1 - floor / risk_today if risk_today else 0.0
    return paragraph(
        f"With unlimited rows this model would reach {wording.label} {wording.figure(floor)} "
        f"({wording.span(interval)}). That would cut {wording.gain(gain)}."
    )


def _sizes(data: TrainingSet, options: dict[str, Any]) -> Report:
    sizes = [multiple * data.n_rows for multiple in _MULTIPLES]
    result = forecast(data.X, data.y, n=[*sizes, math.inf], **options)
    _draw(data, result.plot_learning_curve)
    answers = {n: forecast_answer(result, place) for place, n in enumerate(sizes)}
    floor, interval, twice = result.risk[-1], result.risk_interval[-1], answers[sizes[1]]
    lines = describe.sections(
        paragraph(
            f"{_today(data, result.risk_today)} Twice the rows would cut "
            f"{data.wording.gain(twice.gain)}."
        )
        + _floor(data, floor, interval, result.risk_today),
        growth(data, answers),
        ["For the size that reaches a goal, add one, such as --gain 5%."],
        *map(paragraph, caveats(data, result)),
    )
    fields = {name: getattr(result, name) for name in _TODAY} | {
        "floor": floor,
        "floor_interval": interval,
        "by_size": [vars(answer) for answer in answers.values()],
    }
    return describe.finish(data, fields, lines, describe.penalty_doubts(data, result.alpha_today))


def _draw(data: TrainingSet, draw: Callable[[Any], object]) -> None:
    if data.arguments.plot:
        picture, (ax,) = plots.new_figure()
        draw(ax)
        plots.set_title(ax, f"Error in predicting {data.modelled}")
        plots.save_figure(picture, data.arguments.plot)
