"""The mean loss and its gradient, in one read of X."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix
from regscale.losses import Loss
from regscale.runtime.threads import poll
from regscale.solvers.designs import Design

_BLOCK_BYTES, _FEWEST_ROWS = 2**21, 256  # a block serves the fit and the gradient from cache
_SINGLE_OUTPUTS = 4  # from here on, products in float32 repay converting each block
_SINGLE_RANGE = 1e12  # of the columns' norms, either side of one


class Measured(NamedTuple):
    """The loss at one point."""

    value: float
    gradient: Floats  # (column, output), with a last row for the intercepts
    curvature: Floats  # the mean of each output's


class MeanLoss:
    """At points of shape (column, output) on the centred columns, with a last row of intercepts.

    Products are in float32 while ``single`` holds.
    """

    def __init__(self, data: Dataset, design: Design, loss: Loss) -> None:
        X, outputs = data.X, prod(loss.outputs(data))
        self._X, self._mean, self._shares = X, design.mean, data.shares()
        self._offset = None if data.offset is None else np.atleast_2d(data.offset)
        self._has_intercept = design.fit_intercept and loss.has_intercept
        self._centres = not data.is_sparse and design.has_large_mean
        norms = design.norms[design.norms > 0]
        is_in_range = norms.min() * _SINGLE_RANGE > 1 and norms.max() < _SINGLE_RANGE
        pays = X.dtype == np.float32 or outputs >= _SINGLE_OUTPUTS
        self.single = bool(pays and is_in_range and not data.is_sparse)
        height = max(_BLOCK_BYTES // (8 * (data.n_columns + 4 * outputs)), _FEWEST_ROWS)
        if data.is_sparse or loss.spans_rows:
            height = data.n_rows
        elif abs(X.strides[0]) < abs(X.strides[1]):
            height *= 8  # separate columns need long stretches to be read at full speed
        outcomes = replace(data, X=np.empty((data.n_rows, 0)))
        self._blocks = [
            (rows, loss.kernel(outcomes.take(np.arange(*rows.indices(data.n_rows)))))
            for rows in (slice(start, start + height) for start in range(0, data.n_rows, height))
        ]
        if data.is_sparse:
            self._X = X.tocsr() if outputs > 1 else X

    def __call__(self, point: Floats) -> Measured:
        """Measure the loss. Where that overflows, its value is not finite."""
        precision = np.float32 if self.single else np.float64
        slopes = point[:-1].astype(precision, copy=False)
        level = point[-1] - (0 if self._centres else self._mean @ point[:-1])
        value, gradient, curvature = 0.0, np.zeros(point.shape), np.zeros(len(level))
        with np.errstate(all="ignore"):  # overflow shows in the value, and Arm raises every flag
            for (rows, kernel), X in zip(self._blocks, self._columns(precision), strict=True):
                eta = np.add((X @ slopes).T, level[:, None], order="C")
                if self._offset is not None:
                    eta += self._offset[:, rows]
                shares = self._shares[rows]
                values, slopes_of_rows, curvatures, _ = kernel.derivatives(eta)
                value += float(shares @ values)
                curvature += curvatures @ shares
                slopes_of_rows *= shares
                gradient[-1] += slopes_of_rows.sum(axis=1)
                gradient[:-1] += X.T @ slopes_of_rows.astype(precision, copy=False).T
            if not self._centres:
                gradient[:-1] -= np.multiply.outer(self._mean, gradient[-1])
        gradient[-1] *= self._has_intercept
        return Measured(value, gradient, curvature)

    def _columns(self, precision: type) -> Iterator[Matrix]:
        for rows, _ in self._blocks:
            poll()
            block = self._X[rows] if len(self._blocks) > 1 else self._X
            yield (block - self._mean if self._centres else block).astype(precision, copy=False)
