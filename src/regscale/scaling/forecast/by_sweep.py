"""The learning curve by extrapolating a sweep, where there is no posterior to simulate from."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from regscale.data.base import Data
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.scaling.forecast.curves import TINY, RiskCurve, extrapolate, fine_grid
from regscale.scaling.forecast.learning_curve import GAIN_ERROR, Check, LearningCurve
from regscale.scaling.sweeps import Sweep, run_sweep
from regscale.scaling.trend import estimate_trend
from regscale.selection.learner import Validation

_FOLDS = 5
_REPEATS = 2
_ALPHAS = 40
_FITTED_SIZES = 4  # the largest; smaller ones say little about what lies ahead
_DRAWS = 200
_MISFIT = 0.15  # no formula fits a learning curve: its allowed error, as a share of the change


def extrapolate_learning_curve(
    source: Data, model: Model, alphas: Floats | None, validation: Validation
) -> LearningCurve:
    """Carry the curve of the largest size along the trends of the best alpha and of its risk.

    The sweep finds its own alphas even where some are given, since the best moves with the size.
    """
    rng = validation.rng
    validation = replace(validation, cv=_FOLDS if validation.cv is None else validation.cv)
    sweep = run_sweep(source, model, _ALPHAS, validation, None, _REPEATS)
    power, anchor = _alpha_trend(sweep, model)
    laws = PowerLaws(sweep, len(sweep.sizes), rng)
    # One split shows no spread between folds. Even normal errors vary this much over so few rows.
    tested = min(source.n_rows, (source.n_rows - sweep.sizes[-1]) * len(sweep.fold_risk) / _REPEATS)
    error = max(laws.error, float(np.sqrt(2 / max(tested, 1))))
    floors, last = laws.risks(np.inf), sweep.sizes[-1]
    excess = sweep.risk[-1:] - sweep.risk[-1].min() + np.mean(laws.risks(last) - floors)
    measured = RiskCurve(last, sweep.alphas * anchor, excess)

    def curve(size: float) -> RiskCurve:
        if size == np.inf and alphas is None:
            return RiskCurve(size, np.zeros(1), np.zeros((_DRAWS, 1)))
        size = min(size, 1e30)
        shift = (size / last) ** power
        top, bottom = measured.alphas[0] * max(shift, 1), measured.alphas[-1] * shift
        grid = fine_grid(top, bottom) if alphas is None else alphas
        least = np.maximum(laws.risks(size) - floors, 0)
        return extrapolate(measured, size, least, model.penalty, power, grid)

    best = np.arange(len(sweep.sizes)), sweep.risk.argmin(axis=1)
    points = np.array([sweep.sizes, sweep.risk[best], sweep.risk_se[best]])
    check = _self_check(sweep, error, rng)
    return LearningCurve(
        "sweep", model, validation.metric, source.n_rows, floors, curve, error, points, check
    )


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


class PowerLaws:
    """Draws of the best risk against size, from the first ``count`` sizes of a sweep.

    Each is ``floor + (ceiling - floor) / (1 + (size / half) ** power)``, which falls from the risk
    of fitting nothing, passes through the last size measured, and ends as a power law.
    """

    def __init__(self, sweep: Sweep, count: int, rng: np.random.Generator) -> None:
        used = np.arange(count)[-_FITTED_SIZES:]
        folds = sweep.fold_risk[:, used, sweep.risk[used].argmin(axis=1)] + TINY
        risk = folds.mean(axis=0)
        self._size, self._risk = sweep.sizes[used[-1]], risk[-1]
        folds, risk = folds / self._risk, risk / self._risk
        self.error = float(_standard_error(folds[:, -1]))
        self._ceiling = max(sweep.risk[used[-1], 0] / self._risk, risk.max(), 1 + 1e-9)
        # The share of today's risk that more rows could remove, and how fast they do.
        shares, powers = np.meshgrid(expit(np.linspace(-14, 4, 181)), np.linspace(0.5, 1.5, 11))
        self._share, self._power = shares.ravel(), powers.ravel()
        noise = _standard_error(folds / risk - folds[:, -1:])
        errors = np.hypot(noise, _MISFIT * np.log(risk)) + 1e-9
        fitted = np.array([self._relative(size) for size in sweep.sizes[used]]).T
        misfit = np.sum((np.log(fitted / risk) / errors) ** 2, axis=1)
        # Uniform over the share, which the grid spaces by its log odds.
        weights = np.exp((misfit.min() - misfit) / 2) * self._share * (1 - self._share)
        drawn = rng.choice(len(weights), _DRAWS, p=weights / weights.sum())
        self._share, self._power = self._share[drawn], self._power[drawn]

    def risks(self, size: float) -> Floats:
        """Return each draw's risk at ``size``."""
        return np.asarray(self._risk * self._relative(size))

    def _relative(self, size: float) -> Floats:
        learnt = (self._ceiling - 1) / self._share * (size / self._size) ** self._power
        return np.asarray(1 - self._share + (self._ceiling - 1 + self._share) / (1 + learnt))


def _standard_error(curves: Floats) -> Floats:
    """Repeats reuse the rows, so only the folds count as independent."""
    return np.asarray(curves.std(axis=0, ddof=1) / np.sqrt(len(curves) / _REPEATS))


def _self_check(sweep: Sweep, error: float, rng: np.random.Generator) -> Check | None:
    """Forecast the risk at the largest size from the smaller ones."""
    if len(sweep.sizes) < 3 or not sweep.risk.all():
        return None
    smaller = PowerLaws(sweep, len(sweep.sizes) - 1, rng)
    before, last = (int(size) for size in sweep.sizes[-2:])
    log_risks = np.log(smaller.risks(last))
    change = log_risks.mean() - np.log(smaller.risks(before)).mean()
    error = float(np.linalg.norm([log_risks.std(), max(smaller.error, error), GAIN_ERROR * change]))
    forecast, measured = float(np.exp(log_risks.mean())), float(sweep.risk[-1].min())
    return Check(f"the risk on {last:,} rows", forecast, measured, error)
