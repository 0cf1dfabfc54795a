"""The posterior of linear regression under a Gaussian prior and Gaussian noise.

With the prior written as ``w = mean + L z`` for a standard normal z, the problem in z is ridge with
the noise variance as its penalty. QR on virtual rows gives a root of the posterior covariance, so
neither the prior covariance nor ``XᵀX`` is ever inverted.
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
from regscale.solvers.ridge.orthogonal import Root, Spectrum, decompose, root_of_rows, triangle_of

_ROUNDING = 1e-10
_BLOCK_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class Posterior:
    """``w ~ N(coef, root rootᵀ)``, and independently the fit at the row ``centre``."""

    coef: Floats
    intercept: float
    root: Floats
    noise_variance: float
    centre: Floats
    centre_variance: float

    def predictive_std(self, X: Matrix) -> Floats:
        """Return the standard deviation of a new y, noise included, at each row of X."""
        variance = np.full(X.shape[0], self.noise_variance + self.centre_variance)
        step = max(1, _BLOCK_ENTRIES // len(self.coef))
        for start in range(0, X.shape[0], step):
            block = X[start : start + step]
            block = block.toarray() if sparse.issparse(block) else block
            variance[start : start + step] += (((block - self.centre) @ self.root) ** 2).sum(axis=1)
        return np.sqrt(variance)


def check_prior(mean: ArrayLike, covariance: ArrayLike, p: int) -> tuple[Floats, Floats]:
    """Return the prior's mean, and L such that ``L Lᵀ`` is its covariance."""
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
        return np.full(p, mean), np.diag(deviation)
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
    design = CentredRows(data, column_statistics(data), fit_intercept)
    level = float(weighted_mean(data.y, data.shares())) * fit_intercept
    surprise = design.without_intercept((data.y - level) * design.roots - design.dot(mean))
    rows = root_of_rows(design, surprise[:, None])
    root = Root(rows.matrix @ prior_root, rows.targets, rows.noise @ np.abs(prior_root) + 1e-300)
    spectrum = decompose(root, np.ones(data.n_columns))
    if noise is None:
        noise = _most_likely_noise(root, spectrum, data.weight, data.weight - fit_intercept)
    l2 = noise / data.weight
    coef = mean + prior_root @ spectrum.solve(np.array([l2]))[0, 0]
    triangle = triangle_of(np.vstack([root.matrix / np.sqrt(l2), np.eye(data.n_columns)]))
    spread = solve_triangular(triangle, prior_root.T, trans="T").T
    intercept = level - float(design.mean @ coef)
    return Posterior(coef, intercept, spread, noise, design.mean, fit_intercept * l2)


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
