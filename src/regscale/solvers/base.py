"""A model on one set of training rows: where its alphas lie, and its solution at each."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.solvers.options import Fit, FitOptions, Start


class Scales(NamedTuple):
    """The sizes of the columns, and of what the fit without them leaves."""

    variance: Floats
    mean_square: Floats  # about the mean if there is an intercept, otherwise about zero
    residual_square: float  # the mean square of the loss's gradient
    curvature: float = 1.0  # the mean of its second derivative

    @classmethod
    def of(cls, moments: Moments, fit_intercept: bool) -> "Scales":
        """Read the scales of least squares from moments."""
        variance = moments.scatter.diagonal() / moments.weight
        square = variance if fit_intercept else variance + moments.mean**2
        return cls(variance[:-1], square[:-1], float(square[-1]))


class Solver(ABC):
    """Measures the rows once, on first use, for its grid and all its fits.

    ``n_solutions`` is about how many solutions will be asked for, which decides what is worth
    preparing.
    """

    def __init__(
        self, data: Dataset | Moments, loss: Loss, options: FitOptions, n_solutions: int
    ) -> None:
        self.data, self.loss, self.options, self.n_solutions = data, loss, options, n_solutions
        self.n_rows = max(data.n_rows, round(data.weight))  # as for repeated rows

    @cached_property
    @abstractmethod
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""

    @cached_property
    @abstractmethod
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""

    @abstractmethod
    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Minimise the mean loss plus ``l1 |w|₁ + l2 |w|² / 2`` for each pair, strongest first."""

    def fit(self, alphas: Floats, start: Start | None = None) -> Fit:
        """Solve for each of the falling alphas."""
        return self.solve(*self.options.penalty.strengths(alphas, self.data.weight), start)

    def fits(self, alphas: Floats) -> list[Fit]:
        """Return each variant of the fit that cross-validation is to choose among."""
        return [self.fit(alphas)]

    def grid(self, count: int, eps: float | None = None) -> Floats:
        """Return ``count`` falling alphas, evenly spaced in log, the last ``eps`` times the first.

        With an L1 term the first is where the first column enters. Without one, the grid runs
        from shrinking every column to almost nothing down to shrinking none noticeably.
        """
        penalty = self.options.penalty
        if penalty.l1_ratio > 0:
            top = self.entry_penalty / penalty.l1_ratio or 1.0
            span = 1e-3 if self.n_rows > self.data.n_columns else 1e-2
        else:
            variance, mean_square, _, curvature = self.scales
            weight = penalty.weights(variance)[1]
            shrunk = (weight > 0) & (mean_square > 0)
            sizes = curvature * mean_square[shrunk] / weight[shrunk] if shrunk.any() else np.ones(1)
            top = 100 * sizes.max() * max(1, len(sizes) / self.n_rows)
            span = max(1e-3 * sizes.min() / self.n_rows / top, 1e-30)
        top *= self.data.weight if penalty.summed else 1
        return np.asarray(top * (eps or span) ** (np.arange(count) / max(count - 1, 1)))

    def leaves_signal(self, alpha: float) -> bool:
        """Say whether the unpenalised fit is known to beat that at alpha by more than chance."""
        return False
