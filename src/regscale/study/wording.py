"""Risks and scores in the terms that people read: RMSE and R², AUC, the base rate."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from regscale.data.types import Floats
from regscale.plots import Units
from regscale.runtime.figures import figure, percent
from regscale.runtime.warnings import warn
from regscale.selection.assessment import Predicted, squared_error_scores
from regscale.selection.metrics import Metric
from regscale.study.outcome import Outcome

_MANY_ROWS = 100  # among fewer, one can dominate by chance


@dataclass(frozen=True)
class RiskWording:
    """Restates one metric's risks for a target of the given variance."""

    metric: Metric
    variance: float

    @property
    def is_squared(self) -> bool:
        """Whether the risk is in the square of the target's units, so that its root is shown."""
        return self.metric.power == 2

    @property
    def label(self) -> str:
        """The name of what `value` returns."""
        return "RMSE" if self.is_squared else self.metric.complement_of or self.metric.label

    @property
    def units(self) -> Units:
        """The same, for a plot."""
        return Units(self.label, self._restate)

    def _restate(self, risks: Floats) -> Floats:
        if self.is_squared:
            return np.asarray(np.sqrt(np.maximum(risks, 0)))
        return 1 - risks if self.metric.complement_of else risks

    def value(self, risk: float) -> float:
        """Return the RMSE for a squared error, the AUC for its complement, or else the risk."""
        return float(self._restate(np.asarray(risk)))

    def figure(self, risk: float) -> str:
        """Show `value`."""
        return figure(self.value(risk), 4)

    def span(self, risks: Iterable[float]) -> str:
        """Show an interval."""
        return " to ".join(figure(value, 4) for value in sorted(map(self.value, risks)))

    def phrase(self, risk: float) -> str:
        """Write ``RMSE 41.2 (R² 0.87)`` or ``log loss 0.412``."""
        r2 = squared_error_scores(max(risk, 0), self.variance)["r2"]
        return f"{self.label} {self.figure(risk)}" + f" (R² {r2:z.3f})" * self.is_squared

    def gain(self, share: float, interval: Iterable[float] = ()) -> str:
        """Say what a relative gain is a share of. One of a squared error is given both ways."""
        span = " to ".join(map(percent, interval))
        text = f"{percent(share)}{f' ({span})' * bool(span)} of the "
        if not self.is_squared:
            score = self.metric.complement_of
            return text + (f"shortfall from a perfect {score}" if score else self.label)
        return f"{text}mean squared error, which is {self.root_gain(share)} of the RMSE"

    def root_gain(self, share: float) -> str:
        """Show a gain in squared error as one in its root."""
        return percent(1 - self.value(1 - share))


def scores_sentence(scores: Mapping[str, float], outcome: Outcome) -> str:
    """State the scores that matter most for this kind of target."""
    if outcome.event:
        events = f"{scores['events']:,.0f} events"
        return f"concordance {scores['concordance']:.3f}, with {events}.{_calibration(scores)}"
    if outcome.loss.has_classes:
        which = (
            repr(outcome.classes[-1]) if len(outcome.classes) == 2 else "for the commonest class"
        )
        which, units = ("successes", "trials") if outcome.trials else (which, "rows")
        auc = "no AUC, with one class" if math.isnan(scores["auc"]) else f"AUC {scores['auc']:.3f}"
        return (
            f"log loss {figure(scores['log_loss'], 4)}, {auc}, and the wrong class for "
            f"{percent(scores['error_rate'])} of the {units}. The base rate is "
            f"{percent(scores['base_rate'])} {which}.{_calibration(scores)}"
        )
    text = f"RMSE {figure(scores['rmse'], 4)}"
    text += "" if math.isnan(scores["r2"]) else f", R² {scores['r2']:z.3f}"
    if "mae" in scores:
        text += f", mean absolute error {figure(scores['mae'], 4)}"
    if outcome.loss.variance_power:
        text += f", mean deviance {figure(scores['deviance'], 4)}"
    if outcome.loss.variance_power or outcome.log_target:
        text += (
            f". The predictions average {figure(scores['mean_prediction'], 4)}, and the outcomes "
            f"{figure(scores['mean'], 4)}"
        )
    return f"{text}."


def _calibration(scores: Mapping[str, float]) -> str:
    if math.isnan(slope := scores.get("calibration_slope", math.nan)):
        return ""
    shift = scores.get("calibration_intercept")
    return f" The calibration slope is {slope:.2f}" + (
        "." if shift is None else f", and its intercept {shift:z.2f}."
    )


def warn_of_outlier(predicted: Predicted | None) -> None:
    """Warn of an RMSE that is mostly one row's."""
    if predicted and "mse" in predicted.loss.metrics and predicted.rows.n_rows >= _MANY_ROWS:
        outcome, prediction, share = predicted.worst_row()
        if share > 0.5:
            warn(
                f"one row makes {share:.0%} of the squared error ({figure(outcome, 6)}, predicted "
                f"as {figure(prediction)}), so the RMSE and R² say little of the others; check it"
            )


def null_name(outcome: Outcome) -> str:
    """Name the fit with no columns."""
    if outcome.is_amount:
        return "overall rate" if outcome.exposure else "plain mean"
    return "baseline hazard" if outcome.event else "base rate"


def target_kind(outcome: Outcome) -> str:
    """Say what the target is fitted as."""
    return "a number" if outcome.is_amount else "a survival time" if outcome.event else "classes"
