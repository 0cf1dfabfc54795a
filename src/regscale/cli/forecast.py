"""``regscale forecast``: the alpha to use at another size, and what more rows would buy."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields

import numpy as np

from regscale.cli import describe
from regscale.cli.equivalents import equivalents
from regscale.cli.loading import load_training_set
from regscale.cli.output import Report, paragraph, percent, table
from regscale.cli.pictures import draw_sizes
from regscale.cli.training_set import TrainingSet
from regscale.models.table import MODELS
from regscale.scaling.forecast.api import forecast
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.plan.result import Plan
from regscale.scaling.sweeps import sweep
from regscale.selection.assessment import near_best_alphas, risk_interval
from regscale.selection.cross_validation import CrossValidation, cv_path

_NEAR_BEST = 0.005
_TODAY = ("n_today", "alpha_today", "risk_today", "cv_risk", "level", "reliable")
_MULTIPLES = (1, 2, 10)


@dataclass(frozen=True)
class Answer:
    """What holds at one size, under the names that `Forecast` uses."""

    n: int
    alpha: float
    alpha_range: tuple[float, float]
    risk: float
    risk_interval: tuple[float, float]
    gain: float = 0.0
    gain_interval: tuple[float, float] = (0.0, 0.0)
    reuse_cost: float = 0.0


def run(arguments: Namespace) -> Report:
    """Forecast at the target size, and at one, two and ten times today's."""
    require_alpha(arguments)
    data = load_training_set(arguments)
    today, target = data.n_rows, _target_rows(data)
    X, y, options = data.X, data.y, data.splits() | data.options()
    sizes = sorted({target, *(multiple * today for multiple in _MULTIPLES)})
    result = forecast(X, y, n=sizes, level=arguments.level, **options)
    answers = {n: forecast_answer(result, place) for place, n in enumerate(sizes)}
    measured = shuffled = None
    if data.has_own_splits or (target <= today and data.sampled_rows is None):
        measured = _measured_answer(cv_path(X, y, **options), today, arguments.level)
    if data.has_own_splits:
        shuffled = float(cv_path(X, y, **data.options()).risk.min())
    answer = measured if measured and target == today else answers[target]
    if arguments.plot:
        draw_sizes(data, sweep(X, y, **options), result)

    same_fields, same_lines = equivalents(data, answer.alpha, target)
    found = {
        **asdict(answer),
        **same_fields,
        "method": "cross_validation" if answer is measured else result.method,
        **{name: getattr(result, name) for name in _TODAY},
        "by_size": [asdict(each) for each in answers.values()],
        "cross_validation": measured and asdict(measured),
        "shuffled_risk": shuffled,
    }
    notes = [_test_note(data, measured, shuffled, target)] if measured else []
    notes += caveats(data, result)
    shown = {n: each for n, each in answers.items() if n != today or answer is not measured}
    lines = describe.sections(
        _headline(data, answer, result), same_lines, growth(data, shown), *map(paragraph, notes)
    )
    return describe.finish(data, found, lines, describe.penalty_doubts(data, result.alpha_today))


def require_alpha(arguments: Namespace) -> None:
    """Refuse, before the table is read, a model that has no alpha to forecast."""
    if MODELS[arguments.model].penalty.counts_columns:
        raise ValueError(
            f"--model {arguments.model} has sizes and no alpha, so it cannot be forecast; "
            "regscale sweep measures it"
        )


def _target_rows(data: TrainingSet) -> int:
    rows: int = data.arguments.n.rows(data.n_rows)
    if rows < 2:
        raise ValueError(f"--n must come to at least 2 rows, got {rows}")
    # The file's own length means all the rows, even if a few of them were unusable.
    return data.n_rows if rows == data.table.n_rows < 1.05 * data.n_rows else rows


def forecast_answer(result: Forecast, place: int) -> Answer:
    """Take what a forecast says of one of its sizes."""
    n, *rest = (getattr(result, field.name)[place].tolist() for field in fields(Answer))
    return Answer(int(n), *rest)


