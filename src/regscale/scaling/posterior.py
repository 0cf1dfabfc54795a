"""Posterior draws of standardised coefficients and of the noise variance.

Each coefficient is normal about zero, with a variance from a ladder of powers of ten. How often
each rung is used is learnt from the data, so the prior turns sparse or dense as the data does.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from regscale._ext import gibbs
from regscale.data.threads import poll
from regscale.data.types import Floats

NOISE_FLOOR = 1e-12  # of y's variance; moments cannot resolve a smaller residual
_PASSES = 16  # between draws
_PRIOR_COUNT = 0.5  # Jeffreys' prior on the weights of the rungs
_LOWEST_RUNG = 1e-3  # of the sampling variance of one coefficient: zero, for all the pilot can tell
_LEAST_PRECISION = 1e-11  # keeps the factorisation alive on duplicate columns without noise


class Chain:
    """A Gibbs sampler on the correlations of ``(X, y)``, started from the likeliest ridge fit."""

    def __init__(
        self,
        correlations: Floats,
        spectrum: tuple[Floats, Floats],
        dof: float,
        rng: np.random.Generator,
    ) -> None:
        self._correlations, self._rng = np.ascontiguousarray(correlations), rng
        self._coef, noise = _likeliest_ridge(correlations[-1, :-1], *spectrum, dof)
        lowest = np.floor(np.log10(_LOWEST_RUNG * noise / dof))
        highest = np.ceil(np.log10(np.max(self._coef**2, initial=1)))
        self._variances = 10.0 ** np.arange(lowest, highest + 1)
        self._labels = np.searchsorted(self._variances[:-1], self._coef**2)

    def draw(self, count: int, dof: float) -> tuple[Floats, Floats]:
        """Return the next coefficients and noise variances, given ``dof`` independent rows."""
        coefs, noise = np.empty((count, len(self._coef))), np.empty(count)
        if not self._coef.size:
            return coefs, dof / self._rng.chisquare(dof, count)
        for index in range(count):
            poll()
            noise[index] = self._run_passes(dof)
            self._redraw_together(noise[index] / dof)
            coefs[index] = self._coef
        return coefs, noise

    def _run_passes(self, dof: float) -> float:
        shape = _PASSES, len(self._coef)
        return gibbs.run_passes(
            self._correlations,
            dof,
            self._variances,
            _PRIOR_COUNT,
            NOISE_FLOOR,
            self._rng.random(shape),
            self._rng.standard_normal(shape),
            self._rng.chisquare(dof, _PASSES),
            self._coef,
            self._labels,
        )

    def _redraw_together(self, error: float) -> None:
        """Draw all coefficients given their rungs. One at a time, collinear ones barely move."""
        prior = np.maximum(error / self._variances[self._labels], _LEAST_PRECISION)
        precision = self._correlations[:-1, :-1] + np.diag(prior)
        upper = cholesky(precision.T, overwrite_a=True, check_finite=False)
        mean = cho_solve((upper, False), self._correlations[-1, :-1], check_finite=False)
        normal = self._rng.standard_normal(len(mean))
        self._coef = mean + np.sqrt(error) * solve_triangular(upper, normal, check_finite=False)


def _likeliest_ridge(
    target: Floats, values: Floats, vectors: Floats, dof: float
) -> tuple[Floats, float]:
    """Return the ridge fit of greatest marginal likelihood, and its noise variance."""
    projections = np.where(values > 0, target @ vectors, 0)
    penalties = np.logspace(-14, 4, 37)[:, None]
    noise = np.maximum(1 - np.sum(projections**2 / (values + penalties), axis=1), NOISE_FLOOR)
    best = np.argmin(dof * np.log(noise) + np.log1p(values / penalties).sum(axis=1))
    return vectors @ (projections / (values + penalties[best])), float(noise[best])
