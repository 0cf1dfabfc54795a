"""What one pass over a stream measures: the loss and gradient of many fits, and a few Hessians."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.losses import Loss

_BLOCK_ENTRIES = 2**19
_LEAST_CURVATURE = 1e-14  # of the mean


@dataclass(frozen=True, eq=False)
class Pass:
    """Sums over a chunk, for `RowStream.total`.

    ``points`` are (fit, output, column) on the columns ``X - mean`` and then one of ones. Each
    leaves out the rows of its entry in ``held_out``. Hessians are of all the rows, at ``anchors``.
    """

    loss: Loss
    mean: Floats
    points: Floats
    held_out: Indices
    anchors: Indices

    def __call__(self, data: Dataset, folds: Indices) -> tuple[Floats, Floats, Floats]:
        """Return the sums of `LossKernel.summarise`, the gradients and the Hessians."""
        with np.errstate(over="ignore", invalid="ignore"):  # a trial that overflows is cut back
            return self._sum(data, folds)

    def _sum(self, data: Dataset, folds: Indices) -> tuple[Floats, Floats, Floats]:
        count, outputs, width = self.points.shape
        sums, gradients = np.zeros((count, 3)), np.zeros(self.points.shape)
        hessians = np.zeros((len(self.anchors), outputs * width, outputs * width))
        weights = data.shares() * data.weight
        kept = np.flatnonzero(weights)
        for rows in np.array_split(
            kept, 1 + len(kept) * outputs * max(count, width) // _BLOCK_ENTRIES
        ):
            block = data.take(rows)
            X = np.ones((len(rows), width))
            np.subtract(block.X.toarray() if block.is_sparse else block.X, self.mean, out=X[:, :-1])
            kernel = self.loss.kernel(block)
            eta = (self.points.reshape(-1, width) @ X.T).reshape(count, outputs, -1)
            eta += 0 if block.offset is None else block.offset
            for hessian, anchor in zip(hessians, self.anchors, strict=True):
                _add_hessian(hessian, X, weights[rows], *kernel.derivatives(eta[anchor])[2:])
            starts = np.flatnonzero(np.diff(self.held_out, prepend=-2, append=-2))
            for first, end in pairwise(starts):
                training = weights[rows] * (folds[rows] != self.held_out[first])
                sums[first:end] += kernel.summarise(eta[first:end], training)
            gradients += (eta.reshape(count * outputs, -1) @ X).reshape(gradients.shape)
        return sums, gradients, hessians


def _add_hessian(
    hessian: Floats, X: Floats, weights: Floats, curvature: Floats, coupling: Floats
) -> None:
    width = X.shape[1]
    if len(curvature) > 1:
        coupled = np.hstack([X * scale[:, None] for scale in coupling * np.sqrt(weights)])
        between = coupled.T @ coupled
    for k, own in enumerate(np.maximum(curvature, _LEAST_CURVATURE * curvature.mean())):
        part, scaled = slice(k * width, (k + 1) * width), X * np.sqrt(weights * own)[:, None]
        hessian[part, part] += scaled.T @ scaled
        if len(curvature) > 1:
            between[part, part] = 0
            hessian[part] -= between[part]
