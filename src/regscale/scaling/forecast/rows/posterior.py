"""Posterior draws of the coefficients, from the rows, for any loss.

Each standardised coefficient is normal about zero. Its variance is a *background* that all share,
plus a rung of a ladder of powers of ten. How often each rung is used is learnt from the data, apart
for each category, so the prior turns sparse or dense as the data does. The background can grow
far past the ladder, as the large and cancelling coefficients of collinear columns need. With more
rows than columns, a *diffuse* part with Zellner's g-prior is added: a little signal in every
direction that the columns span, however small.

Given its latent weights a loss's likelihood is normal, so one Gibbs sampler serves them all.
"""

from collections import deque
from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from regscale._ext import gibbs_rows
from regscale.data.types import Floats
from regscale.losses.noise.base import Noise
from regscale.runtime.threads import poll
from regscale.scaling.forecast.rows.design import Standardised
from regscale.solvers.eigen import symmetric_eigen

_BURN_IN = 10  # rounds
_PASSES = 10  # of a round
_PRIOR_COUNT = 0.2  # of each rung, in its urn
_LARGEST_BACKGROUND = 1e6
_DIFFUSE_SHARES = np.geomspace(1e-4, 1, 25)  # over the noise
# Their prior is flat in the logarithm up to this share of the signal already found, and falls as
# one over the share from there. On the tuning tables they seldom pass it.
_DIFFUSE_REACH = 0.1
_CHEAP_ORDER = 600  # of a matrix to decompose every round; a larger one is decomposed less often
_LARGEST_ORDER = 2000
_KEPT_SPECTRA = 4
_ROUNDING = 1e-13


class Draw(NamedTuple):
    """Coefficients of the standardised columns, with a row for each output, and their noise."""

    coefs: Floats
    intercepts: Floats
    noise: Noise


class Spectrum(NamedTuple):
    """A symmetric matrix, and those of its eigenvalues and eigenvectors that are not rounding."""

    matrix: Floats
    values: Floats
    vectors: Floats


def draw_posterior(
    design: Standardised,
    noise: Noise,
    offset: Floats | float,
    unexplained: float,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Draw]:
    """Yield ``count`` draws. Cross-validation left the share ``unexplained`` of the risk."""
    n_rows = float(noise.counts.sum())
    least_variance = 0.01 * unexplained / n_rows  # to the pilot, this is zero
    lowest = np.floor(np.log10(least_variance))
    ladder = 10.0 ** np.arange(lowest, np.log10(noise.largest_variance) + 0.5)
    signal = 1 / unexplained - 1 if noise.allows_g_prior else None
    chains = [RowChain(design, ladder, signal, n_rows, rng) for _ in noise.start]
    eta = np.zeros((len(chains), design.Z.shape[0])) + offset
    intercepts = noise.start - eta.mean(axis=1)
    eta += intercepts[:, None]
    order = min(design.Z.shape)
    stride = int(np.ceil((order / _CHEAP_ORDER) ** 3)) if 0 < order <= _LARGEST_ORDER else 0
    for number, step in np.ndindex(_BURN_IN + count, _PASSES):
        poll()
        for output, chain in enumerate(chains):
            working = noise.linearise(eta, output, rng)
            residuals, precisions = working[0] / noise.unit, working[1] * noise.unit**2
            if step == _PASSES // 2 and stride and number % stride == 0:
                chain.draw_together(residuals, precisions)
            else:
                chain.draw_each(residuals, precisions)
            total = precisions.sum()
            move = precisions @ residuals / total + rng.normal() / np.sqrt(total)
            intercepts[output] += noise.unit * move
            eta[output] += working.residuals - noise.unit * (residuals - move)
        if number >= _BURN_IN and step == _PASSES - 1:
            coefs = noise.unit * np.array([chain.coef + chain.diffuse for chain in chains])
            yield Draw(coefs, intercepts.copy(), copy(noise))


