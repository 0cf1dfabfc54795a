"""The rows at which an unpenalised fit's calibration slope is expected to reach a goal.

This is the criterion of Riley and others (2019) for clinical prediction models. It inverts van
Houwelingen's estimate of the slope, ``1 - parameters / likelihood ratio``.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from regscale.data.base import Data
from regscale.data.types import Floats
from regscale.data.validation import check_number
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.runtime.spelling import option
from regscale.scaling.forecast.by_sweep import with_folds
from regscale.scaling.forecast.source import normal_errors
from regscale.scaling.plan.goals import Goal, RisksAt, Sizes
from regscale.selection.comparison import N_ALPHAS, Trial, null_trial
from regscale.selection.cross_validation import cross_validate
from regscale.selection.learner import Validation
from regscale.selection.metrics import METRICS
from regscale.selection.path_learner import PathLearner


@dataclass(frozen=True, eq=False)
class Shrinkage(Goal):
    """``explained`` is the fall in a row's deviance: the estimate, and then each scenario's."""

    slope: float
    parameters: float  # for each trial of a row
    explained: Floats

    def solve(self, risks: RisksAt, n_today: int) -> Sizes:
        """Apply the formula, with Cox and Snell's R²."""
        r2 = -np.expm1(-self.explained.clip(0))
        with np.errstate(divide="ignore"):
            needed = (
                self.parameters
                / (1 - self.slope)
                / np.abs(np.log1p(-(r2 / self.slope).clip(max=1)))
            )
        needed = np.maximum(np.ceil(needed), n_today)
        chance = float(np.isfinite(needed[1:]).mean())
        return Sizes(float(needed[0]), needed[1:], chance, float(risks(needed[0])[0]))


def check_slope(slope: float, others: Iterable[object]) -> float:
    """Validate the slope, which must be the only goal."""
    if any(other is not None for other in others):
        raise ValueError(f"give one goal: {option('calibration_slope')} or another")
    return check_number(slope, "calibration_slope", 0, 1, strict=True)


def measure_shrinkage(
    data: Data, model: Model, validation: Validation, parameters: int
) -> tuple[float, Floats]:
    """Find what the best straight line explains, for the last two fields of `Shrinkage`.

    A fit's own rows overstate that by as much as held-out rows understate it, for equal sizes.
    """
    rows = data.rows("a calibration slope needs rows")
    if rows.kinds() is None or model.loss.outputs(rows):
        raise ValueError(f"{option('calibration_slope')} needs two classes, or a survival time")
    scored = replace(with_folds(validation), metric=METRICS["deviance"])
    learner = PathLearner(rows, model, scored, N_ALPHAS)
    path, null = cross_validate(learner, N_ALPHAS), null_trial(learner)
    fits = model.fit(rows, path.alphas)
    eta = linear_predictors(rows.X, fits.coefs, fits.intercepts, rows.offset)
    own = scored.metric.risk(model.loss, rows, eta)
    trained = learner.folds.most_training_rows / rows.n_rows
    gain = np.max(own[0] - own + trained * (path.risk[0] - path.risk)) / (1 + trained)
    gain, error = gain + null.risk - path.risk[0], null.excess_over(Trial.of(path))[1]
    trials = rows.weight / rows.n_rows if rows.has_shares else 1
    return parameters / trials, gain + np.nan_to_num(error) * np.append(0, normal_errors(0))
