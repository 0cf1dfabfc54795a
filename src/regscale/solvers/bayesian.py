"""The posterior of linear regression under a Gaussian prior and Gaussian noise.

With the prior written as ``w = mean + L z`` for a standard normal z, the problem in z is ridge with
the noise variance as its penalty. QR on virtual rows gives a root of the posterior covariance, so
neither the prior covariance nor ``XᵀX`` is ever inverted. With more columns than rows, the data
narrows z in at most n directions, and only those are kept: no p x p array is made.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.optimize import brentq

from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix
from regscale.data.validation import finite_array, require_non_negative
from regscale.solvers.centred import CentredRows
from regscale.solvers.eigen import symmetric_eigen
from regscale.solvers.ridge.limits import require_dense
from regscale.solvers.ridge.orthogonal import Root, Spectrum, decompose, root_of_rows, triangle_of

_ROUNDING = 1e-10
_BLOCK_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class Posterior:
    """``w ~ N(coef, R Rᵀ)``, and independently the fit at the row ``centre``.

    R is ``root``, times ``I - narrowing narrowingᵀ`` if that is given. A vector is a diagonal.
    """

    coef: Floats
    intercept: float
    root: Floats
    noise_variance: float
    centre: Floats
    centre_variance: float
    narrowing: Floats | None = None

    def covariance(self) -> Floats:
        """Return the covariance of w."""
        if self.narrowing is None:
            return self.root @ self.root.T
        p = len(self.coef)
        covariance, step = np.empty((p, p)), max(64, _BLOCK_ENTRIES // p)
        for start in range(0, p, step):
            rows = _times(np.eye(min(step, p - start), p, start), self.root)
            # Subtracting the square of the factor in one step would cancel under a vague prior.
            covariance[start : start + step] = _times(self._narrow(self._narrow(rows)), self.root.T)
        return covariance

    def predictive_std(self, X: Matrix) -> Floats:
        """Return the standard deviation of a new y, noise included, at each row of X."""
        variance = np.full(X.shape[0], self.noise_variance + self.centre_variance)
        step = max(1, _BLOCK_ENTRIES // len(self.coef))
        for start in range(0, X.shape[0], step):
            block = X[start : start + step]
            block = block.toarray() if sparse.issparse(block) else block
            spread = self._narrow(_times(block - self.centre, self.root))
            variance[start : start + step] += (spread**2).sum(axis=1)
        return np.sqrt(variance)

    def _narrow(self, rows: Floats) -> Floats:
        return rows if self.narrowing is None else rows - rows @ self.narrowing @ self.narrowing.T


def _times(rows: Floats, root: Floats) -> Floats:
    return rows * root if root.ndim == 1 else rows @ root


def check_prior(mean: ArrayLike, covariance: ArrayLike, p: int) -> tuple[Floats, Floats]:
    """Return the prior's mean, and L such that ``L Lᵀ`` is its covariance, or L's diagonal."""
    mean, covariance = (
        finite_array(mean, "prior_mean"),
        finite_array(covariance, "prior_covariance"),
    )
    if mean.shape not in ((), (p,)):
        raise ValueError(f"prior_mean must be a number or have shape ({p},), got {mean.shape}")
    if covariance.shape not in ((), (p,), (p, p)):
        raise ValueError(
            f"prior_covariance must be a number or have shape ({p},) or ({p}, {p}), "
            f"got {covariance.shape}"
        )
    variance = covariance.diagonal() if covariance.ndim == 2 else np.full(p, covariance)
    require_non_negative(variance, "prior_covariance")
    deviation = np.sqrt(variance)
    if covariance.ndim < 2:
        return np.full(p, mean), deviation
    scale = np.where(deviation > 0, deviation, 1.0)
    correlation = covariance / np.outer(scale, scale)
    values, vectors = symmetric_eigen(correlation)
    if np.abs(correlation - correlation.T).max() > _ROUNDING or values[0] < -_ROUNDING * p:
        raise ValueError("prior_covariance must be symmetric and positive semi-definite")
    return np.full(p, mean), deviation[:, None] * vectors * np.sqrt(values.clip(0))


def solve_bayesian(
    data: Dataset, mean: Floats, prior_root: Floats, noise: float | None, fit_intercept: bool
) -> Posterior:
    """Update the prior. The intercept's is flat; ``noise=None`` maximises the evidence."""
    n, p = data.n_rows, data.n_columns
    require_dense(data, min(n, p), p, "the posterior", "use fewer columns, or Ridge for its mean")
    design = CentredRows(data, column_statistics(data), fit_intercept)
    level = float(weighted_mean(data.y, data.shares())) * fit_intercept
    surprise = design.without_intercept((data.y - level) * design.roots - design.dot(mean))
    rows = root_of_rows(design, surprise[:, None])
    noise_bound = _times(rows.noise, np.abs(prior_root)) + 1e-300
    root = Root(_times(rows.matrix, prior_root), rows.targets, noise_bound)
    del rows  # wide rows are as large as X
    spectrum = decompose(root, np.ones(p))
    if noise is None:
        noise = _most_likely_noise(root, spectrum, data.weight, data.weight - fit_intercept)
    l2 = noise / data.weight
    coef = mean + _times(spectrum.solve(np.array([l2]))[0, 0], prior_root.T)
    if p > n:
        # Along each right singular vector, z keeps this share of its standard deviation.
        kept = np.sqrt(l2 * spectrum.costs / (1 + l2 * spectrum.costs))
        spread, narrowing = prior_root, spectrum.basis * np.sqrt((1 - kept) / spectrum.costs)
    else:
        triangle = triangle_of(np.vstack([root.matrix / np.sqrt(l2), np.eye(p)]))
        spread = solve_triangular(triangle, _times(np.eye(p), prior_root).T, trans="T").T
        narrowing = None
    intercept = level - float(design.mean @ coef)
    return Posterior(coef, intercept, spread, noise, design.mean, fit_intercept * l2, narrowing)


def _most_likely_noise(root: Root, spectrum: Spectrum, weight: float, freedom: float) -> float:
    """Maximise the marginal likelihood of y over the noise variance v."""
    if freedom <= 0:
        raise ValueError("noise_variance must be given for 1 sample, or weights that sum to less")
    signals, squares = weight / spectrum.costs, weight * spectrum.projections[:, 0] ** 2
    rest = weight * np.sum((root.targets - root.matrix @ spectrum.solve(np.zeros(1))[0].T) ** 2)

    def deviance(v: float) -> float:
        explained = np.log1p(signals / v).sum() + np.sum(squares / (v + signals))
        return float(freedom * np.log(v) + explained + rest / v)

    def slope(log_v: float) -> float:
        v = np.exp(log_v)
        explained = np.sum(signals / (v + signals) + squares / (v + signals) * v / (v + signals))
        return float(freedom - explained - rest / v)

    # The deviance can have several minima, and has none if the fit is exact.
    total = (rest + squares.sum()) / freedom or 1.0
    grid = np.log(total) + np.linspace(np.log(1e-24), np.log(1e4), 260)
    best = int(np.argmin([deviance(v) for v in np.exp(grid)]))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(np.exp(brentq(slope, low, high) if slope(low) < 0 < slope(high) else grid[best]))