class RowChain:
    """The coefficients of one output. Each step updates the working residuals in place.

    ``signal`` is what a fit to the pilot explains, over what it does not; without it there is no
    diffuse part. The design's rows are worth ``n_rows`` independent ones.
    """

    def __init__(
        self,
        design: Standardised,
        ladder: Floats,
        signal: float | None,
        n_rows: float,
        rng: np.random.Generator,
    ) -> None:
        self._design, self._ladder, self._rng = design, ladder, rng
        self._n_rows, width = n_rows, design.Z.shape[1]
        self.coef, self._labels = np.zeros(width), np.zeros(width, dtype=np.intp)
        self.diffuse, self._diffuse_ratio = np.zeros(width), 0.0
        self._diffuse_shares = np.zeros(1) if signal is None else _DIFFUSE_SHARES
        usual = _DIFFUSE_SHARES[0] + _DIFFUSE_REACH * (signal or 0)
        self._diffuse_prior = 2 * np.log1p(self._diffuse_shares / usual)  # as a deviance
        self._urns = np.full((design.groups.max(initial=0) + 1, len(ladder)), _PRIOR_COUNT)
        self._urns[:, 0] += np.bincount(design.groups, minlength=1)
        self.background = ladder[0] / max(width / n_rows, 1)
        decades = np.log10(_LARGEST_BACKGROUND / self.background)
        self._backgrounds = np.geomspace(self.background, _LARGEST_BACKGROUND, int(8 * decades))
        self._spectra = deque[tuple[Floats, Spectrum]](maxlen=_KEPT_SPECTRA)

    def draw_each(self, residuals: Floats, precisions: Floats) -> None:
        """Draw one coefficient and its rung at a time."""
        width = len(self.coef)
        gibbs_rows.run_pass(
            *self._design.csc,
            precisions,
            self._ladder + self.background,
            self._design.groups,
            self._rng.random(width),
            self._rng.standard_normal(width),
            residuals,
            self.coef,
            self._labels,
            self._urns,
        )

    def draw_together(self, residuals: Floats, precisions: Floats) -> None:
        """Draw the background variance, then all coefficients, with the intercept integrated out.

        One at a time, collinear coefficients barely move, and neither would their variance.
        """
        Z, rungs = self._design.Z, self._ladder[self._labels]
        share = rungs / (rungs + self.background)
        error = np.sqrt(share * self.background) * self._rng.standard_normal(len(share))
        own = share * self.coef + error  # the part that the rung accounts for
        left = residuals + Z @ (self.coef + self.diffuse - own)
        left -= precisions @ left / precisions.sum()
        step = self._by_columns if Z.shape[1] <= Z.shape[0] else self._by_rows
        before = self.coef + self.diffuse
        step(own, left, precisions)
        residuals += Z @ (before - self.coef - self.diffuse)

    def _by_columns(self, own: Floats, left: Floats, precisions: Floats) -> None:
        """Draw the coefficients with the diffuse part integrated out, and then that part."""
        rng, (gram, values, vectors) = self._rng, self._spectrum(self._design.gram, precisions)
        scores, roots = (precisions * left) @ self._design.Z, np.sqrt(values)
        signal = scores @ vectors / roots
        self._draw_background(values, signal)
        ratios = self._diffuse_shares * self._n_rows / len(values)
        variances = 1 + ratios[:, None] + self.background * values
        ratio = self._diffuse_ratio = ratios[_pick(variances, signal, self._diffuse_prior, rng)]

        scores += gram @ own
        prior = 1 / (self._ladder[self._labels] + self.background)
        precision = gram / (1 + ratio)
        precision.flat[:: len(own) + 1] += np.maximum(prior, _ROUNDING * values[-1])
        lower, failed = lapack.dpotrf(precision.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            half = lapack.dtrtrs(lower, scores / (1 + ratio), lower=True)[0]
            half += rng.standard_normal(len(own))
            self.coef = lapack.dtrtrs(lower, half, lower=True, trans=1)[0]
        kept, signal = ratio / (1 + ratio), (scores - gram @ self.coef) @ vectors / roots
        # Drawn by column and rotated, so that the signs of the eigenvectors do not matter.
        errors = rng.standard_normal(len(own)) @ vectors
        self.diffuse = vectors @ ((kept * signal + np.sqrt(kept) * errors) / roots)

    def _by_rows(self, own: Floats, left: Floats, precisions: Floats) -> None:
        """Draw the background's part alone, as Bhattacharya, Chakraborty and Mallick do."""
        Z, roots, rng = self._design.Z, np.sqrt(precisions), self._rng
        _, values, vectors = self._spectrum(self._design.weighted_kernel, precisions)
        self._draw_background(values, (roots * left) @ vectors)
        prior = np.sqrt(self.background) * rng.standard_normal(len(own))
        miss = (roots * (left - Z @ prior) - rng.standard_normal(len(left))) @ vectors
        self.coef = own + prior + (roots * (vectors @ (miss / (values + 1 / self.background)))) @ Z

    def _spectrum(self, product: Callable[[Floats], Floats], precisions: Floats) -> Spectrum:
        """Decompose ``product(precisions)``, unless it is a multiple of a recent one.

        Normal noise moves among a few patterns of precisions, so it seldom needs a new one.
        """
        total = precisions.sum()
        shares = precisions / total
        for known, found in self._spectra:
            if np.all(np.abs(known - shares) <= _ROUNDING * shares):
                return Spectrum(total * found.matrix, total * found.values, found.vectors)
        matrix = product(shares)
        values, vectors = symmetric_eigen(matrix)
        seen = values > _ROUNDING * values[-1]
        self._spectra.append((shares, Spectrum(matrix, values[seen], vectors[:, seen])))
        return Spectrum(total * matrix, total * values[seen], vectors[:, seen])

    def _draw_background(self, values: Floats, signal: Floats) -> None:
        """Draw under a prior flat in the logarithm to the ladder's top, with Cauchy's tail."""
        variances = 1 + self._diffuse_ratio + self._backgrounds[:, None] * values
        prior = np.log1p(self._backgrounds / self._ladder[-1])
        self.background = self._backgrounds[_pick(variances, signal, prior, self._rng)]


def _pick(
    variances: Floats, signal: Floats, prior: Floats | float, rng: np.random.Generator
) -> int:
    """Draw the row of variances that the normal ``signal`` has. ``prior`` adds to the deviance."""
    deviance = np.sum(np.log(variances) + signal**2 / variances, axis=1) + prior
    return int(np.argmax(rng.gumbel(size=len(deviance)) - deviance / 2))
