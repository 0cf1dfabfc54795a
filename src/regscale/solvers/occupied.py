"""Sparse rows without their empty columns, of which hashed features are mostly made."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.solvers.base import Scales, Solver
from regscale.solvers.options import Fit, FitOptions, Start


def occupied_columns(data: Dataset | Moments, options: FitOptions) -> Indices | None:
    """Return the columns that have entries, if most have none and may be left out."""
    penalty = options.penalty
    if not isinstance(data, Dataset) or not data.is_sparse or data.X.nnz == 0:
        return None
    if penalty.counts_columns or penalty.block_labels(slice(0)) is not None:
        return None  # sizes and blocks count empty columns too
    if penalty.excludes_zero:
        return None
    X = data.X
    if X.format == "csc":
        filled = X.indptr[1:] > X.indptr[:-1]
    else:
        filled = np.zeros(data.n_columns, dtype=bool)
        filled[X.indices] = True
    return np.flatnonzero(filled) if 2 * np.count_nonzero(filled) < len(filled) else None


class OccupiedSolver(Solver):
    """Hands some columns to another solver. `fits` keeps to those, and says which they are."""

    def __init__(
        self,
        whole: Solver,
        columns: Indices,
        bind: Callable[[Dataset | Moments, FitOptions], Solver],
    ) -> None:
        super().__init__(whole.data, whole.loss, whole.options, whole.n_solutions)
        options = replace(self.options, penalty=self.options.penalty.on_columns(columns))
        self.columns, self.inner = columns, bind(self.data.select(columns), options)

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        spread = np.zeros((2, self.data.n_columns))
        spread[:, self.columns] = self.inner.scales[:2]
        return Scales(spread[0], spread[1], *self.inner.scales[2:])

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        return self.inner.entry_penalty

    def leaves_signal(self, alpha: float) -> bool:
        """Ask the other solver."""
        return self.inner.leaves_signal(alpha)

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Solve on the columns that have entries, and give the others zeros."""
        start = start and Start(start.coef[..., self.columns], start.intercept)
        fit = self.inner.solve(l1, l2, start)
        return replace(fit, columns=self.columns).on_all_columns(self.data.n_columns)

    def fits(self, alphas: Floats) -> list[Fit]:
        """Return the other solver's fits, without the zeros."""
        return [replace(fit, columns=self.columns) for fit in self.inner.fits(alphas)]
