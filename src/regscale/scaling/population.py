"""Populations that could have produced the pilot: samples from them, and risks in them."""

from dataclasses import dataclass

import numpy as np

from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.scaling.covariance import decompose, noise_inflation, noise_shape, population_spectrum
from regscale.scaling.pilot import Pilot
from regscale.scaling.posterior import NOISE_FLOOR, Chain
from regscale.solvers.options import Fit

_BURN_IN = 4  # draws discarded, both before and after those that measure the residuals
_RESIDUAL_DRAWS = 6


@dataclass(frozen=True, eq=False)
class Population:
    """Rows ``x = mean + root u`` and ``y = mean + (x - mean) w + noise``, for standard normal u.

    ``coefs``, ``noise`` and ``seeds`` have an entry for each posterior draw. Units are the user's.
    """

    pilot: Moments
    root: Floats
    coefs: Floats
    noise: Floats
    seeds: list[int]
    inflation: float  # rows that are worth one row with constant noise and weight
    noise_shape: Floats | None  # mixes the noise in Xᵀy, in the coordinates of u
    noise_error: float  # relative standard error of the noise variance, beyond the posterior's
    overhang: Floats  # variance of each column in rows more extreme than any in the pilot

    def weight(self, size: float) -> float:
        """Return the expected total weight of ``size`` rows."""
        return size * (self.pilot.weight / self.pilot.n_rows)

    def sample(self, draw: int, size: int) -> Moments:
        """Simulate the moments of ``size`` rows, at a cost that does not depend on ``size``.

        Bartlett's decomposition gives a triangular factor of the scatter of u. The seed is the
        draw's own, so different sizes share their luck and the ratios between them are steady.
        """
        rng = np.random.default_rng(self.seeds[draw])
        rank = self.root.shape[1]
        normals = rng.standard_normal((rank + 2, rank + 1))
        rows = max(round(size / self.inflation), 2)
        depth = min(rank, rows - 1)
        triangle = np.tril(normals[:rank, :depth])
        np.fill_diagonal(triangle, np.sqrt(rng.chisquare(rows - 1.0 - np.arange(depth))))
        errors, shift = normals[rank, :rank], self.root @ normals[-1, :rank]
        if self.noise_shape is not None:
            errors = self.noise_shape @ errors

        coef, noise = self.coefs[draw], self.noise[draw]
        columns = self.root @ triangle
        factor = np.vstack([columns, coef @ columns + np.sqrt(noise) * errors[:depth]])
        scatter = factor @ factor.T
        scatter[-1, -1] += noise * (rows - 1 - depth)
        scatter *= self.weight(size) / rows
        shift = np.append(shift, coef @ shift + np.sqrt(noise) * normals[-1, -1])
        return Moments(size, self.weight(size), self.pilot.mean + shift / np.sqrt(rows), scatter)

    def excess_risk(self, draw: int, size: int, fit: Fit) -> Floats:
        """Return each solution's test error, less the noise variance."""
        spread = np.sum(((fit.coefs - self.coefs[draw]) @ self.root) ** 2, axis=1)
        bias = fit.coefs @ self.pilot.mean[:-1] + fit.intercepts - self.pilot.mean[-1]
        return np.asarray(spread + bias**2 + self.extrapolation(size, fit.coefs))

    def extrapolation(self, size: int, coefs: Floats) -> Floats:
        """Return the error made on test rows beyond the training range, where y does not follow."""
        return np.asarray(np.sqrt(self.pilot.n_rows / size) * (coefs**2 @ self.overhang))


def infer_population(pilot: Pilot, draws: int, rng: np.random.Generator) -> Population:
    """Draw from the posterior, after a first look at the residuals has said what a row is worth."""
    values, vectors = decompose(pilot.correlations[:-1, :-1])
    dof = pilot.n_rows - 1.0
    chain = Chain(pilot.correlations, (values, vectors), dof, rng)
    trial = chain.draw(_BURN_IN + _RESIDUAL_DRAWS, dof)[0][_BURN_IN:]
    evidence = pilot.evidence(trial, rng)
    unexplained = max(pilot.mean_square(trial), NOISE_FLOOR)
    scores = evidence.scores[:, :-1] @ vectors / np.sqrt(unexplained)
    inflation = float(np.clip(noise_inflation(scores, values), 0.5, max(dof / 8, 1)))
    dof /= inflation
    coefs, noise = (drawn[_BURN_IN:] for drawn in chain.draw(_BURN_IN + draws, dof))

    spectrum = population_spectrum(values, pilot.n_rows - 1.0)
    spanned = spectrum > 0
    shape = noise_shape(scores, values)
    # The posterior allows for normal noise, whose square has a relative variance of 2.
    square_variance = np.sum(evidence.scores[:, -1] ** 2) / unexplained**2 / pilot.n_rows

    def in_all_columns(array: Floats) -> Floats:
        full = np.zeros((*array.shape[:-1], pilot.moments.n_columns))
        full[..., pilot.varying] = array
        return full

    scales = pilot.scales[:-1]
    return Population(
        pilot=pilot.moments,
        root=in_all_columns((vectors * np.sqrt(spectrum))[:, spanned].T * scales).T,
        coefs=in_all_columns(coefs * pilot.target_deviation / scales),
        noise=noise * pilot.target_deviation**2,
        seeds=rng.integers(2**63, size=draws).tolist(),
        inflation=inflation,
        noise_shape=None if shape is None else shape[np.ix_(spanned, spanned)],
        noise_error=float(np.sqrt(max(square_variance - 2 / dof, 0))),
        overhang=in_all_columns(np.sqrt(min(unexplained, 1)) * evidence.overhang * scales**2),
    )
