"""``regscale compare``: every model that suits the target, on the same folds."""

from argparse import Namespace

from regscale.cli import describe
from regscale.cli.flags import study_of
from regscale.cli.output import Report, paragraph, table
from regscale.readers.names import listing
from regscale.runtime.figures import figure
from regscale.study.comparison import NULL, Comparison
from regscale.study.wording import null_name


def run(arguments: Namespace) -> Report:
    """Rank the tuned models and the fit with no columns."""
    result = study_of(arguments).compare(arguments.n)
    lines = describe.sections(_verdict(result), _ranking(result), *_ahead(result))
    fields = {"models": result.models, "best": result.best, "n": result.n, "winner": result.winner}
    return describe.finish(result.facts, fields, lines, arguments.verbose)


def _ahead(result: Comparison) -> list[list[str]]:
    if result.winner is None:
        return []
    wording, first = result.facts.wording, result.prospects[result.winner]
    text = (
        f"With {result.n:,} rows, expect {result.winner} to win, with probability "
        f"{first.probability:.0%}: {wording.phrase(first.risk_at_n)}."
    )
    if size := result.prospects[result.best].crosses_at:
        text += f" Its curve crosses that of {result.best} at about {figure(size)} rows."
    rows = [
        ["model", wording.label, "90% interval", "chance of being best", "crosses the winner at"]
    ]
    for name, (risk, span, chance, size) in result.prospects.items():
        crossing = f"{figure(size)} rows" if size else ""
        rows.append([name, wording.figure(risk), wording.span(span), f"{chance:.0%}", crossing])
    return [paragraph(text), table(rows, "<><>>")]


def _verdict(result: Comparison) -> list[str]:
    data, ranked, winner, wording = result.facts, result.trials, result.best, result.facts.wording
    best, null = ranked[winner], null_name(data.recipe.outcome)
    close = [
        n for n, t in ranked.items() if n not in (winner, NULL) and not t.is_clearly_worse(best)
    ]
    text = (
        f"Predicting {data.modelled}, tested {data.testing}, the best model is {winner}: "
        f"{wording.phrase(best.risk)}, against {wording.figure(ranked[NULL].risk)} for the "
        f"{null}. "
    )
    if not ranked[NULL].is_clearly_worse(best):
        text += f"No model is clearly better than the {null}, so the ranking is noise."
    elif len(close) == len(ranked) - 2:
        text += "The ranking of the models is noise: take whichever you find simplest."
    elif close:
        text += f"Its lead over {listing(close)} is noise."
    else:
        text += "It is clearly better than every other."
    return paragraph(text)


def _ranking(result: Comparison) -> list[str]:
    data, ranked = result.facts, result.trials
    best, wording = ranked[result.best], data.wording
    rows = [["model", "alpha or size", wording.label, "excess", "standard error", ""]]
    for name, trial in ranked.items():
        relative = [f"{100 * x / (best.risk or 1):z,.2f}%" for x in trial.excess_over(best)]
        relative.append("worse" if trial.is_clearly_worse(best) else "within noise")
        rows.append(
            [
                null_name(data.recipe.outcome) if name == NULL else name,
                "" if trial.alpha is None else figure(trial.alpha),
                wording.figure(trial.risk),
                *(["", "", ""] if trial is best else relative),
            ]
        )
    title = f"Excess {data.metric.label} over the best model's, paired fold by fold:"
    return [title, *table(rows, "<>>>><")]
