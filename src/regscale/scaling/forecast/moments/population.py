"""Populations that could have produced the pilot: samples from them, and risks in them."""

from dataclasses import dataclass

import numpy as np

from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.scaling.forecast.moments.covariance import Eigenbasis, noise_inflation, noise_shape
from regscale.scaling.forecast.moments.pilot import Pilot
from regscale.scaling.forecast.simulation import Population
from regscale.solvers.options import Fit

_DRAWS = 16
_FEW_COLUMNS = 50
_NOISE_FLOOR = 1e-12  # of y's variance; moments cannot resolve a smaller residual
_RESIDUAL_DRAWS = 6


@dataclass(frozen=True, eq=False)
class NormalPopulation(Population):
    """Rows ``x = mean + root u`` and ``y = mean + (x - mean) w + noise``, for standard normal u.

    ``coefs`` and ``seeds`` have an entry for each posterior draw, and the floors are their noise
    variances. Units are the user's.
    """

    pilot: Moments
    root: Floats
    coefs: Floats
    seeds: list[int]
    inflation: float  # rows that are worth one row with constant noise and weight
    noise_shape: Floats | None  # mixes the noise in Xᵀy, in the coordinates of u

    def weight(self, size: float) -> float:
        """Return the expected total weight of ``size`` rows."""
        return size * (self.pilot.weight / self.pilot.n_rows)

    def samples(self, draw: int, size: int) -> list[Moments]:
        """Simulate the moments of ``size`` rows, at a cost that does not depend on ``size``.

        The seed is the draw's own, so every size uses the same random numbers, and their noise
        cancels in the gain. With few columns the noise is larger, and samples are cheap.
        """
        rng = np.random.default_rng(self.seeds[draw])
        pairs = 2 if self.pilot.n_columns < _FEW_COLUMNS else 1
        return [sample for _ in range(pairs) for sample in self._pair(draw, size, rng)]

    def _pair(self, draw: int, size: int, rng: np.random.Generator) -> list[Moments]:
        """Share X, with opposite noise. That cancels a term of the risk that hides its minimum."""
        errors, shift = rng.standard_normal((2, self.root.shape[1] + 1))
        columns = self.root @ _bartlett_factor(self.root.shape[1], size - 1, rng)
        depth = columns.shape[1]
        if self.noise_shape is not None:
            errors = self.noise_shape @ errors[:-1]
        coef, gram, moved = self.coefs[draw], columns @ columns.T, self.root @ shift[:-1]
        samples = []
        for deviation in np.sqrt(self.inflation * self.floors[draw]) * np.array([1, -1]):
            target = coef @ columns + deviation * errors[:depth]
            scatter = np.empty((len(coef) + 1,) * 2)
            scatter[:-1, :-1] = gram
            scatter[-1, :-1] = scatter[:-1, -1] = columns @ target
            scatter[-1, -1] = target @ target + self.floors[draw] * (size - 1 - depth)
            scatter *= self.weight(size) / size
            offset = np.append(moved, coef @ moved + deviation * shift[-1]) / np.sqrt(size)
            samples.append(Moments(size, self.weight(size), self.pilot.mean + offset, scatter))
        return samples

    def excess_risk(self, draw: int, size: int, fit: Fit) -> Floats:
        """Return each solution's test error, less the noise variance."""
        spread = np.sum(((fit.coefs - self.coefs[draw]) @ self.root) ** 2, axis=1)
        bias = fit.coefs @ self.pilot.mean[:-1] + fit.intercepts - self.pilot.mean[-1]
        return np.asarray(spread + bias**2)


def _bartlett_factor(rank: int, dof: int, rng: np.random.Generator) -> Floats:
    """Return a lower trapezoid T such that ``T Tᵀ`` is the scatter of ``dof`` normal rows."""
    factor = np.zeros((rank, rank))
    factor[np.tri(rank, k=-1, dtype=bool)] = rng.standard_normal(rank * (rank - 1) // 2)
    factor = factor[:, :dof]
    np.fill_diagonal(factor, np.sqrt(rng.chisquare(float(dof) - np.arange(factor.shape[1]))))
    return factor


def normal_population(
    pilot: Pilot, model: Model, unexplained: float, rng: np.random.Generator
) -> NormalPopulation:
    """Draw from the posterior, after a first look at the residuals has said what a row is worth."""
    dof = pilot.n_rows - 1.0
    spectrum = Eigenbasis.of(pilot.correlations[:-1, :-1], dof)
    trial = pilot.draw_coefs(dof, unexplained, _RESIDUAL_DRAWS, rng)
    products = pilot.scores(trial, rng)
    square = max(pilot.mean_square(trial), _NOISE_FLOOR)
    scores = products[:, :-1] @ spectrum.vectors / np.sqrt(square)
    inflation = float(np.clip(noise_inflation(scores, spectrum.sample), 1, max(dof / 8, 1)))
    coefs = pilot.draw_coefs(dof / inflation, unexplained, _DRAWS, rng)
    noise = np.maximum([pilot.mean_square(coef[None]) for coef in coefs], _NOISE_FLOOR)

    spanned = spectrum.population > 0
    root = (spectrum.vectors * np.sqrt(spectrum.population))[:, spanned]
    shape = noise_shape(scores, spectrum.sample)
    square_variance = np.sum(products[:, -1] ** 2) / square**2 / pilot.n_rows

    def in_all_columns(array: Floats) -> Floats:
        full = np.zeros((*array.shape[:-1], pilot.moments.n_columns))
        full[..., pilot.varying] = array
        return full

    scales = pilot.scales[:-1]
    return NormalPopulation(
        model=model,
        floors=noise * pilot.target_deviation**2,
        error=float(np.sqrt(square_variance)),
        largest_size=np.inf,
        n_varying=len(scales),
        pilot=pilot.moments,
        root=in_all_columns(root.T * scales).T,
        coefs=in_all_columns(coefs * pilot.target_deviation / scales),
        seeds=rng.integers(2**63, size=_DRAWS).tolist(),
        inflation=inflation,
        noise_shape=None if shape is None else shape[np.ix_(spanned, spanned)],
    )
