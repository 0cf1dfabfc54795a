"""Learning curves from cross-validation at several sizes, for any learner."""

from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regscale.data.base import Data
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.penalties import Penalty
from regscale.scaling.forecast.curves import RiskCurve, extrapolate, fine_grid
from regscale.scaling.forecast.power_laws import SWEEP_PRIOR, Points, PowerLaws
from regscale.scaling.forecast.source import Source, Valley
from regscale.scaling.sweeps import Sweep, run_sweep, sweep_estimator
from regscale.scaling.trend import estimate_trend
from regscale.selection.learner import Validation

if TYPE_CHECKING:
    from regscale.selection.predicting_learner import Predicting

FOLDS, SIZES = 5, 4
_REPEATED_ROWS = 2000  # up to here the folds are noisy, and cheap, enough to be dealt twice
_ALPHAS = 40
_SHORT_GRID = 14, 0.05  # alphas and their span, where small ones are dear; it grows if need be
_LEAST_EXCESS = 1e-3  # of the risk, so that a flat learning curve still has a best alpha


def repeats_for(n_rows: int) -> int:
    """Return how often to deal the folds."""
    return 2 if n_rows <= _REPEATED_ROWS else 1


def power_laws(
    sizes: Indices, fold_risk: Floats, n_rows: int, repeats: int, today: int
) -> PowerLaws:
    """Fit to risks of shape (split, size), measured on ``n_rows`` rows."""
    tested = min(n_rows, (n_rows - sizes[-1]) * len(fold_risk) / repeats)
    points = Points.of_folds(sizes.astype(np.float64), fold_risk, repeats)
    # Even normal errors vary this much over so few rows.
    return PowerLaws(points, today, float(np.sqrt(2 / max(tested, 1))), SWEEP_PRIOR)


def estimator_source(task: "Predicting", validation: Validation, today: int) -> Source:
    """Measure any estimator at halving sizes."""
    n_rows = task.outcomes.n_rows
    repeats = repeats_for(n_rows)
    sweep = sweep_estimator(task, with_folds(validation), None, repeats, SIZES)
    return power_laws(sweep.sizes, sweep.fold_risk[..., 0], n_rows, repeats, today)


def with_folds(validation: Validation) -> Validation:
    """Return the same validation, with plain folds if it names none."""
    return replace(validation, cv=FOLDS if validation.cv is None else validation.cv)


class MeasuredValley(NamedTuple):
    """The risk against alpha at ``size`` rows. Its minimum moves as ``size ** power``."""

    size: float
    alphas: Floats
    risks: Floats
    penalty: Penalty
    power: float

    def moved(self, source: Source, size: float, given: Floats | None = None) -> Valley:
        """Carry it to another size along a learning curve. Alphas may be ``given``."""
        if size == np.inf and given is None:
            return Valley(RiskCurve(size, np.zeros(1), np.zeros((1, 1))), 1.0)
        size = min(size, 1e30)
        here, there, floor = (np.exp(source.changes(n)[0]) for n in (self.size, size, np.inf))
        scale = self.risks.min() / here
        before = scale * max(here - floor, _LEAST_EXCESS * here)
        after = scale * max(there - floor, _LEAST_EXCESS * here * min(self.size / size, 1))
        curve = RiskCurve(self.size, self.alphas, self.risks[None] - self.risks.min() + before)
        shift = (size / self.size) ** self.power
        top, bottom = self.alphas[0] * max(shift, 1), self.alphas[-1] * shift
        grid = fine_grid(top, bottom) if given is None else given
        moved = extrapolate(curve, size, np.array([after]), self.penalty, self.power, grid)
        return Valley(moved, scale * there - after)


class SweptLine(Source):
    """One of our models, where there is no posterior to simulate from.

    The sweep finds its own alphas even where some are given, since the best moves with the size.
    """

    method = "sweep"

    def __init__(
        self, data: Data, model: Model, alphas: Floats | None, validation: Validation, today: int
    ) -> None:
        repeats = repeats_for(data.n_rows * prod(model.loss.outputs(data)))  # type: ignore[arg-type]
        is_dear = model.penalty.l1_ratio > 0 and not model.loss.uses_moments
        count, eps = _SHORT_GRID if is_dear else (_ALPHAS, None)
        sweep = run_sweep(data, model, count, with_folds(validation), None, repeats, eps)
        best = sweep.fold_risk[:, np.arange(len(sweep.sizes)), sweep.risk.argmin(axis=1)]
        self._laws = power_laws(sweep.sizes[-SIZES:], best[:, -SIZES:], data.n_rows, repeats, today)
        self.n_today, self.risk_today, self.error = today, self._laws.risk_today, self._laws.error
        self.measured, self._alphas, self._valley = self._laws.measured, alphas, None
        if not model.penalty.counts_columns:
            power, anchor = _alpha_trend(sweep, model)
            alphas = sweep.alphas * anchor
            self._valley = MeasuredValley(
                sweep.sizes[-1], alphas, sweep.risk[-1], model.penalty, power
            )

    def changes(self, size: float) -> Floats:
        """Return the log of the best risk over today's: the estimate, and then each scenario's."""
        return self._laws.changes(size)

    def valley(self, size: float) -> Valley | None:
        """Return the risk against alpha."""
        return self._valley and self._valley.moved(self, size, self._alphas)


def _alpha_trend(sweep: Sweep, model: Model) -> tuple[float, float]:
    """Return the best alpha's exponent, and the trend's alpha over the measured one at the end.

    The exponent is shrunk toward the rule that theory suggests: 1/√n for an L1 penalty, and 1/n
    for an L2 penalty per row, which is a constant alpha for ridge.
    """
    rule = model.penalty.size_exponent
    losses = np.empty_like(sweep.fold_risk)
    for fold, step in np.ndindex(losses.shape[:2]):
        moved = sweep.alphas * (sweep.sizes[step] / sweep.sizes[-1]) ** rule
        losses[fold, step] = np.interp(moved, sweep.alphas[::-1], sweep.fold_risk[fold, step, ::-1])
    trend = estimate_trend(sweep.sizes, sweep.alphas, losses)
    measured = sweep.best_alpha[-1]
    return rule + trend.exponent, trend.value / measured if trend.value * measured else 1.0
