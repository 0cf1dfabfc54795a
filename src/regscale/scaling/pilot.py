"""The rows in hand, on the standardised scale where the forecast's prior is stated."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, merge
from regscale.data.summary import Summary
from regscale.data.threads import poll
from regscale.data.types import Floats, Indices

_CHUNK_ROWS = 2048
_NORMAL_KURTOSIS = 3.0


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the rows: their indices, or if only a summary is at hand, its blocks."""

    blocks: list[Moments]
    rows: Indices | None


def deal(source: Dataset | Summary, count: int, rng: np.random.Generator) -> list[Part]:
    """Split the rows at random into up to ``count`` parts, none of them empty."""
    if isinstance(source, Dataset):
        folds = map(np.sort, np.array_split(rng.permutation(source.n_rows), count))
        return [Part([Moments.of(source, rows)], rows) for rows in folds]
    blocks = [block for level in source.blocks for block in level if block.weight > 0]
    blocks.sort(key=lambda block: -block.n_rows)
    parts = [Part([], None) for _ in blocks[:count]]
    for block in blocks:
        min(parts, key=lambda part: sum(held.n_rows for held in part.blocks)).blocks.append(block)
    return parts


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rows say beyond their second moments, for standardised columns.

    The rows of ``scores`` are independent sums of ``(x * residual, residual² - its mean)``, scaled
    so that ``scoresᵀ scores`` estimates the covariance of those terms for a single row.
    ``overhang`` is each column's excess kurtosis over the number of rows, which says how much of
    its variance hangs on a few rows: near zero if it is normal, and near one if on a single row.
    """

    scores: Floats
    overhang: Floats


class Pilot:
    """Moments of the columns that vary, with a way back to the rows or blocks behind them."""

    def __init__(self, source: Dataset | Summary, parts: list[Part]) -> None:
        self._source, self._parts = source, parts
        self._blocks = [block for part in parts for block in part.blocks]
        self.moments = merge(self._blocks)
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

    def evidence(self, coefs: Floats, rng: np.random.Generator) -> Evidence:
        """Measure the residuals of standardised coefficients, given one plausible set a row."""
        if isinstance(self._source, Summary):
            return Evidence(self._block_scores(coefs), np.zeros(len(self.varying)))
        size = min(self.n_rows, _CHUNK_ROWS)
        scores = np.zeros((size, len(self._kept)))
        kurtosis, low, high = np.zeros((3, len(self.varying)))
        noise = self.mean_square(coefs)
        for Z, weights in self._chunks(self._source):
            X = Z[:, :-1]
            squares = np.mean((Z[:, -1:] - X @ coefs.T) ** 2, axis=1)
            # Only products of a row with itself count. Random signs cancel all the others.
            signed = weights * rng.choice([-1.0, 1.0], len(Z))
            scores[: len(Z), :-1] += X * (signed * np.sqrt(squares))[:, None]
            scores[: len(Z), -1] += signed * (squares - noise)
            kurtosis += weights @ np.square(X**2) / self.n_rows
            low, high = np.minimum(low, X.min(axis=0)), np.maximum(high, X.max(axis=0))
        overhang = np.maximum(kurtosis - _NORMAL_KURTOSIS, 0) / self.n_rows
        # The ends multiply to -1 only in a column of two values, which has no tail however rare.
        overhang[low * high > -1.001] = 0
        return Evidence(scores / np.sqrt(self.n_rows), overhang)

    def mean_square(self, coefs: Floats) -> float:
        """Return the mean squared residual, averaged over rows of standardised coefficients."""
        directions = np.column_stack([-coefs, np.ones(len(coefs))])
        return float(np.sum(directions @ self.correlations * directions) / len(coefs))

    def _chunks(self, data: Dataset) -> Iterator[tuple[Floats, Floats]]:
        """Yield standardised ``(X, y)`` a few rows at a time, with weights that average one."""
        rows = np.sort(np.concatenate([part.rows for part in self._parts if part.rows is not None]))
        for start in range(0, len(rows), _CHUNK_ROWS):
            poll()
            chunk = data.take(rows[start : start + _CHUNK_ROWS])
            Z = np.column_stack([chunk.X.toarray() if chunk.is_sparse else chunk.X, chunk.y])
            weights = np.ones(chunk.n_rows) if chunk.weights is None else chunk.weights
            yield (
                (Z - self.moments.mean)[:, self._kept] / self.scales,
                weights * (self.n_rows / self.moments.weight),
            )

    def _block_scores(self, coefs: Floats) -> Floats:
        """Score random blocks, whose sums vary as those of so many independent rows."""
        scores = []
        for block, coef in zip(self._blocks, cycle(coefs)):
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
