"""Every model that suits a table's target, on the same folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regscale import plots
from regscale.data.results import Result, describe
from regscale.data.types import Floats
from regscale.models.table import BOOSTING, DEFAULT_FAMILY, MODELS
from regscale.penalties.blocks import LARGEST_BLOCK
from regscale.runtime.quantities import TargetSize
from regscale.runtime.warnings import warn
from regscale.scaling.forecast.by_sweep import power_laws
from regscale.scaling.forecast.by_terms import GrowingTerms
from regscale.scaling.race import Prospect, race
from regscale.scaling.sweeps import sweep_estimator
from regscale.selection.comparison import Trial, compare_models
from regscale.selection.folds import make_folds
from regscale.study.curves import estimator_curve, line_curve, predicting
from regscale.study.facts import Facts
from regscale.study.rows.methods import Method
from regscale.study.rows.training_set import TrainingSet
from regscale.study.sizes import target_rows
from regscale.terms import AUTO, KINDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regscale.scaling.forecast.source import Source
    from regscale.selection.predicting_learner import Predicting

_LASSO = "lasso"  # which chooses the terms
_FEWEST_BRIEF = 2400  # training rows, whose twelfth an estimator can still learn from
NULL = "mean"  # the fit with no columns


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Tuned models, ranked by their held-out risk.

    Attributes
    ----------
    best : str
        The model of least risk today, apart from "mean", which is the fit with no columns.
    n, winner : int and str, or None
        The size that was asked for, and the model of least forecast risk there.
    prospects : dict
        Each model's ``risk_at_n``, its 90% ``interval_at_n``, its ``probability`` of being the best
        there, and the size at which its curve ``crosses_at`` the winner's on the way, or None.
    trials : dict
        Each model's ``alpha``, ``risk``, ``risk_se`` and ``fold_risk``, from the least risk.
    facts : Facts
        How the table was read and encoded.
    """

    best: str
    trials: dict[str, Trial]
    facts: Facts
    n: int | None = None
    prospects: dict[str, Prospect] = field(default_factory=dict)

    @property
    def winner(self) -> str | None:
        """The model of least forecast risk at ``n`` rows."""
        return next(iter(self.prospects), None)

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
                **(self.prospects[name]._asdict() if name in self.prospects else {}),
            }
            for name, trial in self.trials.items()
        ]

    def to_frame(self) -> "DataFrame":
        """Return a row for each of `models`."""
        from pandas import DataFrame

        return DataFrame(self.models)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's risk, with the standard error of its excess over the best."""
        risks, errors = np.transpose([[m["risk"], m["difference_se"]] for m in self.models])
        series = {"today": np.array([risks, risks - errors, risks + errors])}
        if self.n:
            ahead = (self.prospects.get(name) for name in self.trials)
            rows = [[p.risk_at_n, *p.interval_at_n] if p else [np.nan] * 3 for p in ahead]
            series[f"{self.n:,} rows, 90% interval"] = np.transpose(rows)
        return plots.draw_ranking(list(self.trials), series, self.facts.wording.units, ax)

    def __repr__(self) -> str:
        risk = self.trials[self.best].risk
        ahead = {"n": self.n, "winner": self.winner} if self.n else {}
        return describe("Comparison", best=self.best, risk=risk, models=len(self.trials), **ahead)


class _Entry(NamedTuple):
    """A model's trial, and the way to its learning curve."""

    trial: Trial
    curve: "Callable[[], Source]"


