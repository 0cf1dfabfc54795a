"""Survival times: Cox's proportional hazards."""

from dataclasses import replace
from typing import Any

import numpy as np

from regscale._ext.losses import cox
from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.summary import Summary
from regscale.data.survival import RiskSets, check_survival
from regscale.data.types import Floats
from regscale.losses.base import Loss


class CoxLoss(Loss):
    """Minus the log partial likelihood, with Efron's ties. ``eta`` is the log relative hazard."""

    label, ratio = "Cox", "hazard ratio"
    metrics = ("deviance", "concordance")
    size_metric = "concordance"  # the likelihood of a row grows with the rows beside it
    spans_rows, has_intercept = True, False

    def read(self, inputs: Inputs) -> Data:
        """Validate times, events and strata."""
        if isinstance(inputs.X, Summary):
            inputs.X.rows("a Cox model needs each row's time")
        times, follow_up = check_survival(inputs.y, inputs.strata)
        rows = inputs._replace(y=times, strata=None).check().rows("")
        return replace(rows, follow_up=follow_up)

    def check_target(self, data: Dataset) -> None:
        """Raise if a time is negative, or there is no event."""
        if data.y.min() < 0:
            raise ValueError(f"y has a negative time, at row {data.y.argmin()}")
        if data.follow_up is not None and not data.shares() @ data.follow_up[1]:
            raise ValueError("there are no events: every row with weight is censored")

    def kernel(self, data: Dataset) -> Any:
        """Return the compiled loss of these rows."""
        sets = RiskSets.of(data)
        return cox.CoxKernel(sets.events, data.shares(), sets.first, sets.last, sets.opens)

    def null_intercept(self, data: Dataset) -> float:
        """Return zero: the baseline hazard takes its place."""
        return 0.0

    def mean(self, eta: Floats) -> Floats:
        """Return the relative hazard."""
        with np.errstate(over="ignore"):
            return np.exp(eta)

    def baselines(self, data: Dataset, eta: Floats) -> dict[float, tuple[Floats, Floats]]:
        """Return each stratum's event times, and the log cumulative hazard where ``eta`` is 0."""
        sets, logs = RiskSets.of(data), self.kernel(data).log_hazards(eta)
        starts = np.flatnonzero(sets.opens)
        parts = (np.split(values, starts[1:]) for values in (sets.times, logs))
        return dict(zip(sets.strata[starts].tolist(), zip(*parts, strict=True), strict=True))


def survival(times: Any, log_hazards: Any, eta: Floats, at: Floats) -> Floats:
    """Return each row's chance of outlasting each time in ``at``, given a baseline."""
    logs = np.append(-np.inf, log_hazards)[np.searchsorted(times, at, "right")]
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(-np.exp(np.add.outer(eta, logs))))
