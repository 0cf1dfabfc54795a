"""Posterior draws of standardised coefficients and of the noise variance.

The coefficients are the sum of two parts. In the first, each is normal about zero, with a variance
from a ladder of powers of ten. How often each rung is used is learnt from the data, so the prior
turns sparse or dense as the data does. The second, *diffuse* part has Zellner's g-prior: a little
signal in every direction that the columns span. Without it, signal in the small differences
between collinear columns, which takes large coefficients, would be ruled out until it was seen.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from regscale._ext import gibbs
from regscale.data.types import Floats
from regscale.runtime.threads import poll
from regscale.scaling.forecast.moments.covariance import Eigenbasis

NOISE_FLOOR = 1e-12  # of y's variance; moments cannot resolve a smaller residual
_PASSES = 12  # between draws
# A flat prior on the noise variance costs two degrees of freedom. The usual one, flat in its
# logarithm, would put all its mass on no noise wherever the columns can fit every row.
_FLAT_PRIOR = 2
_PRIOR_COUNT = 0.5  # Jeffreys' prior on the weights of the rungs
_LOWEST_RUNG = 1e-3  # of the sampling variance of one coefficient: zero, for all the pilot can tell
_DIFFUSE_SHARES = np.geomspace(1e-4, 1, 25)  # equally likely variances, over that of the noise
_LEAST_PRECISION = 1e-11  # keeps the factorisation alive on duplicate columns without noise


class _Conditional(NamedTuple):
    """Given the rungs and the noise, the coefficients have a mean of ``upper⁻¹ half``."""

    noise: float
    upper: Floats
    half: Floats
    log_density: float  # of the log noise variance


class MomentChain:
    """A Gibbs sampler on the correlations of ``(X, y)``, started from the likeliest ridge fit.

    Integrating out a diffuse part ``g`` times as variable as the sampling error multiplies both
    the noise and the least-squares residual by ``1 + g``. So the kernel need not know of it.
    """

    def __init__(
        self, correlations: Floats, spectrum: Eigenbasis, dof: float, rng: np.random.Generator
    ) -> None:
        self._moments, self._rng = correlations.copy(order="C"), rng
        seen = spectrum.sample > 0
        values, vectors = spectrum.sample[seen], spectrum.vectors[:, seen]
        self._whiten = vectors * np.sqrt(values)
        # A direction that is small in the sample only by chance must not get a huge coefficient.
        self._unwhiten = vectors / np.sqrt(np.maximum(values, spectrum.population[seen]))
        self._signal = correlations[-1, :-1] @ vectors / np.sqrt(values)
        self._residual = max(1 - float(self._signal @ self._signal), NOISE_FLOOR)

        penalty, noise = _likeliest_ridge(self._signal, values, dof)
        self._coef = self._whiten @ (self._signal / (values + penalty))
        lowest = np.floor(np.log10(_LOWEST_RUNG * noise / dof))
        highest = np.ceil(np.log10(np.max(self._coef**2, initial=1)))
        self._variances = 10.0 ** np.arange(lowest, highest + 1)
        self._labels = np.searchsorted(self._variances[:-1], self._coef**2)

    def draw(self, count: int, dof: float) -> tuple[Floats, Floats]:
        """Return the next coefficients and noise variances, given ``dof`` independent rows."""
        coefs, noise = np.empty((count, len(self._coef))), np.empty(count)
        if not self._coef.size:
            return coefs, dof / self._rng.chisquare(dof - _FLAT_PRIOR, count)
        for index in range(count):
            poll()
            self._redraw_together(self._run_passes(dof), dof)
            diffuse, noise[index] = self._draw_diffuse(dof)
            coefs[index] = self._coef + diffuse
        return coefs, noise

    def _run_passes(self, dof: float) -> float:
        shape = _PASSES, len(self._coef)
        return gibbs.run_passes(
            self._moments,
            dof,
            self._variances,
            _PRIOR_COUNT,
            NOISE_FLOOR,
            self._rng.random(shape),
            self._rng.standard_normal(shape),
            self._rng.chisquare(dof - _FLAT_PRIOR, _PASSES),
            self._coef,
            self._labels,
        )

    def _redraw_together(self, noise: float, dof: float) -> None:
        """Draw all coefficients given their rungs. One at a time, collinear ones barely move.

        When the columns can nearly fit every row, the noise variance barely moves either, so it
        first takes a Metropolis step with the coefficients integrated out.
        """
        state = self._condition(noise, dof)
        if 2 * len(self._signal) > dof:
            proposal = self._condition(noise * np.exp(self._rng.normal()), dof)
            if proposal.log_density - state.log_density > -self._rng.exponential():
                state = proposal
        if np.isfinite(state.log_density):
            error = np.sqrt(state.noise / dof) * self._rng.standard_normal(len(state.half))
            self._coef = lapack.dtrtrs(state.upper, state.half + error)[0]

    def _condition(self, noise: float, dof: float) -> _Conditional:
        precision = self._moments[:-1, :-1].copy()
        prior = np.maximum(noise / dof / self._variances[self._labels], _LEAST_PRECISION)
        precision.flat[:: len(prior) + 1] += prior
        upper, failed = lapack.dpotrf(precision.T, overwrite_a=True, clean=False)
        if failed:
            return _Conditional(noise, upper, self._coef, -np.inf)
        half = lapack.dtrtrs(upper, self._moments[-1, :-1], trans=1)[0]
        residual = max(self._moments[-1, -1] - half @ half, NOISE_FLOOR)
        volume = np.log(upper.diagonal() ** 2 / prior).sum()
        deviance = (dof - _FLAT_PRIOR) * np.log(noise) + dof * residual / noise + volume
        return _Conditional(noise, upper, half, float(-deviance / 2))

    def _draw_diffuse(self, dof: float) -> tuple[Floats, float]:
        """Draw g, then the noise variance, then the diffuse part, given the first part."""
        left = self._signal - self._coef @ self._whiten
        ratios = _DIFFUSE_SHARES * dof / len(left)
        squares = self._residual + left @ left / (1 + ratios)
        deviance = len(left) * np.log1p(ratios) + (dof - _FLAT_PRIOR) * np.log(squares)
        pick = np.argmax(self._rng.gumbel(size=len(ratios)) - deviance / 2)
        self._moments[-1, -1] = 1 + ratios[pick] * self._residual
        noise = dof * squares[pick] / self._rng.chisquare(dof - _FLAT_PRIOR)
        kept = ratios[pick] / (1 + ratios[pick])
        drawn = kept * left + np.sqrt(kept * noise / dof) * self._rng.standard_normal(len(left))
        return self._unwhiten @ drawn, noise


def _likeliest_ridge(signal: Floats, values: Floats, dof: float) -> tuple[float, float]:
    """Return the ridge penalty of greatest marginal likelihood, and its noise variance."""
    penalties = np.logspace(-14, 4, 37)
    ratios = values / penalties[:, None]
    noise = np.maximum(1 - (ratios / (1 + ratios)) @ signal**2, NOISE_FLOOR)
    best = np.argmin((dof - _FLAT_PRIOR) * np.log(noise) + np.log1p(ratios).sum(axis=1))
    return penalties[best], noise[best]
