"""``regscale compare``: every model that suits the target, on the same folds."""

from argparse import Namespace
from collections.abc import Iterator

from regscale.cli import describe
from regscale.cli.loading import open_training_set
from regscale.cli.methods import Method
from regscale.cli.output import Report, figure, paragraph, table
from regscale.cli.risks import null_name
from regscale.cli.training_set import TrainingSet
from regscale.models.table import DEFAULT_FAMILY, MODELS
from regscale.penalties.blocks import LARGEST_BLOCK
from regscale.selection.comparison import Trial, compare_models
from regscale.tables.readers.names import listing

_NULL = "mean"


def run(arguments: Namespace) -> Report:
    """Rank the tuned models and the fit with no columns."""
    with open_training_set(arguments) as data:
        return _compare(data)


def _compare(data: TrainingSet) -> Report:
    rivals = {rival.arguments.model: rival for rival in _suitable(data)}
    models = [rival.model for rival in rivals.values()]
    trials, null = compare_models(data.source, models, data.validation(), data.arguments.rule)
    ranked = dict(
        sorted([*zip(rivals, trials, strict=True), (_NULL, null)], key=lambda p: p[1].risk)
    )
    winner = next(name for name in ranked if name != _NULL)
    best = ranked[winner]
    entries = [
        {
            "model": name,
            "alpha": trial.alpha,
            "risk": trial.risk,
            "risk_se": trial.risk_se,
            **dict(zip(("difference", "difference_se"), trial.excess_over(best), strict=True)),
            "clearly_worse": trial.is_clearly_worse(best),
        }
        for name, trial in ranked.items()
    ]
    lines = describe.sections(_verdict(rivals[winner], ranked), _ranking(data, ranked, best))
    doubts = [
        doubt
        for name, rival in rivals.items()
        for doubt in describe.penalty_doubts(rival, ranked[name].alpha or 0.0)
    ]
    return describe.finish(rivals[winner], {"models": entries}, lines, doubts)


def _suitable(data: TrainingSet) -> Iterator[TrainingSet]:
    outcome, widest = data.recipe.outcome, max(column.width for column in data.recipe.columns)
    for name, kind in MODELS.items():
        if kind.loss and (
            outcome.family != DEFAULT_FAMILY
            or data.metric.name not in kind.loss.metrics
            or (data.y is None and not kind.loss.uses_moments)
        ):
            continue
        if kind.relax and data.method is Method.PASSES:
            continue
        if kind.needs_blocks and (widest > LARGEST_BLOCK or (widest == 1 and not outcome.outputs)):
            continue  # blocks of one coefficient would repeat the lasso
        yield data.with_flags(model=name)


def _verdict(data: TrainingSet, ranked: dict[str, Trial]) -> list[str]:
    winner, wording = data.arguments.model, data.wording
    best, null = ranked[winner], null_name(data.recipe.outcome)
    close = [
        n for n, t in ranked.items() if n not in (winner, _NULL) and not t.is_clearly_worse(best)
    ]
    text = (
        f"Predicting {data.modelled}, tested {describe.testing(data)}, the best model is {winner}: "
        f"{wording.phrase(best.risk)}, against {wording.figure(ranked[_NULL].risk)} for the "
        f"{null}. "
    )
    if not ranked[_NULL].is_clearly_worse(best):
        text += f"No model is clearly better than the {null}, so the ranking is noise."
    elif len(close) == len(ranked) - 2:
        text += "The ranking of the models is noise: take whichever you find simplest."
    elif close:
        text += f"Its lead over {listing(close)} is noise."
    else:
        text += "It is clearly better than every other."
    return paragraph(text)


def _ranking(data: TrainingSet, ranked: dict[str, Trial], best: Trial) -> list[str]:
    wording = data.wording
    rows = [["model", "alpha or size", wording.label, "excess", "standard error", ""]]
    for name, trial in ranked.items():
        relative = [f"{100 * x / (best.risk or 1):z,.2f}%" for x in trial.excess_over(best)]
        relative.append("worse" if trial.is_clearly_worse(best) else "within noise")
        rows.append(
            [
                null_name(data.recipe.outcome) if name == _NULL else name,
                "" if trial.alpha is None else figure(trial.alpha),
                wording.figure(trial.risk),
                *(["", "", ""] if trial is best else relative),
            ]
        )
    title = f"Excess {data.metric.label} over the best model's, paired fold by fold:"
    return [title, *table(rows, "<>>>><")]
