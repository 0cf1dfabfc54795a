"""The solver for squared error with a limit on the number of columns."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices, Mask
from regscale.runtime.threads import single_threaded_blas
from regscale.solvers.least_squares import LeastSquaresSolver
from regscale.solvers.options import Fit, FitOptions, Start
from regscale.solvers.ridge.problem import RidgeProblem
from regscale.solvers.subset.gram_rows import GramRows, LazyGram, WholeGram
from regscale.solvers.subset.local_search import LocalSearch, Regression
from regscale.solvers.subset.proof import MOST_COLUMNS, prove

DEFAULT_MAX_WORK = 2e9  # multiply-adds of branch and bound: a second or two
_WORK_IN_A_FOLD = 2e7  # a held-out error needs no proof, and a sweep makes hundreds of fits
# Past this loss of digits in the Gram matrix, a subset is fitted again from the rows.
_REFIT_FROM = 1e7


class Subsets(NamedTuple):
    """The best fit found for each limit on the size."""

    coefs: Floats
    intercepts: Floats
    rss: Floats
    exact: Mask
    rank: int  # no larger size fits better; the largest size asked for, if that is less


class SubsetSolver(LeastSquaresSolver):
    """Its alphas are sizes. They count the forced columns, whose penalty factor is zero."""

    @cached_property
    def forced(self) -> Indices:
        """The columns that every subset holds."""
        return np.flatnonzero(self.options.penalty.weights(np.ones(self.data.n_columns))[0] == 0)

    @property
    def largest_size(self) -> int:
        """A bound on the rank of the columns."""
        rank = min(self.data.n_columns, self.data.n_rows - self.options.fit_intercept)
        return max(rank, len(self.forced))

    def grid(self, count: int, eps: float | None = None) -> Floats:
        """Return up to ``count`` rising sizes, from that of the forced columns alone."""
        first = len(self.forced)
        return np.arange(first, min(first + count, self.largest_size + 1), dtype=np.float64)

    def fit(self, alphas: Floats, start: Start | None = None) -> Fit:
        """Fit each size, with little work spent on proof."""
        found = self.search(alphas, _WORK_IN_A_FOLD)
        zeros = np.zeros(len(alphas))
        return Fit(found.coefs, found.intercepts, zeros, zeros == 0, np.ones_like(zeros, np.intp))

    @single_threaded_blas()
    def search(self, sizes: Floats | Indices, max_work: float) -> Subsets:
        """Find the subset of least RSS with at most each of these sizes."""
        fixed = len(self.forced)
        if (sizes % 1).any() or sizes.min() < fixed:
            raise ValueError(
                f"sizes must be whole numbers, and at least the {fixed} columns that are forced in"
            )
        # Dependent forced columns count in the size, though they take none of the rank.
        most = int(min(sizes.max() - fixed, self.largest_size))
        free = np.minimum(sizes - fixed, most).astype(np.intp)
        gram = self._gram(fixed + most)
        search = LocalSearch(gram, self.forced, most)
        free = np.minimum(free, largest := len(search.best) - 1)
        exact = prove(search, np.isin(np.arange(largest + 1), free), max_work)
        coefs, rss = np.zeros((len(sizes), self.data.n_columns)), np.empty(len(sizes))
        for row, size in enumerate(free):
            coefs[row, search.best[size].support], rss[row] = self._solution(
                gram, search.best[size]
            )
        intercepts = gram.means[-1] - coefs @ gram.means[:-1]
        return Subsets(coefs, intercepts, rss, exact[free], fixed + largest)

    def _gram(self, size: int) -> GramRows:
        data, fit_intercept = self.data, self.options.fit_intercept
        if isinstance(data, Dataset) and data.n_columns > MOST_COLUMNS + len(self.forced):
            return LazyGram(data, fit_intercept, size)
        return WholeGram(Moments.of(data) if isinstance(data, Dataset) else data, fit_intercept)

    def _solution(self, gram: GramRows, best: Regression) -> tuple[Floats, float]:
        """Return the coefficients and the RSS in the units of the data."""
        data, unit = self.data, gram.norms[-1]
        accurate = best.inflation.max(initial=1) < _REFIT_FROM and best.residual * _REFIT_FROM > 1
        if accurate or isinstance(data, Moments) or not best.support.size:
            return best.coef * unit / gram.norms[
                best.support
            ], data.weight * best.residual * unit**2
        chosen = data.take(np.arange(data.n_rows, dtype=np.intp), best.support)
        problem = RidgeProblem(chosen, None, FitOptions(self.options.fit_intercept))
        coef = problem.solve(np.zeros(1), "svd")[0].coefs[0]
        residuals = problem.targets[:, 0] - problem.design.dot(coef)
        return coef, data.weight * float(residuals @ residuals)
