"""Populations that could have produced the pilot: samples from them, and risks in them."""

from dataclasses import dataclass

import numpy as np

from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.scaling.forecast.covariance import Spectrum, noise_inflation, noise_shape
from regscale.scaling.forecast.pilot import Pilot
from regscale.scaling.forecast.posterior import NOISE_FLOOR, Chain
from regscale.scaling.forecast.tails import Tails, overhang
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
    tails: Tails

    def weight(self, size: float) -> float:
        """Return the expected total weight of ``size`` rows."""
        return size * (self.pilot.weight / self.pilot.n_rows)

    def samples(self, draw: int, size: int) -> list[Moments]:
        """Simulate the moments of ``size`` rows, at a cost that does not depend on ``size``.

        The two samples share X and have opposite noise, which cancels the term of the risk that
        is linear in the noise and would hide the minimum. The seed is the draw's own, so that
        different sizes share their luck and the ratios between them are steady.
        """
        rng = np.random.default_rng(self.seeds[draw])
        errors, shift = rng.standard_normal((2, self.root.shape[1] + 1))
        columns = self.root @ _bartlett_factor(self.root.shape[1], size - 1, rng)
        depth = columns.shape[1]
        if self.noise_shape is not None:
            errors = self.noise_shape @ errors[:-1]
        coef, gram, moved = self.coefs[draw], columns @ columns.T, self.root @ shift[:-1]
        samples = []
        for deviation in np.sqrt(self.inflation * self.noise[draw]) * np.array([1, -1]):
            target = coef @ columns + deviation * errors[:depth]
            scatter = np.empty((len(coef) + 1,) * 2)
            scatter[:-1, :-1] = gram
            scatter[-1, :-1] = scatter[:-1, -1] = columns @ target
            scatter[-1, -1] = target @ target + self.noise[draw] * (size - 1 - depth)
            scatter *= self.weight(size) / size
            offset = np.append(moved, coef @ moved + deviation * shift[-1]) / np.sqrt(size)
            samples.append(Moments(size, self.weight(size), self.pilot.mean + offset, scatter))
        return samples

    def excess_risk(self, draw: int, size: int, fit: Fit) -> Floats:
        """Return each solution's test error, less the noise variance."""
        spread = np.sum(((fit.coefs - self.coefs[draw]) @ self.root) ** 2, axis=1)
        bias = fit.coefs @ self.pilot.mean[:-1] + fit.intercepts - self.pilot.mean[-1]
        return np.asarray(spread + bias**2 + self.tails.charge(fit.coefs, self.noise[draw], size))


def _bartlett_factor(rank: int, dof: int, rng: np.random.Generator) -> Floats:
    """Return a lower trapezoid T such that ``T Tᵀ`` is the scatter of ``dof`` normal rows."""
    factor = np.zeros((rank, rank))
    factor[np.tri(rank, k=-1, dtype=bool)] = rng.standard_normal(rank * (rank - 1) // 2)
    factor = factor[:, :dof]
    np.fill_diagonal(factor, np.sqrt(rng.chisquare(float(dof) - np.arange(factor.shape[1]))))
    return factor


def infer_population(pilot: Pilot, draws: int, rng: np.random.Generator) -> Population:
    """Draw from the posterior, after a first look at the residuals has said what a row is worth."""
    dof = pilot.n_rows - 1.0
    spectrum = Spectrum.of(pilot.correlations[:-1, :-1], dof)
    chain = Chain(pilot.correlations, spectrum, dof, rng)
    trial = chain.draw(_BURN_IN + _RESIDUAL_DRAWS, dof)[0][_BURN_IN:]
    products = pilot.scores(trial, rng)
    unexplained = max(pilot.mean_square(trial), NOISE_FLOOR)
    scores = products[:, :-1] @ spectrum.vectors / np.sqrt(unexplained)
    inflation = float(np.clip(noise_inflation(scores, spectrum.sample), 1, max(dof / 8, 1)))
    dof /= inflation
    coefs, noise = (drawn[_BURN_IN:] for drawn in chain.draw(_BURN_IN + draws, dof))

    spanned = spectrum.population > 0
    root = (spectrum.vectors * np.sqrt(spectrum.population))[:, spanned]
    shape = noise_shape(scores, spectrum.sample)
    # The posterior allows for normal noise, whose square has a relative variance of 2.
    square_variance = np.sum(products[:, -1] ** 2) / unexplained**2 / pilot.n_rows

    def in_all_columns(array: Floats) -> Floats:
        full = np.zeros((*array.shape[:-1], pilot.moments.n_columns))
        full[..., pilot.varying] = array
        return full

    scales = pilot.scales[:-1]
    overhangs = in_all_columns(overhang(pilot, spectrum, rng) * scales**2)
    return Population(
        pilot=pilot.moments,
        root=in_all_columns(root.T * scales).T,
        coefs=in_all_columns(coefs * pilot.target_deviation / scales),
        noise=noise * pilot.target_deviation**2,
        seeds=rng.integers(2**63, size=draws).tolist(),
        inflation=inflation,
        noise_shape=None if shape is None else shape[np.ix_(spanned, spanned)],
        noise_error=float(np.sqrt(max(square_variance - 2 / dof, 0))),
        tails=Tails(overhangs, pilot.n_rows, min(noise.mean(), 1.0), np.zeros_like(overhangs)),
    )
