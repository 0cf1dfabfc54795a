"""Forecasting by posterior risk simulation, with its self-check."""

from dataclasses import replace

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments, merge
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.scaling.forecast.outlook import TINY, Check, Findings
from regscale.scaling.forecast.pilot import Pilot, deal
from regscale.scaling.forecast.population import infer_population
from regscale.scaling.forecast.simulation import Simulator, held_out_losses
from regscale.selection.scoring import Validation
from regscale.solvers.options import warn_of_doubts

_DRAWS = 16
_CHECK_DRAWS = 6
_FOLDS = 5
_CHECK_FOLDS = 2  # that the self-check forecasts from
_EXACT_FIT = 1e-8  # of y's variance
# The more of today's risk the model must tell apart from noise, the more its errors matter. This
# is the standard error of the log risk for each unit of that share, set on the tuning tables.
_MODEL_ERROR = 0.2


def forecast_by_simulation(
    source: Dataset | Summary,
    model: Model,
    sizes: list[int],
    alphas: Floats | None,
    validation: Validation,
) -> Findings:
    """Simulate today's size and each of ``sizes``, at the given alphas or around the best."""
    rng, threads, progress = validation.rng, validation.threads, validation.progress
    parts = deal(source, _FOLDS, rng)
    folds = [merge(part.blocks) for part in parts]
    pilot = Pilot(source, parts)
    simulator = Simulator(infer_population(pilot, _DRAWS, rng), model, threads, progress, [])
    simulator = simulator.anchored(folds)
    today = simulator.prospect(pilot.n_rows, alphas)
    targets = {
        size: today if size == today.size else simulator.prospect(size, alphas, today.alpha)
        for size in dict.fromkeys(sizes)
    }
    reducible = 1 - (simulator.population.noise.mean() + TINY) / today.risk
    error = float(np.hypot(today.error, _MODEL_ERROR * reducible))
    targets = {size: replace(target, error=error) for size, target in targets.items()}
    warn_of_doubts(simulator.doubts, model.options)
    check = None
    if len(parts) == _FOLDS:
        check = _self_check(Pilot(source, parts[:_CHECK_FOLDS]), folds, model, rng, threads)
    return Findings(today, targets, check)


def _self_check(
    pilot: Pilot, folds: list[Moments], model: Model, rng: np.random.Generator, threads: int
) -> Check | None:
    """Forecast from a pilot of the first two folds to four, and cross-validate its alpha."""
    size = sum(fold.n_rows for fold in folds) * (_FOLDS - 1) // _FOLDS
    population = infer_population(pilot, _CHECK_DRAWS, rng)
    simulator = Simulator(population, model, threads, False, []).anchored(folds[:_CHECK_FOLDS])
    prospect = simulator.prospect(size, None)
    # The path down to the best alpha is quicker than a cold start there.
    path = np.geomspace(prospect.alphas[0], prospect.alpha, 8)
    losses = held_out_losses(model, folds, path, threads)[:, -1]
    measured = float(np.average(losses, weights=[fold.weight for fold in folds]))
    # Errors this near to rounding cannot be compared.
    if max(measured, prospect.risk) <= _EXACT_FIT * pilot.target_deviation**2 + 2 * TINY:
        return None
    spread = np.std(np.divide(losses, measured + TINY), ddof=1) / np.sqrt(_FOLDS)
    error = float(np.hypot(prospect.risk_error, spread))
    return Check(pilot.n_rows, size, prospect.risk, measured, error)
