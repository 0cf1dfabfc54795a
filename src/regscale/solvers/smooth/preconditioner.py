"""A guess at the Hessian: the mean curvature times the columns' covariance, plus the penalty."""

import numpy as np

from regscale.data.types import Floats
from regscale.solvers.designs import Design
from regscale.solvers.eigen import symmetric_eigen

_BLOCK_ENTRIES = 2**16
_LEAST_VALUE = 1e-6  # of the largest eigenvalue, below which float32 leaves only rounding


class Preconditioner:
    """``weight`` is each column's multiplier of l2, which must be positive.

    The covariance is taken from ``count`` rows. Without any, only its diagonal is used.
    """

    def __init__(self, design: Design, weight: Floats, count: int) -> None:
        self._weight, self._values = weight[:, None], (design.curvature / weight)[:, None]
        self._usable, self._vectors = design.curvature > 0, None
        if count:
            rows = np.sort(np.random.default_rng(0).choice(len(design.roots), count, replace=False))
            inverse = np.divide(1, design.norms, out=np.zeros(len(weight)), where=self._usable)
            sample, roots = np.empty((count, len(weight)), np.float32), design.roots[rows, None]
            for part in np.array_split(np.arange(count), 1 + sample.size // _BLOCK_ENTRIES):
                centred = design.data.X[rows[part]] - design.mean
                centred *= inverse
                sample[part] = centred * (roots[part] * np.sqrt(len(design.roots) / count))
            # A rare value may be missing from the sample, so the diagonal is that of all the rows.
            with np.errstate(all="ignore"):  # Arm's matrix unit raises every flag
                gram = (sample.T @ sample).astype(np.float64)
            seen = np.maximum(gram.diagonal(), 1)
            gram /= np.sqrt(np.outer(seen, seen))
            np.fill_diagonal(gram, self._usable)
            reach = design.norms / np.sqrt(weight)
            values, vectors = symmetric_eigen(gram * np.outer(reach, reach))
            self._values = np.maximum(values, _LEAST_VALUE * np.min(reach[self._usable]) ** 2)[
                :, None
            ]
            self._vectors = vectors * (self._usable / np.sqrt(weight))[:, None]

    def solve(self, gradient: Floats, curvature: Floats, l2: float) -> Floats:
        """Divide a gradient, with its last row of intercepts, by the guess."""
        step, curvature = np.empty_like(gradient), curvature + 1e-300
        step[-1] = gradient[-1] / curvature
        if self._vectors is None:
            stiffness = (self._values * curvature + l2) * self._weight
            np.divide(gradient[:-1], stiffness, out=step[:-1])
            step[:-1][~self._usable] = 0
        else:
            along = self._vectors.T @ gradient[:-1]
            step[:-1] = self._vectors @ (along / (self._values * curvature + l2))
        if step.shape[1] > 1:  # a shift of every class alike changes no probability
            step -= step.mean(axis=1, keepdims=True)
        return step
