"""``regscale forecast``: the alpha to use at another size, and what more rows would buy."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields

import numpy as np
from scipy.special import stdtrit

from regscale.cli import describe
from regscale.cli.output import Report, common_format, figure, paragraph, percent, table
from regscale.cli.pictures import draw_sizes
from regscale.cli.training_set import TrainingSet, load_training_set
from regscale.scaling.forecast.api import forecast
from regscale.scaling.forecast.result import Forecast
from regscale.scaling.sweeps import sweep
from regscale.selection.cross_validation import CrossValidation, cv_path

_NEAR_BEST = 0.005
_TODAY = ("n_today", "alpha_today", "risk_today", "level", "reliable")
_MULTIPLES = {1: "today", 2: "2x", 10: "10x"}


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
    data = load_training_set(arguments)
    today, target = data.n_rows, _target_rows(data)
    X, y, options = data.X, data.y, data.splits() | data.options()
    sizes = sorted({target, *(multiple * today for multiple in _MULTIPLES)})
    result = forecast(X, y, n=sizes, level=arguments.level, **options)
    answers = {n: _forecast_answer(result, place) for place, n in enumerate(sizes)}
    measured = shuffled = None
    if data.recipe.split or target <= today:
        measured = _measured_answer(cv_path(X, y, **options), today, arguments.level)
    if data.recipe.split:
        shuffled = float(cv_path(X, y, **data.options()).risk.min())
    answer = measured if measured and target == today else answers[target]
    if arguments.plot:
        draw_sizes(data, sweep(X, y, **options), result)

    same_fields, same_lines = describe.equivalents(data, answer.alpha, target)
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
    notes += _caveats(data, result)
    shown = {n: each for n, each in answers.items() if n != today or answer is not measured}
    lines = [
        *_headline(data, answer, result),
        *(line for note in notes for line in ["", *paragraph(note)]),
        "",
        *same_lines,
        "",
        *_growth(data, shown),
    ]
    return describe.finish(data, found, lines)


def _target_rows(data: TrainingSet) -> int:
    rows: int = data.arguments.n.rows(data.n_rows)
    if rows < 2:
        raise ValueError(f"--n must come to at least 2 rows, got {rows}")
    # The file's own length means all the rows, even if a few of them were unusable.
    return data.n_rows if rows == data.table.n_rows < 1.05 * data.n_rows else rows


def _forecast_answer(result: Forecast, place: int) -> Answer:
    return Answer(*(getattr(result, field.name)[place].tolist() for field in fields(Answer)))


def _measured_answer(result: CrossValidation, n_rows: int, level: float) -> Answer:
    best = int(result.risk.argmin())
    risk = float(result.risk[best])
    near = result.alphas[result.risk <= (1 + _NEAR_BEST) * risk]
    margin = float(result.risk_se[best] * stdtrit(len(result.fold_risk) - 1, (1 + level) / 2))
    interval = float(np.maximum(risk - margin, 0)), risk + margin
    return Answer(n_rows, result.alpha, (near.min(), near.max()), risk, interval)


def _headline(data: TrainingSet, answer: Answer, result: Forecast) -> list[str]:
    low, high = answer.alpha_range
    sentences = [
        f"For {answer.n:,} rows, use {describe.alpha_phrase(data, answer.alpha)}.",
        f"Any alpha from {low:.3g} to {high:.3g} is within {_NEAR_BEST:.1%} of the least error.",
    ]
    if answer.n != data.n_rows:
        cost = "less than 0.1%" if answer.reuse_cost < 0.001 else percent(answer.reuse_cost)
        sentences.append(
            f"Keeping today's best alpha ({result.alpha_today:.3g}) would add {cost} to the error."
        )
    if answer.n > data.n_rows:
        sentences.append(
            f"The extra rows should cut the error by {percent(answer.gain)} "
            f"({' to '.join(map(percent, answer.gain_interval))})."
        )
    return [line for sentence in sentences for line in paragraph(sentence)]


def _test_note(data: TrainingSet, measured: Answer, shuffled: float | None, target: int) -> str:
    enough = "You already have all the rows, so plain cross-validation is enough. "
    interval = " to ".join(map(figure, measured.risk_interval))
    return (
        f"{enough if target <= data.n_rows else ''}Tested {describe.testing(data)}, "
        f"today's rows give a mean squared error of {figure(measured.risk, 4)}"
        + ("" if np.isnan(measured.risk_interval).any() else f" ({interval})")
        + f", at alpha = {measured.alpha:.3g}."
        + ("" if shuffled is None else f" Shuffled folds would report {figure(shuffled, 4)}.")
    )


def _caveats(data: TrainingSet, result: Forecast) -> Iterator[str]:
    if data.recipe.split:
        unseen = "a future that drifts more" if data.arguments.time else "groups of a new kind"
        yield (
            "These rows are not exchangeable, as the usual forecast assumes. This one extrapolates "
            f"such tests at smaller sizes: it is rougher, and cannot foresee {unseen}."
        )
    elif result.method == "sweep":
        yield "This forecast extrapolates cross-validation at smaller sizes, so it is rough."
    if data.recipe.in_time_order and not data.recipe.split:
        yield "The forecast assumes exchangeable rows; these are in time order: see the warning."
    if not result.reliable:
        yield "The forecast failed its self-check, so it is only a rough guide: see the warning."


def _growth(data: TrainingSet, answers: dict[int, Answer]) -> list[str]:
    labels = {multiple * data.n_rows: label for multiple, label in _MULTIPLES.items()}
    interval = f"{100 * data.arguments.level:g}% interval"
    least = min(answer.risk for answer in answers.values())
    unit, error = common_format(least)
    rows = [["", "rows", "alpha", "error", interval, "gain", interval]]
    for n, answer in answers.items():
        gain = [percent(answer.gain), " to ".join(map(percent, answer.gain_interval))]
        risk = [error(answer.risk), " to ".join(map(error, answer.risk_interval))]
        cells = [labels.get(n, "target"), f"{n:,}", f"{answer.alpha:.3g}", *risk]
        rows.append(cells + (["", ""] if n == data.n_rows else gain))
    title = f"Forecast mean squared error on new rows{unit}, and gain over today:"
    return [title, *table(rows, "<>>><><")]
