"""Metrics: the risk of held-out predictions. Lower is always better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.data.validation import check_choice
from regscale.losses import Loss


@dataclass(frozen=True)
class Metric:
    """``risk(loss, rows, eta)`` scores each entry on the first axis of linear predictors."""

    name: str
    label: str
    risk: Callable[[Loss, Dataset, Floats], Floats]
    power: int | None = None  # of the units of y that the risk is in, if it has units
    uses_moments: bool = False  # whether the moments of the rows give it too, under least squares


def _squared_error(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(np.square(loss.mean(eta) - rows.y) @ rows.shares())


def _absolute_error(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(np.abs(loss.mean(eta) - rows.y) @ rows.shares())


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "mean squared error", _squared_error, power=2, uses_moments=True),
        Metric("mae", "mean absolute error", _absolute_error, power=1),
    )
}


def check_metric(metric: str | Metric | None, loss: Loss) -> Metric:
    """Look up a metric that suits the loss's target. None is the loss's default."""
    if isinstance(metric, Metric):
        return metric
    if metric is None:
        return METRICS[loss.metrics[0]]
    check_choice(metric, f"metric, for the {loss.label} loss,", loss.metrics)
    return METRICS[metric]
