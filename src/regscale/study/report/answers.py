"""The three sentences that a report opens with."""

import math
from collections.abc import Mapping

from regscale.runtime.figures import figure, percent
from regscale.study.facts import Facts
from regscale.study.fitting import Evidence
from regscale.study.model import SavedModel
from regscale.study.sizes import TableForecast, TablePlan
from regscale.study.wording import null_name

_BOUNDLESS = 1000  # times the estimate


def answers(
    model: SavedModel, forecast: TableForecast, plan: TablePlan, goal: Mapping[str, float]
) -> tuple[str, str, str]:
    """Say how good the model is, what more rows would buy, and how many the goal takes."""
    assert model.evidence is not None
    facts = model.evidence.facts
    if model.evidence.has_signal:
        return _quality(model.evidence), f"With {_gain(forecast)}", _rows(plan, goal)
    target, null = facts.recipe.target.name, null_name(facts.recipe.outcome)
    return (
        f"These {facts.n_rows:,} rows show no signal: on rows that it has not seen, the model "
        f"predicts {target} no better than the {null}.",
        f"With nothing found yet, any gain is doubtful: with {_gain(forecast)}",
        "No number of rows can be recommended until some column predicts the target; look for "
        "better columns first.",
    )


def _quality(evidence: Evidence) -> str:
    scores, recipe = evidence.scores, evidence.facts.recipe
    start = f"On rows that it has not seen, the model of {recipe.target.name}"
    if recipe.outcome.event:
        return (
            f"{start} picks which of two has the earlier event {scores['concordance']:.0%} of the "
            f"time (concordance {scores['concordance']:.3f}), where a coin would get 50%."
        )
    if recipe.outcome.is_amount:
        return (
            f"{start} is typically off by {figure(scores['rmse'])} (RMSE), and explains "
            f"{scores['r2']:z.0%} of its variance."
        )
    rate = scores["base_rate"]
    guessing = rate if recipe.outcome.outputs else max(rate, 1 - rate)
    return (
        f"{start} is right {percent(1 - scores['error_rate'])} of the time, against "
        f"{percent(guessing)} for always naming the commonest outcome (AUC {scores['auc']:.3f})."
    )


def _measure(facts: Facts) -> str:
    return facts.wording.label + " of the logarithm" * facts.recipe.outcome.log_target


def _gain(forecast: TableForecast) -> str:
    wording, today = forecast.facts.wording, forecast.risk_today
    gains, interval = (
        (forecast.gain, *forecast.gain_interval),
        f"{100 * forecast.level:g}% interval",
    )
    text = (
        f"{forecast.n:,} rows in place of {forecast.n_today:,}, expect the "
        f"{_measure(forecast.facts)} to go from {wording.figure(today)} to "
        f"{wording.figure(forecast.risk)}"
    )
    if wording.metric.complement_of:
        return f"{text} ({interval} {wording.span(today * (1 - gain) for gain in gains[1:])})."
    # Where the risk is not a square, this is the gain itself.
    gain, low, high = map(wording.root_gain, gains)
    return f"{text}, a cut of {gain} ({interval} {low} to {high})."


def _rows(plan: TablePlan, goal: Mapping[str, float]) -> str:
    wording = plan.facts.wording
    aim = f"bring the {_measure(plan.facts)} to {wording.figure(plan.goal_risk)}"
    if "gain" in goal and not wording.metric.complement_of:
        aim += f" ({100 * goal['gain']:g}% off the {wording.metric.label})"
    elif "row_cost" in goal:
        aim = "have the least total cost"
    elif "calibration_slope" in goal:
        aim = f"have a calibration slope of {goal['calibration_slope']:g} without a penalty"
    if plan.n <= plan.n_today:
        return f"Today's {plan.n_today:,} rows are probably enough to {aim}."
    if math.isinf(plan.n):
        return (
            f"No number of rows is expected to {aim}: with unlimited rows, this model would reach "
            f"about {wording.figure(plan.floor)}."
        )
    low, high = map(figure, plan.n_interval)
    span = (
        f"{low} to {high}"
        if plan.n_interval[1] < _BOUNDLESS * plan.n
        else f"from {low}, with no useful upper limit"
    )
    events = f" and {figure(plan.n_events)} events" if plan.facts.recipe.outcome.event else ""
    interval = f"{100 * plan.level:g}% interval {span}"
    return f"It takes about {figure(plan.n)} rows{events} ({interval}) to {aim}."
