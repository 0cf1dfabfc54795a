"""Forecasting by extrapolating a sweep, where there is no posterior to simulate from."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from regscale.data.dataset import Dataset
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.scaling.forecast.outlook import GAIN_ERROR, TINY, Check, Findings, Prospect
from regscale.scaling.sweeps import Sweep, run_sweep
from regscale.scaling.trend import estimate_trend
from regscale.selection.scoring import Validation

_FOLDS = 5
_REPEATS = 2
_ALPHAS = 40
_REFINEMENT = 8
_FITTED_SIZES = 4  # the largest; smaller ones say little about what lies ahead
_DRAWS = 400
_MISFIT = 0.15  # no formula fits a learning curve: its allowed error, as a share of the change


def forecast_by_sweep(
    source: Dataset | Summary,
    model: Model,
    sizes: list[int],
    alphas: Floats | None,
    validation: Validation,
) -> Findings:
    """Carry the curve of the largest size along the trends of the best alpha and of its risk."""
    rng = validation.rng
    validation = replace(validation, cv=_FOLDS if validation.cv is None else validation.cv)
    sweep = run_sweep(
        source, model, _ALPHAS if alphas is None else alphas, validation, None, _REPEATS
    )
    exponent, anchor = _alpha_trend(sweep, model)
    learning = LearningCurves(sweep, len(sweep.sizes), rng)
    # One split shows no spread between folds. Even normal errors vary this much over so few rows.
    tested = min(source.n_rows, (source.n_rows - sweep.sizes[-1]) * len(sweep.fold_risk) / _REPEATS)
    error = max(learning.error, float(np.sqrt(2 / max(tested, 1))))
    # Between its alphas the curve is taken as straight, so that ranges are not cut to the grid.
    steps = np.arange(len(sweep.alphas))
    fine = np.linspace(0, steps[-1], _REFINEMENT * steps[-1] + 1)
    measured, rise = (np.interp(fine, steps, values) for values in (sweep.alphas, sweep.risk[-1]))
    rise -= rise.min()

    def prospect(size: int) -> Prospect:
        grid = measured * anchor * (size / sweep.sizes[-1]) ** exponent
        log_risks = learning.log_risks(size)
        curve = max(np.exp(log_risks.mean()), TINY) + rise * learning.reducible(size)
        if alphas is not None:
            grid, curve = alphas, np.interp(alphas, grid[::-1], curve[::-1])
        return Prospect(size, grid, curve, int(np.argmin(curve)), log_risks, error)

    targets = {size: prospect(size) for size in sizes}
    return Findings(prospect(source.n_rows), targets, _self_check(sweep, rng))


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


class LearningCurves:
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

    def log_risks(self, size: int) -> Floats:
        """Return each draw's log risk at ``size``."""
        return np.asarray(np.log(self._risk) + np.log(self._relative(size)))

    def reducible(self, size: int) -> float:
        """Return the risk above the floor at ``size``, over that at the last size measured.

        Bias and variance make up that risk, so the cost of a wrong alpha shrinks along with it.
        """
        return float(np.mean((self._relative(size) - 1 + self._share) / self._share))

    def _relative(self, size: int) -> Floats:
        learnt = (self._ceiling - 1) / self._share * (size / self._size) ** self._power
        return np.asarray(1 - self._share + (self._ceiling - 1 + self._share) / (1 + learnt))


def _standard_error(curves: Floats) -> Floats:
    """Repeats reuse the rows, so only the folds count as independent."""
    return np.asarray(curves.std(axis=0, ddof=1) / np.sqrt(len(curves) / _REPEATS))


def _self_check(sweep: Sweep, rng: np.random.Generator) -> Check | None:
    """Forecast the risk at the largest size from the smaller ones."""
    if len(sweep.sizes) < 3 or not sweep.risk.all():
        return None
    smaller = LearningCurves(sweep, len(sweep.sizes) - 1, rng)
    before, last = (int(size) for size in sweep.sizes[-2:])
    log_risks = smaller.log_risks(last)
    change = log_risks.mean() - smaller.log_risks(before).mean()
    error = float(np.linalg.norm([log_risks.std(), smaller.error, GAIN_ERROR * change]))
    return Check(before, last, float(np.exp(log_risks.mean())), float(sweep.risk[-1].min()), error)
