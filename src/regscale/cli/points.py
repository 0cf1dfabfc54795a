"""``forecast --points`` and ``plan --points``: risks that were measured elsewhere."""

import math
from argparse import Namespace

import numpy as np

from regscale import plots
from regscale.cli.flags import keywords
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import figure, percent
from regscale.runtime.quantities import target_size
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.learning_curve import LearningCurve
from regscale.scaling.plan.result import Plan
from regscale.study.choices import Reading
from regscale.study.outputs import check_outputs
from regscale.study.points import read_points
from regscale.study.sizes import PLAN_MULTIPLES

_GOALS = ("gain", "risk", "within", "row_cost", "risk_cost")


def run(arguments: Namespace) -> Report:
    """Extend the points to the size, or to the goal, that was asked for."""
    given = vars(arguments)
    if arguments.data or arguments.example:
        raise ValueError("--points takes the place of a table, so give only one of them")
    if any(map(given.get, ("rmse", "auc", "calibration_slope"))):
        raise ValueError("with --points, give the goal in the file's own units, with --risk")
    check_outputs({"--plot": arguments.plot}, [arguments.points])
    curve = read_points(arguments.points, Reading(**keywords(Reading, arguments)))
    result: Forecast | Plan
    if any(given.get(goal) for goal in _GOALS):
        result = curve.plan(**keywords(curve.plan, arguments))
        lines = _plan(result)
    else:
        several = np.multiply(PLAN_MULTIPLES, curve.n_today)
        n = target_size(given["n"]).rows(curve.n_today) if "n" in given else several
        result = curve.forecast(n, level=arguments.level)
        lines = _forecast(curve, result)
    if arguments.plot:
        picture, (ax,) = plots.new_figure()
        result.plot(ax)
        plots.save_figure(picture, arguments.plot)
    return Report({k: v for k, v in vars(result).items() if not k.startswith("_")}, lines)


def _forecast(curve: LearningCurve, result: Forecast) -> list[str]:
    span = f"{100 * result.level:g}% interval"
    rows = [["rows", "risk", span, "gain", span]]
    for each in result.to_frame().to_dict("records"):
        risks = (figure(each[f"risk{end}"], 4) for end in ("", "_low", "_high"))
        gains = (percent(each[f"gain{end}"]) for end in ("", "_low", "_high"))
        rows.append(["unlimited" if math.isinf(each["n"]) else f"{each['n']:,.0f}"])
        for first, *ends in risks, gains:
            rows[-1] += [first, " to ".join(ends)]
    title = f"Today's {curve.n_today:,} rows give {figure(curve.risk_today, 4)}. Forecast:"
    return [title, *table(rows, ">><><")]


def _plan(result: Plan) -> list[str]:
    low, high = result.n_interval
    goal = f"to reach a risk of {figure(result.goal_risk, 4)}"
    text = f"No number of rows is expected {goal}."
    if result.n <= result.n_today:
        text = f"You have enough rows already {goal}."
    elif math.isfinite(result.n):
        end = f"to {figure(high)}" if math.isfinite(high) else "upwards"
        text = f"You need about {figure(result.n)} rows {goal} ({figure(low)} {end})."
    return paragraph(
        f"{text} The chance that any number of rows will do is {result.chance:.0%}. Today's "
        f"{result.n_today:,} rows give {figure(result.risk_today, 4)}, and unlimited rows would "
        f"give about {figure(result.floor, 4)}."
    )
