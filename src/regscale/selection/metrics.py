"""Metrics: the risk of held-out predictions. Lower is always better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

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
    is_mean: bool = True  # of a number for each row
    complement_of: str | None = None  # the score, if the risk is one less it


def _squared_error(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(np.square(loss.mean(eta) - rows.y) @ rows.shares())


def _absolute_error(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(np.abs(loss.mean(eta) - rows.y) @ rows.shares())


def _log_loss(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return np.asarray(loss.values(rows, eta) @ rows.shares())


def _deviance(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    return 2 * _log_loss(loss, rows, eta)


def _occurred(rows: Dataset, eta: Floats) -> Floats:
    """Return the share of each row that is of the class that each output models."""
    return rows.y if eta.ndim == 2 else 1.0 * (rows.y == np.arange(eta.shape[1])[:, None])


def _brier(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    occurred = _occurred(rows, eta)
    errors = (np.square(loss.mean(eta) - occurred) + occurred * (1 - occurred)) @ rows.shares()
    return np.asarray(errors.reshape(len(eta), -1).sum(axis=1))


def _error_rate(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    wrong = np.abs((eta > 0) - rows.y) if eta.ndim == 2 else eta.argmax(axis=1) != rows.y
    return np.asarray(wrong @ rows.shares())


def _discordance(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    """Return one less Harrell's concordance, within strata. Without a pair to order it is half."""
    kernel: Any = loss.kernel(rows)
    counts = (kernel.count_pairs(np.unique(one, return_inverse=True)[1]) for one in eta)
    return np.array([max(wrong / pairs, 0) if pairs > 1e-15 else 0.5 for wrong, pairs in counts])


def _auc_risk(loss: Loss, rows: Dataset, eta: Floats) -> Floats:
    """Return one less the AUC, averaged over the classes present, each against the rest."""
    shares, occurred = rows.shares(), np.atleast_2d(_occurred(rows, eta))
    scores = eta[:, None] if eta.ndim == 2 else loss.mean(eta)
    present = np.flatnonzero((occurred @ shares > 0) & ((1 - occurred) @ shares > 0))
    if present.size == 0:
        raise ValueError(
            "metric='auc' needs two classes among the held-out rows of every fold; "
            "use fewer folds, or another metric"
        )
    risks = [[_misordered(fit[k], occurred[k], shares) for k in present] for fit in scores]
    return np.asarray(np.mean(risks, axis=1))


def _misordered(scores: Floats, positive: Floats, shares: Floats) -> float:
    """Return the weighted share of (positive, negative) pairs in the wrong order. A tie is half."""
    rank = np.unique(scores, return_inverse=True)[1]
    ones, zeros = np.bincount(rank, shares * positive), np.bincount(rank, shares * (1 - positive))
    return float(zeros @ (np.cumsum(ones) - ones / 2) / (ones.sum() * zeros.sum()))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "mean squared error", _squared_error, power=2, uses_moments=True),
        Metric("mae", "mean absolute error", _absolute_error, power=1),
        Metric("deviance", "mean deviance", _deviance),
        Metric("log_loss", "log loss", _log_loss),
        Metric("brier", "Brier score", _brier),
        Metric("error_rate", "error rate", _error_rate),
        Metric("auc", "1 - AUC", _auc_risk, is_mean=False, complement_of="AUC"),
        Metric(
            "concordance",
            "1 - concordance",
            _discordance,
            is_mean=False,
            complement_of="concordance",
        ),
    )
}


def label_of(name: str) -> str:
    """Return a metric's label. Risks that were measured elsewhere have only a name."""
    return METRICS[name].label if name in METRICS else name


def check_metric(metric: str | Metric | None, loss: Loss) -> Metric:
    """Look up a metric that suits the loss's target. None is the loss's default."""
    if isinstance(metric, Metric):
        return metric
    if metric is None:
        return METRICS[loss.metrics[0]]
    check_choice(metric, f"metric, for the {loss.label} loss,", loss.metrics)
    found = METRICS[metric]
    # The deviance of least squares is the squared error, which moments can give.
    return (
        replace(METRICS["mse"], name=metric) if loss.uses_moments and found.power is None else found
    )