def compare_table(
    rows: TrainingSet, rule: str, size: TargetSize | None = None, brief: bool = False
) -> Comparison:
    """Rank the tuned models and the fit with no columns, today and at any other size.

    A ``brief`` one has the user's straight line alone among the lines, and fewer sizes.
    """
    if not rows.recipe.width:
        raise ValueError("the table has only text, so there is no straight line to compare")
    entries, own = dict[str, _Entry](), rows.choices.modelling.estimator
    is_rich = rows.has_terms or (own is not None and rows.choices.modelling.terms == AUTO)
    rows = replace(rows.for_terms(), read_all=None) if is_rich else rows
    straight = rows.straight().with_modelling(estimator=None)
    rivals = {rival.model.name: rival for rival in _suitable(straight)}
    lasso_line = partial(line_curve, rivals[_LASSO])
    rivals = {straight.model.name: straight} if brief else rivals
    models = [rival.model for rival in rivals.values()]
    trials, null = compare_models(straight.data, models, straight.validation(), rule)
    for name, trial in zip(rivals, trials, strict=True):
        entries[name] = _Entry(trial, partial(line_curve, rivals[name]))
        rivals[name].facts.warn_of_penalty(trial.alpha or 0.0)
    if is_rich:
        entries |= _with_terms(rows, rule, lasso_line)
    is_plain = not (rows.recipe.outcome.companions or rows.choices.roles.constrained)
    estimators = {BOOSTING: BOOSTING} if is_rich and is_plain else {}
    estimators |= {} if own is None else {rows.choices.modelling.name: own}
    for name, estimator in estimators.items():
        try:
            entries[name] = _of_estimator(straight, estimator, brief)
        except ValueError as error:  # as for a class of one row
            if estimator is own:
                raise
            warn(f"gradient boosting is left out, since it failed: {error}")
    tested = {name: entry.trial for name, entry in entries.items()} | {NULL: null}
    ranked = dict(sorted(tested.items(), key=lambda pair: pair[1].risk))
    best = next(name for name in ranked if name != NULL)
    today = Comparison(best, ranked, rivals.get(best, straight).facts)
    if size is None:
        return today
    n, curves = target_rows(rows, size), {k: (e.trial, e.curve()) for k, e in entries.items()}
    return replace(today, n=n, prospects=race(curves, n))


def _with_terms(rows: TrainingSet, rule: str, line: "Callable[[], Source]") -> dict[str, _Entry]:
    search = rows.with_modelling(model=_LASSO, l1_ratio=None).term_search(rule=rule)
    return {
        kind: _Entry(
            search.choose(kind).trial, partial(GrowingTerms, search, kind, line, rows.n_rows)
        )
        for kind in KINDS[1:]
    }


def _of_estimator(rows: TrainingSet, estimator: Any, brief: bool) -> _Entry:
    from regscale.selection.predicting_learner import PredictingLearner  # slow to import

    validation, task = rows.validation(), predicting(rows, estimator)
    folds = make_folds(rows.data, validation.cv, validation.groups, validation.rng)
    risks = PredictingLearner(task, folds, validation).risks(np.empty(0))[:, 0, 0]
    curve = partial(estimator_curve, rows, estimator)
    if brief and not rows.recipe.has_own_splits and folds.most_training_rows >= _FEWEST_BRIEF:
        curve = partial(_brief_curve, rows, task, folds.most_training_rows, risks)
    return _Entry(Trial(None, risks), curve)


def _brief_curve(rows: TrainingSet, task: "Predicting", size: int, risks: Floats) -> "Source":
    """Add two small sizes to today's folds, since an estimator's fits are the dear part."""
    sweep = sweep_estimator(task, rows.validation(), [size // 12, size // 4], 1)
    sizes, fold_risk = (
        np.append(sweep.sizes, size),
        np.column_stack([sweep.fold_risk[..., 0], risks]),
    )
    return power_laws(sizes, fold_risk, rows.data.n_rows, 1, rows.n_rows)


def _suitable(rows: TrainingSet) -> Iterator[TrainingSet]:
    outcome, widest = rows.recipe.outcome, max(column.width for column in rows.recipe.columns)
    for name, kind in MODELS.items():
        if kind.loss and (
            outcome.family != DEFAULT_FAMILY
            or rows.metric.name not in kind.loss.metrics
            or (rows.method is Method.SUMMARY and not kind.loss.uses_moments)
        ):
            continue
        if kind.penalty.counts_columns and rows.choices.roles.constrained:
            continue
        if kind.relax and rows.method is Method.PASSES:
            continue
        if kind.needs_blocks and (widest > LARGEST_BLOCK or (widest == 1 and not outcome.outputs)):
            continue  # blocks of one coefficient would repeat the lasso
        yield rows.with_modelling(model=name, l1_ratio=None)
