"""The posterior of linear regression under a Gaussian prior and Gaussian noise.

With the prior written as ``w = mean + L z`` for a standard normal z, the problem in z is ridge with
the noise variance as its penalty. QR on virtual rows gives a root of the posterior covariance, so
neither the prior covariance nor ``XᵀX`` is ever inverted. With more columns than rows, the data
narrows z in at most n directions, and only those are kept: no p x p array is made.
"""

from collections.abc import Callable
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
_LEAST_NOISE = 1e-24  # the variance given to a constant y, which has no units to go by
_LEVEL = 1e-6  # a difference of deviances that is no evidence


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
            return np.asarray(self.root @ self.root.T)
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


def check_prior(
    mean: ArrayLike, covariance: ArrayLike | None, p: int
) -> tuple[Floats, Floats | None]:
    """Return the prior's mean, and L such that ``L Lᵀ`` is its covariance, or L's diagonal."""
    mean = finite_array(mean, "prior_mean")
    if mean.shape not in ((), (p,)):
        raise ValueError(f"prior_mean must be a number or have shape ({p},), got {mean.shape}")
    if covariance is None:
        return np.full(p, mean), None
    covariance = finite_array(covariance, "prior_covariance")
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
    data: Dataset, mean: Floats, prior_root: Floats | None, noise: float | None, fit_intercept: bool
) -> tuple[Posterior, Floats]:
    """Update the prior, and return its root too. The intercept's prior is flat.

    What is None maximises the evidence. Such a prior has one variance for the coefficients of the
    standardised columns, so that no column's units matter.
    """
    n, p = data.n_rows, data.n_columns
    require_dense(data, min(n, p), p, "the posterior", "use fewer columns, or Ridge for its mean")
    design = CentredRows(data, column_statistics(data), fit_intercept)
    level = float(weighted_mean(data.y, data.shares())) * fit_intercept
    surprise = design.without_intercept((data.y - level) * design.roots - design.dot(mean))
    rows = root_of_rows(design, surprise[:, None])
    fits_prior = prior_root is None
    if prior_root is None:
        prior_root = 1 / np.sqrt(np.where(design.curvature > 0, design.curvature, np.inf))
    noise_bound = _times(rows.noise, np.abs(prior_root)) + 1e-300
    root = Root(_times(rows.matrix, prior_root), rows.targets, noise_bound)
    del rows  # wide rows are as large as X
    spectrum = decompose(root, np.ones(p))
    variance = 1.0  # of z
    if fits_prior or noise is None:
        evidence = _Evidence(root, spectrum, data.weight, data.weight - fit_intercept)
        if fits_prior:
            variance, noise = evidence.best_prior(noise)
        else:
            noise = evidence.best_noise()
    assert noise is not None
    l2, deviation = noise / variance / data.weight, np.sqrt(variance)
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
    centre = design.mean, fit_intercept * noise / data.weight
    posterior = Posterior(coef, intercept, deviation * spread, noise, *centre, narrowing)
    return posterior, deviation * prior_root


class _Evidence:
    """The marginal likelihood of y, given the noise variance and a multiple of the prior's."""

    def __init__(self, root: Root, spectrum: Spectrum, weight: float, freedom: float) -> None:
        fitted = root.matrix @ spectrum.solve(np.zeros(1))[0].T
        self.freedom, self.rest = freedom, weight * float(np.sum((root.targets - fitted) ** 2))
        self.signals = weight / spectrum.costs
        self.squares = weight * spectrum.projections[:, 0] ** 2

    def best_noise(self) -> float:
        """Return the likeliest noise variance under the prior as it is."""

        def deviance(noise: float) -> tuple[float, float]:
            value, by_ratio, by_noise = self._deviance(1 / noise, noise)
            return value, by_noise - by_ratio

        total = self._noise_at(0.0)
        return _minimise(deviance, 1e-24 * total, 1e4 * total)

    def best_prior(self, noise: float | None) -> tuple[float, float]:
        """Return the likeliest multiple of the prior's covariance, and the noise variance."""

        def deviance(ratio: float) -> tuple[float, float]:
            return self._deviance(ratio, noise or self._noise_at(ratio))[:2]

        # From a prior that shrinks every direction to nothing, to one that shrinks none.
        unit = 1 / (self.signals.max(initial=0) or 1.0)
        ratio = _minimise(deviance, 1e-8 * unit, 1e24 * unit)
        noise = noise or self._noise_at(ratio)
        return ratio * noise, noise

    def _noise_at(self, ratio: float) -> float:
        """Return the likeliest noise variance, if the prior's multiple is ``ratio`` times it."""
        if self.freedom <= 0:
            raise ValueError(
                "noise_variance must be given for 1 sample, or weights that sum to less"
            )
        misfit = self.rest + np.sum(self.squares / (1 + ratio * self.signals))
        return float(misfit / self.freedom) or _LEAST_NOISE

    def _deviance(self, ratio: float, noise: float) -> tuple[float, float, float]:
        """Return minus twice the log evidence, and its slopes in the logs of both arguments."""
        gains = ratio * self.signals
        left, fitted = self.squares / (1 + gains) / noise, gains / (1 + gains)
        misfit = float(left.sum()) + self.rest / noise
        value = self.freedom * np.log(noise) + np.log1p(gains).sum() + misfit
        return float(value), float(fitted @ (1 - left)), self.freedom - misfit


def _minimise(function: Callable[[float], tuple[float, float]], low: float, high: float) -> float:
    """Find the least of a function that also gives its slope, between two positive bounds.

    A deviance can have several minima, and has none if the fit is exact, so a grid comes first.
    """
    grid = np.linspace(np.log(low), np.log(high), 260)
    values = np.array([function(point)[0] for point in np.exp(grid)])
    # Where it levels off, as on wide rows, rounding must not decide how far along to go.
    best = int(np.argmax(values <= values.min() + _LEVEL))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]

    def slope(log_point: float) -> float:
        return function(np.exp(log_point))[1]

    return float(np.exp(brentq(slope, low, high) if slope(low) < 0 < slope(high) else grid[best]))
