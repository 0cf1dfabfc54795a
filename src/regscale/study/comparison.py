"""Every model that suits a table's target, on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regscale import plots
from regscale.data.results import Result, describe
from regscale.models.table import DEFAULT_FAMILY, MODELS
from regscale.penalties.blocks import LARGEST_BLOCK
from regscale.runtime.warnings import warn
from regscale.selection.comparison import Trial, compare_models
from regscale.study.facts import Facts
from regscale.study.rows.methods import Method
from regscale.study.rows.training_set import TrainingSet
from regscale.terms import KINDS
from regscale.terms.ramps import Terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

BOOSTING = "boosting"
NULL = "mean"  # the fit with no columns


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Tuned models, ranked by their held-out risk.

    Attributes
    ----------
    best : str
        The model of least risk, apart from "mean", which is the fit with no columns.
    trials : dict
        Each model's ``alpha``, ``risk``, ``risk_se`` and ``fold_risk``, from the least risk.
    facts : Facts
        How the table was read and encoded.
    """

    best: str
    trials: dict[str, Trial]
    facts: Facts

    @property
    def models(self) -> list[dict[str, Any]]:
        """Each model's risk, and its excess over the best one's, paired fold by fold."""
        best = self.trials[self.best]
        return [
            {
                "model": name,
                "alpha": trial.alpha,
                "risk": trial.risk,
                "risk_se": trial.risk_se,
                **dict(zip(("difference", "difference_se"), trial.excess_over(best), strict=True)),
                "clearly_worse": trial.is_clearly_worse(best),
            }
            for name, trial in self.trials.items()
        ]

    def to_frame(self) -> "DataFrame":
        """Return a row for each of `models`."""
        from pandas import DataFrame

        return DataFrame(self.models)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's risk, with the standard error of its excess over the best."""
        risks, errors = ([each[key] for each in self.models] for key in ("risk", "difference_se"))
        return plots.draw_ranking(list(self.trials), risks, errors, self.facts.metric.label, ax)

    def __repr__(self) -> str:
        risk = self.trials[self.best].risk
        return describe("Comparison", best=self.best, risk=risk, models=len(self.trials))


def compare_table(rows: TrainingSet, rule: str) -> Comparison:
    """Rank the tuned models and the fit with no columns."""
    richer: dict[str, Trial] = {}
    if rows.recipe.texts or not rows.choices.modelling.is_linear:
        rows = replace(rows.for_terms(), read_all=None)
        richer = _beyond_the_line(rows, rule)
        if not rows.recipe.width:
            raise ValueError("the table has only text, so there is no straight line to compare")
        rows = rows.with_terms(Terms.none(), words=False)
    rivals = {rival.model.name: rival for rival in _suitable(rows)}
    models = [rival.model for rival in rivals.values()]
    trials, null = compare_models(rows.data, models, rows.validation(), rule)
    named = [*zip(rivals, trials, strict=True), *richer.items(), (NULL, null)]
    ranked = dict(sorted(named, key=lambda pair: pair[1].risk))
    for name, rival in rivals.items():
        rival.facts.warn_of_penalty(ranked[name].alpha or 0.0)
    best = next(name for name in ranked if name != NULL)
    return Comparison(best, ranked, rivals.get(best, rows).facts)


def _beyond_the_line(rows: TrainingSet, rule: str) -> dict[str, Trial]:
    """Score curves, pairs, and gradient boosting as their yardstick."""
    from regscale.selection.predicting_learner import Predicting, PredictingLearner, boosting

    search = rows.with_modelling(model="lasso", l1_ratio=None).term_search(rule=rule)
    trials = {kind: search.with_words(search.tune(kind)).trial for kind in KINDS[1:]}
    line = search.line
    data = line.data.rows("boosting needs rows")
    X = data.X.toarray() if data.is_sparse else data.X
    task = Predicting(boosting(line.loss), X, data.select(np.arange(0)), line.loss)
    try:
        risks = PredictingLearner(task, line.folds, line.validation).risks(np.empty(0))
    except ValueError as error:  # as for a class of one row
        warn(f"gradient boosting is left out, since it failed: {error}")
        return trials
    return trials | {BOOSTING: Trial(None, risks[:, 0, 0])}


def _suitable(rows: TrainingSet) -> Iterator[TrainingSet]:
    outcome, widest = rows.recipe.outcome, max(column.width for column in rows.recipe.columns)
    for name, kind in MODELS.items():
        if kind.loss and (
            outcome.family != DEFAULT_FAMILY
            or rows.metric.name not in kind.loss.metrics
            or (rows.method is Method.SUMMARY and not kind.loss.uses_moments)
        ):
            continue
        if kind.relax and rows.method is Method.PASSES:
            continue
        if kind.needs_blocks and (widest > LARGEST_BLOCK or (widest == 1 and not outcome.outputs)):
            continue  # blocks of one coefficient would repeat the lasso
        yield rows.with_modelling(model=name, l1_ratio=None)
