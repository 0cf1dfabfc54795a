"""How good predictions are, in the terms that a report uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from regscale.data.centring import weighted_mean
from regscale.data.dataset import Dataset, join_rows
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.losses.classes import class_weights
from regscale.selection.metrics import METRICS, Metric
from regscale.solvers.newton.solver import NewtonSolver
from regscale.solvers.options import FitOptions

_BINS, _FEWEST_IN_A_BIN = 10, 20


@dataclass(frozen=True, eq=False)
class Predicted:
    """Outcomes, without their columns, beside one fit's ``eta``, offset included."""

    loss: Loss
    rows: Dataset
    eta: Floats
    fold_starts: tuple[int, ...] = ()  # after the first, if several fits made the predictions

    @classmethod
    def of(cls, loss: Loss, y: Floats, eta: Floats, **rest: Any) -> "Predicted":
        """Pair outcomes, and perhaps their ``weights`` and ``classes``, with predictions."""
        return cls(loss, Dataset(np.empty((len(y), 0)), y, **rest), eta)

    @classmethod
    def beside(cls, loss: Loss, rows: Dataset, eta: Floats) -> "Predicted":
        """Pair some rows' outcomes with predictions."""
        return cls(
            loss, replace(rows, X=np.empty((rows.n_rows, 0)), offset=None, columns=None), eta
        )

    @classmethod
    def join(cls, parts: Sequence["Predicted"]) -> "Predicted":
        """Put one fit's predictions of several sets of rows end to end."""
        eta = np.concatenate([part.eta for part in parts], axis=-1)
        return cls(parts[0].loss, join_rows([part.rows for part in parts]), eta)

    @classmethod
    def pool(cls, folds: Sequence["Predicted"]) -> "Predicted":
        """Join the predictions of several fits, and remember where each begins."""
        starts = accumulate(fold.rows.n_rows for fold in folds[:-1])
        pooled = replace(cls.join(folds), fold_starts=tuple(starts))
        if (follow_up := pooled.rows.follow_up) is not None:  # each fit's rows are strata apart
            fold = np.repeat(np.arange(len(folds)), [each.rows.n_rows for each in folds])
            follow_up[2] = len(folds) * np.unique(follow_up[2], return_inverse=True)[1] + fold
        return pooled

    def risk(self, metric: Metric) -> float:
        """Return one metric."""
        return float(metric.risk(self.loss, self.rows, self.eta[None])[0])

    def scores(self) -> dict[str, float]:
        """Return every metric that suits them. ``auc`` and ``concordance`` are the scores."""
        names = [name for name in self.loss.metrics if name != "auc"]
        found = {n: self.risk(METRICS[n]) for n in names}
        y, shares = self.rows.y, self.rows.shares()
        if self.rows.classes is not None:
            found |= {"auc": self._auc(), "base_rate": base_class(self.rows)[1]}
            return found | (self._calibration_line() if self.eta.ndim == 1 else {})
        if self.rows.follow_up is not None:
            found |= {"concordance": 1 - found["concordance"]}
            return (
                found | {"events": float(self.rows.follow_up[1].sum())} | self._calibration_line()
            )
        mean = float(weighted_mean(y, shares))
        totals = {"mean": mean, "mean_prediction": float(self.loss.mean(self.eta) @ shares)}
        return found | squared_error_scores(found["mse"], float(shares @ (y - mean) ** 2)) | totals

    def gain_over(self, other: "Predicted") -> float:
        """Return how much lower the loss is than another's on these rows, in standard errors."""
        losses = self.loss.values(self.rows, np.array([other.eta, self.eta]))
        gains, shares = (losses[0] - losses[1]) / (losses.max() or 1), self.rows.shares()
        error = np.linalg.norm(shares * (gains - shares @ gains))
        return float(shares @ gains / error) if error else 0.0

    def worst_row(self) -> tuple[float, float, float]:
        """Return the outcome and prediction of most squared error, and its share of all that."""
        mean = self.loss.mean(self.eta)
        errors = self.rows.shares() * np.square(mean - self.rows.y)
        row = errors.argmax()
        return float(self.rows.y[row]), float(mean[row]), float(errors[row] / (errors.sum() or 1))

    def calibration(self) -> list[Floats]:
        """Return bins of equal size by prediction: a set for each modelled class, or else one.

        The rows of each array are the mean prediction, the mean outcome and its standard error.
        Events are counted against those that the rows would have if all had the same hazard.
        """
        means, shares, y = self.loss.mean(self.eta), self.rows.shares(), self.rows.y
        outcomes = np.arange(len(means))[:, None] == y if self.eta.ndim > 1 else y[None]
        order, exposure = np.atleast_2d(means), np.ones(len(y))
        if (follow_up := self.rows.follow_up) is not None:
            expected = self.loss.kernel(self.rows).derivatives
            means, exposure = (expected(eta[None])[2][0] for eta in (self.eta, 0 * self.eta))
            folds = np.split(self.eta, self.fold_starts)
            order, outcomes = (
                np.concatenate([eta - eta.mean() for eta in folds])[None],
                follow_up[1:2],
            )
        n_bins, curves = int(np.clip(len(y) // _FEWEST_IN_A_BIN, 1, _BINS)), []
        for scores, mean, outcome in zip(order, np.atleast_2d(means), outcomes, strict=True):
            edges = np.quantile(scores, np.arange(1, n_bins) / n_bins)
            bins = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
            weight = np.bincount(bins, shares * exposure) + 1e-300
            predicted, observed = (np.bincount(bins, shares * v) / weight for v in (mean, outcome))
            spread = np.bincount(bins, (shares * (outcome - observed[bins] * exposure)) ** 2)
            curves.append(np.array([predicted, observed, np.sqrt(spread) / weight]))
        return curves

    def residuals(self, most: int) -> Floats:
        """Return rows of predictions and residuals, for evenly spaced rows."""
        some = slice(None, None, -(-self.rows.n_rows // most))
        means = self.loss.mean(self.eta[some])
        return np.array([means, self.rows.y[some] - means])

    def _calibration_line(self) -> dict[str, float]:
        """Regress the outcomes on ``eta`` for the slope. The intercept is that at a slope of 1."""
        rows, zero = replace(self.rows, X=self.eta[:, None]), np.zeros(1)
        found = {"calibration_slope": np.nan, "calibration_intercept": np.nan}
        if not self.loss.missing_outcomes(rows).size:
            options = FitOptions(tol=1e-10)
            fit = NewtonSolver(rows, self.loss, options, 1).solve(zero, zero)
            if np.ptp(self.eta) and fit.converged[0] and not np.any(fit.separated):
                found["calibration_slope"] = fit.coefs.item()
            shifted = replace(rows, X=0 * rows.X, offset=self.eta)
            fit = NewtonSolver(shifted, self.loss, options, 1).solve(np.ones(1), zero)
            found["calibration_intercept"] = fit.intercepts.item()
        return found if self.loss.has_intercept else dict([*found.items()][:1])

    def _auc(self) -> float:
        """Average over the folds that hold two classes. Two fits' scores are not comparable."""
        risks = []
        for part in np.split(np.arange(self.rows.n_rows, dtype=np.intp), self.fold_starts):
            if (
                0 < self.rows.y[part].mean() < 1
                if self.eta.ndim == 1
                else np.ptp(self.rows.y[part])
            ):
                rows, eta = self.rows.take(part), self.eta[None, ..., part]
                risks.append(METRICS["auc"].risk(self.loss, rows, eta)[0])
        return float(1 - np.mean(risks)) if risks else np.nan


def base_class(rows: Dataset) -> tuple[int, float]:
    """Return the last of two classes, or the commonest of more, with its share of the weight."""
    shares = class_weights(rows) / rows.weight
    code = 1 if len(shares) == 2 else int(shares.argmax())
    return code, float(shares[code])


def squared_error_scores(mse: float, variance: float) -> dict[str, float]:
    """Restate a mean squared error as its root, and as the share of a variance explained."""
    return {"mse": mse, "rmse": mse**0.5, "r2": float(1 - mse / variance) if variance else np.nan}