def _measured_answer(result: CrossValidation, n_rows: int, level: float) -> Answer:
    near, risk = near_best_alphas(result, _NEAR_BEST), float(result.risk.min())
    return Answer(n_rows, result.alpha, near, risk, risk_interval(result, level))


def _headline(data: TrainingSet, answer: Answer, result: Forecast) -> list[str]:
    (low, high), wording = answer.alpha_range, data.wording
    first = f"With {answer.n:,} rows, expect {wording.phrase(answer.risk)} for {data.modelled}"
    if answer.n != data.n_rows:
        first += f", against {wording.figure(result.risk_today)} with today's {data.n_rows:,}"
    first += f".{describe.base_rate(data)}"
    if answer.n > data.n_rows:
        first += f" The extra rows should cut {wording.gain(answer.gain, answer.gain_interval)}."
    sentences = [
        first,
        f"For {answer.n:,} rows, use {describe.alpha_phrase(data, answer.alpha)}.",
        f"Any alpha from {low:.3g} to {high:.3g} is within {_NEAR_BEST:.1%} of the least error.",
    ]
    if answer.n != data.n_rows:
        cost = "less than 0.1%" if answer.reuse_cost < 0.001 else percent(answer.reuse_cost)
        sentences.append(
            f"Keeping today's best alpha ({result.alpha_today:.3g}) would add {cost} to the error."
        )
    return [line for sentence in sentences for line in paragraph(sentence)]


def _test_note(data: TrainingSet, measured: Answer, shuffled: float | None, target: int) -> str:
    enough = "You already have all the rows, so plain cross-validation is enough. "
    wording, is_known = data.wording, not np.isnan(measured.risk_interval).any()
    return (
        f"{enough if target <= data.n_rows else ''}Tested {describe.testing(data)}, "
        f"today's rows give {wording.label} {wording.figure(measured.risk)}"
        + (f" ({wording.span(measured.risk_interval)})" if is_known else "")
        + f", at alpha = {measured.alpha:.3g}."
        + ("" if shuffled is None else f" Shuffled folds would report {wording.figure(shuffled)}.")
    )


def caveats(data: TrainingSet, result: Forecast | Plan) -> Iterator[str]:
    """Say why today's error is not that of other commands, and what makes a forecast rough."""
    yield (
        f"Cross-validation ({'of the sample' if data.sampled_rows else 'fit, sweep'}) trains on "
        "fewer rows than today's, and gives about "
        f"{data.wording.figure(result.cv_risk)}."
    )
    if data.has_own_splits:
        unseen = "a future that drifts more" if "time" in data.others else "groups of a new kind"
        yield (
            "These rows are not exchangeable, as the usual forecast assumes. This one extrapolates "
            f"such tests at smaller sizes: it is rougher, and cannot foresee {unseen}."
        )
    elif result.method == "sweep":
        yield "This forecast extrapolates cross-validation at smaller sizes, so it is rough."
    if not result.reliable:
        yield "The forecast failed its self-check, so it is only a rough guide: see the warning."


def growth(data: TrainingSet, answers: dict[int, Answer]) -> list[str]:
    """Lay out the error and the gain at each size."""
    wording, interval = data.wording, f"{100 * data.arguments.level:g}% interval"
    rows = [["", "rows", "alpha", wording.label, interval, "gain", interval]]
    rows[0].append("in RMSE" * wording.is_squared)
    for n, answer in answers.items():
        gain = [percent(answer.gain), " to ".join(map(percent, answer.gain_interval))]
        gain.append(wording.root_gain(answer.gain) * wording.is_squared)
        risk = [wording.figure(answer.risk), wording.span(answer.risk_interval)]
        multiple = "" if n % data.n_rows else f"{n // data.n_rows:,}x"
        cells = ["today" if n == data.n_rows else multiple, f"{n:,}", f"{answer.alpha:.3g}", *risk]
        rows.append(cells + ([""] * len(gain) if n == data.n_rows else gain))
    title = f"Forecast on new rows, and the gain over today in {data.metric.label}:"
    return [title, *table(rows, "<>>><><>")]
