"""From the pilot's covariances to the population's: of the columns, and of the noise in Xᵀy."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from regscale.data.types import Floats
from regscale.solvers.eigen import symmetric_eigen

_ROUNDING = 1e-13  # of the largest eigenvalue
_SATURATED = 0.9  # a sample that spends this share of its rows has no room to show more directions
_PROBES = 40
_STEPS = 12
_DOF_TOLERANCE = 0.01  # relative error of the equations, against one e-fold of an eigenvalue


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """Eigenvectors of the columns' correlations, with the rising variances along them."""

    vectors: Floats
    sample: Floats
    population: Floats

    @classmethod
    def of(cls, correlations: Floats, dof: float) -> "Eigenbasis":
        """Decompose the correlations of ``dof`` independent rows."""
        values, vectors = _decompose(correlations)
        return cls(vectors, values, _unspread(values, dof))


def _decompose(correlations: Floats) -> tuple[Floats, Floats]:
    """Return rising eigenvalues, with exact zeros for rounding errors, and the eigenvectors."""
    if not len(correlations):
        return np.empty(0), np.empty((0, 0))
    values, vectors = symmetric_eigen(correlations)
    return np.where(values > _ROUNDING * values[-1], values, 0.0), vectors


def _unspread(values: Floats, dof: float) -> Floats:
    """Undo the spreading of eigenvalues that sampling ``dof`` rows causes.

    By the Marchenko-Pastur law, ``df(λ) = Σ d / (d + λ)`` over the sample's eigenvalues equals the
    same sum over the population's at ``κ = λ / (1 - df / dof)``. Gauss-Newton steps move the log
    eigenvalues as little as will satisfy this, so with many rows nothing changes. Zeros stay, as
    true dependencies between columns, unless a shortage of rows explains them.
    """
    seen = values[values > 0]
    if len(seen) < 2:
        return values
    free = (values > 0) | (len(seen) >= _SATURATED * dof)
    penalties = np.geomspace(seen[0], 10 * seen[-1], _PROBES)[:, None]
    wanted = np.sum(seen / (seen + penalties), axis=1)
    usable = wanted < _SATURATED * dof
    wanted = wanted[usable]
    equivalents = penalties[usable] / (1 - wanted[:, None] / dof)
    start = np.log(np.maximum(values[free], seen[0]))
    logs = start
    for _ in range(_STEPS):
        kept = 1 / (1 + equivalents * np.exp(-logs))
        slopes = kept * (1 - kept) / wanted[:, None]
        miss = 1 - kept.sum(axis=1) / wanted + slopes @ (logs - start)
        normal = slopes @ slopes.T + _DOF_TOLERANCE**2 / len(logs) * np.eye(len(miss))
        step = start + solve(normal, miss, assume_a="pos") @ slopes - logs
        logs = logs + step / max(1.0, np.abs(step).max())
    spectrum = np.zeros(len(values))
    spectrum[free] = np.sort(np.exp(logs))
    # The sample cannot tell apart the directions that it never saw.
    if not values.all():
        spectrum[values == 0] = spectrum[values == 0].mean()
    return np.asarray(spectrum * (values.sum() / spectrum.sum()))


def noise_inflation(scores: Floats, values: Floats) -> float:
    """Return how many rows of this data tell as much as one row with constant noise and weight.

    ``scores`` are in the eigenvectors' coordinates, for unit noise. The directions count as they
    do in a moderately penalised fit.
    """
    if not values.any():
        return 1.0
    return float(np.sum(scores**2 / (values + 1)) / np.sum(values / (values + 1)))


def noise_shape(scores: Floats, values: Floats) -> Floats | None:
    """Return a root of the whitened sandwich covariance, or None if it may well be spherical.

    It has a mean variance of one, and is shrunk toward the identity by Ledoit and Wolf's rule.
    """
    seen = values > 0
    whitened = scores[:, seen] / np.sqrt(values[seen])
    lengths = np.sum(whitened**2, axis=1)
    if not lengths.any():
        return None
    scale = seen.sum() / lengths.sum()
    sandwich = scale * (whitened.T @ whitened)
    square = np.sum(sandwich**2)
    departure, chance = square - seen.sum(), scale**2 * (lengths @ lengths) - square / len(scores)
    if departure <= max(chance, 0):
        return None
    trust = min(1 - chance / departure, 1)
    variances, vectors = _decompose(trust * sandwich + (1 - trust) * np.eye(len(sandwich)))
    shape = np.eye(len(values))
    shape[np.ix_(seen, seen)] = (vectors * np.sqrt(variances)) @ vectors.T
    return shape
