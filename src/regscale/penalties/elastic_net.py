"""The elastic net, with a factor for each column. Its coordinate minimiser is in the kernel."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from regscale.data.types import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Penalty:
    """``Σ factor_j (l1 |w_j| + l2 w_j² / 2)``, and how one alpha sets l1 and l2."""

    counts_columns: ClassVar[bool] = False  # whether alpha is a number of columns, not a strength

    l1_ratio: float = 1.0
    summed: bool = False  # whether alpha is set against the loss summed over rows, not its mean
    standardize: bool = False
    factor: Floats | None = None
    bounds: Floats | None = None  # a row of lower bounds and one of upper, with one for each column
    fixed: Floats | None = None  # two rows that replace `weights`, where they are not NaN

    @property
    def size_exponent(self) -> float:
        """The power of the number of rows that the best alpha follows, in the simplest theory."""
        return (-0.5 if self.l1_ratio else -1.0) + self.summed

    @property
    def rule_exponent(self) -> float:
        """That of a rule of thumb: for L1, between the laws of sparse and of dense effects."""
        return (-0.75 if self.l1_ratio else -1.0) + self.summed

    @property
    def positive(self) -> bool:
        """Whether no coefficient may be negative."""
        return self.bounds is not None and bool(self.bounds[0].min() >= 0)

    @property
    def excludes_zero(self) -> bool:
        """Whether some coefficient may not be zero."""
        return self.bounds is not None and bool(self.clamp(np.zeros(1)).any())

    def clamp(self, coefs: Floats) -> Floats:
        """Return the nearest coefficients within the bounds."""
        return coefs if self.bounds is None else np.clip(coefs, *self.bounds)

    def bounds_of(self, columns: Indices | slice) -> Floats | None:
        """Return the bounds of some columns, as a kernel takes them."""
        return None if self.bounds is None else np.ascontiguousarray(self.bounds[:, columns])

    def strengths(self, alphas: Floats, weight: float) -> tuple[Floats, Floats]:
        """Convert alphas to ``(l1, l2)``, for training rows of the given total weight."""
        per_row = alphas / weight if self.summed else alphas
        return per_row * self.l1_ratio, per_row * (1 - self.l1_ratio)

    def weights(self, variance: Floats) -> tuple[Floats, Floats]:
        """Return each column's multipliers of l1 and of l2.

        Standardising a column is the same as multiplying its l1 by its standard deviation and
        its l2 by its variance, so no column is ever rescaled. A constant keeps a scale of one.
        """
        factor = np.ones(len(variance)) if self.factor is None else self.factor
        weights = factor, factor
        if self.standardize:
            variance = np.where(variance > 0, variance, 1.0)
            weights = factor * np.sqrt(variance), factor * variance
        if self.fixed is None:
            return weights
        l1_weight, l2_weight = np.where(np.isnan(self.fixed), weights, self.fixed)
        return l1_weight, l2_weight

    def extended(self, n_columns: int, weights: Floats, parents: Indices | None = None) -> Self:
        """Return this penalty on ``n_columns`` columns, and on more with ``fixed`` weights.

        Each may have only the signs that the column at its place in ``parents`` may.
        """
        bounds = self.bounds
        if bounds is not None:
            free = np.tile([[-np.inf], [np.inf]], weights.shape[1])
            signed = free if parents is None else np.where(bounds[:, parents] == 0, 0, free)
            bounds = np.hstack([bounds, signed])
        factor = None if self.factor is None else np.append(self.factor, np.ones(weights.shape[1]))
        own = np.full((2, n_columns), np.nan) if self.fixed is None else self.fixed
        return replace(self, factor=factor, bounds=bounds, fixed=np.hstack([own, weights]))

    def on_columns(self, columns: Indices) -> Self:
        """Return this penalty on some of its columns."""
        factor, fixed = (None if v is None else v[..., columns] for v in (self.factor, self.fixed))
        return replace(self, factor=factor, bounds=self.bounds_of(columns), fixed=fixed)

    def allowed(self, minus_gradient: Floats, columns: Indices | slice) -> Floats:
        """Zero the entries whose sign their columns, on the first axis, may not have."""
        if self.bounds is None:
            return minus_gradient
        lower, upper = self.bounds[:, columns]
        limits = np.where(lower < 0, -np.inf, 0), np.where(upper > 0, np.inf, 0)
        return np.asarray(np.clip(minus_gradient.T, *limits).T)

    def entry_levels(
        self, minus_gradient: Floats, inverse_weight: Floats, columns: Indices | slice
    ) -> Floats:
        """Return the l1 at which each of these columns would enter: its dual norm.

        The first axis is of columns. The last is of outputs, and is the only one to go.
        """
        sizes = np.abs(self.allowed(minus_gradient, columns))
        sizes = sizes[..., 0] if sizes.shape[-1] == 1 else sizes.max(axis=-1)
        return np.asarray((sizes.T * inverse_weight).T)

    def dual_norm(self, minus_gradient: Floats, variance: Floats) -> float:
        """Return the least l1 that holds the penalised columns at zero, given (column, output)."""
        weight = self.weights(variance)[0]
        inverse = np.divide(1, weight, out=np.zeros(len(weight)), where=weight > 0)
        return float(self.entry_levels(minus_gradient, inverse, slice(None)).max())

    def block_labels(self, columns: Indices | slice) -> Indices | None:
        """Return the block of each of these columns, or None if each stands alone."""
        return None

    def companions(self, columns: Indices) -> Mask | None:
        """Mark the columns that enter and leave with these, or return None if no others do."""
        return None
