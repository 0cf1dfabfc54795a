"""The moments in hand, on the standardised scale where the prior is stated."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.losses.noise.additive import NormalNoise
from regscale.runtime.threads import poll
from regscale.scaling.forecast.rows.categories import Indicators
from regscale.scaling.forecast.rows.design import Standardised
from regscale.scaling.forecast.rows.posterior import draw_posterior
from regscale.solvers.eigen import symmetric_eigen

_CHUNK_ROWS = 2048
_ROUNDING = 1e-13  # of the largest eigenvalue


class Pilot:
    """Moments of the columns that vary, with a way back to the rows or blocks behind them."""

    def __init__(self, source: Data, moments: Moments) -> None:
        self._source, self.moments = source, moments
        covariance = self.moments.second_moments(centred=True)
        deviations = np.sqrt(covariance.diagonal().clip(0))
        self.varying = np.flatnonzero(deviations[:-1] > 0)
        self.target_deviation = float(deviations[-1])
        self._kept = np.append(self.varying, len(deviations) - 1)
        self.scales = deviations[self._kept]
        self.scales[-1] = self.target_deviation or 1.0
        self.correlations = covariance[np.ix_(self._kept, self._kept)] / self.scales
        self.correlations /= self.scales[:, None]
        np.fill_diagonal(self.correlations, 1.0)

    @property
    def n_rows(self) -> int:
        """Number of rows."""
        return self.moments.n_rows

    def draw_coefs(
        self, dof: float, unexplained: float, count: int, rng: np.random.Generator
    ) -> Floats:
        """Draw standardised coefficients from the posterior, given ``dof`` independent rows.

        The sampler reads rows, so it gets a few that have these very moments.
        """
        if not len(self.varying):
            return np.empty((count, 0))
        values, vectors = symmetric_eigen(self.correlations)
        seen = values > _ROUNDING * values[-1]
        half = (vectors[:, seen] * np.sqrt(values[seen] * np.count_nonzero(seen))).T
        Z, zeros = np.vstack([half, -half]), np.zeros(len(self.varying))
        rows = Dataset(Z[:, :-1], Z[:, -1].copy())
        design = Standardised(rows, Indicators(zeros, zeros, []))
        noise = NormalNoise(rows, np.ones(len(Z)))
        noise.counts *= dof / len(Z)
        draws = draw_posterior(design, noise, 0.0, unexplained, count, rng)
        return np.array([draw.coefs[0] / design.scale for draw in draws])

    def scores(self, coefs: Floats, rng: np.random.Generator) -> Floats:
        """Measure the residuals of standardised coefficients, given one plausible set a row.

        The rows returned are independent sums of ``(x * residual, residual² - its mean)``, scaled
        so that ``scoresᵀ scores`` estimates the covariance of those terms for a single row.
        """
        if isinstance(self._source, Summary):
            return self._block_scores(self._source, coefs)
        scores = np.zeros((min(self.n_rows, _CHUNK_ROWS), len(self._kept)))
        noise = self.mean_square(coefs)
        for Z, weights in self._chunks(self._source.rows("noise is measured on rows")):
            X = Z[:, :-1]
            squares = np.mean((Z[:, -1:] - X @ coefs.T) ** 2, axis=1)
            # Only products of a row with itself count. Random signs cancel all the others.
            signed = weights * rng.choice([-1.0, 1.0], len(Z))
            scores[: len(Z), :-1] += X * (signed * np.sqrt(squares))[:, None]
            scores[: len(Z), -1] += signed * (squares - noise)
        return np.asarray(scores / np.sqrt(self.n_rows))

    def mean_square(self, coefs: Floats) -> float:
        """Return the mean squared residual, averaged over rows of standardised coefficients."""
        directions = np.column_stack([-coefs, np.ones(len(coefs))])
        return float(np.sum(directions @ self.correlations * directions) / len(coefs))

    def _chunks(self, data: Dataset) -> Iterator[tuple[Floats, Floats]]:
        """Yield standardised ``(X, y)`` a few rows at a time, with weights that average one."""
        rows = np.arange(data.n_rows)
        for start in range(0, len(rows), _CHUNK_ROWS):
            poll()
            chunk = data.take(rows[start : start + _CHUNK_ROWS])
            Z = np.column_stack([chunk.X.toarray() if chunk.is_sparse else chunk.X, chunk.y])
            weights = np.ones(chunk.n_rows) if chunk.weights is None else chunk.weights
            yield (
                (Z - self.moments.mean)[:, self._kept] / self.scales,
                weights * (self.n_rows / self.moments.weight),
            )

    def _block_scores(self, summary: Summary, coefs: Floats) -> Floats:
        """Score random blocks, whose sums vary as those of so many independent rows."""
        scores = []
        blocks = [block for level in summary.blocks for block in level if block.weight > 0]
        for block, coef in zip(blocks, cycle(coefs)):
            offset = block.mean - self.moments.mean
            second = block.second_moments(centred=True) + np.outer(offset, offset)
            second = second[np.ix_(self._kept, self._kept)] / self.scales / self.scales[:, None]
            direction = np.append(-coef, 1.0)
            score = (second - self.correlations) @ direction
            score[-1] = score @ direction
            # A block differs less from the whole, the more of the whole it is.
            rows = block.n_rows * max(1 - block.n_rows / self.n_rows, 1 / self.n_rows)
            scores.append(score * block.weight * self.n_rows / self.moments.weight / np.sqrt(rows))
        return np.asarray(np.array(scores) / np.sqrt(len(scores)))
