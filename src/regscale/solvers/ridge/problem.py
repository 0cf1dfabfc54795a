"""Ridge in closed form: the fastest factorisation that is accurate for the conditioning.

The objective is ``RSS / (2n) + l2 Σ factor_j w_j² / 2``. At ``l2 = 0`` the solution is its limit:
the least-squares solution of smallest penalty.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from regscale.data.centring import ColumnStatistics, column_statistics, weighted_mean
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.solvers.centred import CentredRows
from regscale.solvers.options import Fit, FitOptions, concatenate
from regscale.solvers.quadratic.routes import solve_elastic_net
from regscale.solvers.ridge.dual import Kernel
from regscale.solvers.ridge.gram import bands, solve_band
from regscale.solvers.ridge.iterative import solve_iteratively
from regscale.solvers.ridge.limits import fits_densely
from regscale.solvers.ridge.orthogonal import (
    Root,
    Spectrum,
    decompose,
    root_of_moments,
    root_of_rows,
    solve_by_virtual_rows,
)

# Moments cannot be solved again from rows, so past this condition number the fit is flagged.
_MOMENTS_CONDITION_LIMIT = 1e11
# Sparse input uses a dense array of this many entries, or as large as itself, without trying LSMR.
_DENSE_ENTRIES = 2**22
_BOUNDED_TOL = 1e-12
# Times, in BLAS's operations: of a factorisation over side³, and of one iteration of LSMR.
_FLOPS_FOR_ONE, _FLOPS_FOR_A_PATH = 1, 4
_FLOPS_AN_ITERATION, _FLOPS_AN_ENTRY = 4e6, 100


def solve_ridge(data: Dataset | Moments, l2: Floats, options: FitOptions) -> Fit:
    """Solve for each l2. Closed-form solutions report a gap of zero and one iteration."""
    if options.penalty.bounds is not None:
        tight = replace(options, tol=min(options.tol, _BOUNDED_TOL))
        return solve_elastic_net(data, np.zeros(len(l2)), l2, tight)
    if isinstance(data, Moments):
        return _solve_moments(data, l2, options)
    return RidgeProblem(data, None, options).solve(l2)[0]


def _solve_moments(moments: Moments, l2: Floats, options: FitOptions) -> Fit:
    p = moments.n_columns
    second = moments.second_moments(centred=options.fit_intercept)
    factor = options.penalty.weights(moments.scatter.diagonal()[:p] / moments.weight)[1]
    coefs, trusted = np.empty((len(l2), p)), np.ones(len(l2), dtype=bool)
    for band in bands(l2):
        solved = _solve_primal(second[:p, :p], factor, second[:p, p:], l2[band])
        if solved is None:
            root, pivot = root_of_moments(moments, options.fit_intercept)
            solved = decompose(root, factor).solve(l2[band])
            # A pivot just above rounding error could be real or not, so such a fit is flagged.
            damping = l2[band] * np.min(factor / np.maximum(second.diagonal()[:p], 1e-280))
            trusted[band] = (pivot + damping) * _MOMENTS_CONDITION_LIMIT >= 1
        coefs[band] = solved[:, 0]
    mean = moments.mean * options.fit_intercept
    return replace(_exact(coefs), intercepts=mean[p] - coefs @ mean[:p], converged=trusted)


def _solve_primal(gram: Floats, factor: Floats, cross: Floats, l2: Floats) -> Floats | None:
    """Solve the normal equations, with exact zeros for constant columns."""
    used = gram.diagonal() > 0
    if used.all():
        return solve_band(gram, factor, cross, l2)
    coefs = np.zeros((len(l2), cross.shape[1], len(gram)))
    if used.any():
        solved = solve_band(gram[np.ix_(used, used)], factor[used], cross[used], l2)
        if solved is None:
            return None
        coefs[:, :, used] = solved
    return coefs


def _exact(coefs: Floats) -> Fit:
    zeros = np.zeros(len(coefs))
    return Fit(coefs, zeros, zeros, zeros == 0, np.ones(len(coefs), dtype=np.intp))


class RidgeProblem:
    """Rows with one or more targets, and the factorisations that they share, made on first use.

    ``targets`` has one column for each; the first, and by default the only one, is ``data.y``.
    Bounds are not honoured.
    """

    def __init__(self, data: Dataset, targets: Floats | None, options: FitOptions) -> None:
        targets = data.y[:, None] if targets is None else targets
        self.options = options
        self.method = ""  # the one that gave the last solution
        n, p = data.n_rows, data.n_columns
        room = max(_DENSE_ENTRIES, data.X.size) if data.is_sparse else np.inf
        self.is_wide = p >= n
        self.has_gram = min(n, p) ** 2 <= room
        self.has_root = min(n, p) * p <= room
        self.moments = Moments.of(data) if self.has_gram and not self.is_wide else None
        if self.moments is None:
            statistics = column_statistics(data)
        else:
            variance = self.moments.scatter.diagonal()[:p] / self.moments.weight
            statistics = ColumnStatistics(self.moments.mean[:p], variance)
        self.design = CentredRows(data, statistics, options.fit_intercept)
        self.factor = options.penalty.weights(statistics.variance)[1]
        self._target_mean = weighted_mean(targets, data.shares()) * options.fit_intercept
        centred = (targets - self._target_mean) * self.design.roots[:, None]
        self.targets = self.design.without_intercept(centred)

    @cached_property
    def normal_equations(self) -> tuple[Floats, Floats]:
        """``AᵀA`` and ``Aᵀ targets``, for tall rows."""
        moments = self.moments or Moments.of(self.design.data)
        second = moments.second_moments(centred=self.options.fit_intercept)
        single = self.targets.shape[1] == 1
        cross = second[:-1, -1:] if single else self.design.transpose_dot(self.targets)
        return second[:-1, :-1], cross

    @cached_property
    def kernel(self) -> Kernel:
        """The n x n matrix of the dual, for wide rows."""
        return Kernel(self.design, self.factor)

    @cached_property
    def _root(self) -> Root:
        return root_of_rows(self.design, self.targets)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The SVD, for any conditioning."""
        return decompose(self._root, self.factor)

    def solve(self, l2: Floats, method: str = "cholesky") -> list[Fit]:
        """Return a path for each target, by "cholesky", "qr" or "svd".

        A method that would be inaccurate gives way to the SVD, and on large sparse rows to LSMR,
        where that is quicker or the dense arrays would be too large.
        """
        if not self.has_gram and (fits := self._iterate_if_quicker(l2)):
            self.method = "lsmr"
            return self._with_intercepts(fits)
        coefs = np.empty((len(l2), self.targets.shape[1], len(self.factor)))
        for band in bands(l2):
            solved = self._attempt(l2[band], method)
            self.method = method if solved is not None else "svd" if self.has_root else "lsmr"
            if self.method == "lsmr":
                return self._with_intercepts(self._iterate(l2, self.options.max_iter))
            coefs[band] = self.spectrum.solve(l2[band]) if solved is None else solved
        return self._with_intercepts([_exact(path) for path in coefs.swapaxes(0, 1)])

    def solve_each(self, l2: Floats, method: str = "cholesky") -> list[Fit]:
        """Solve each target for its own l2."""
        fits = {}
        for penalty in np.unique(l2):
            solved = self.solve(np.array([penalty]), method)
            fits.update({k: solved[k] for k in np.flatnonzero(l2 == penalty)})
        return [fits[k] for k in sorted(fits)]

    def _attempt(self, l2: Floats, method: str) -> Floats | None:
        if method == "cholesky" and self.is_wide:
            return self.kernel.solve(self.targets, l2)
        if method == "cholesky":
            gram, cross = self.normal_equations
            return _solve_primal(gram, self.factor, cross, l2)
        if method == "qr" and not self.is_wide:
            solved = [solve_by_virtual_rows(self._root, penalty * self.factor) for penalty in l2]
            return None if any(one is None for one in solved) else np.array(solved)
        return None

    def _iterate_if_quicker(self, l2: Floats) -> list[Fit] | None:
        """Solve by LSMR, or else allow the dense arrays of a factorisation and return None.

        The last penalty is the weakest, and takes the most iterations. It goes first, and gets its
        share of the time that a factorisation would take.
        """
        data, most = self.design.data, self.options.max_iter
        side = min(data.n_rows, data.n_columns)
        if not fits_densely(data, side**2):
            return self._iterate(l2, most)
        factoring = side**3 * (_FLOPS_FOR_ONE if len(l2) == 1 else _FLOPS_FOR_A_PATH)
        each = _FLOPS_AN_ITERATION + _FLOPS_AN_ENTRY * (data.X.size + 4 * sum(data.X.shape))
        allowed = int(factoring / (each * len(l2) * self.targets.shape[1]))
        last = self._iterate(l2[-1:], max(min(allowed, most), 1))
        if allowed >= most or all(fit.converged.all() for fit in last):
            return [
                concatenate(pair) for pair in zip(self._iterate(l2[:-1], most), last, strict=True)
            ]
        self.has_gram, self.has_root = True, data.n_columns <= 2 * side
        return None

    def _iterate(self, l2: Floats, max_iter: int) -> list[Fit]:
        return [
            solve_iteratively(self.design, target, self.factor, l2, max_iter)
            for target in self.targets.T
        ]

    def _with_intercepts(self, fits: list[Fit]) -> list[Fit]:
        return [
            replace(fit, intercepts=mean - fit.coefs @ self.design.mean)
            for fit, mean in zip(fits, self._target_mean, strict=True)
        ]
