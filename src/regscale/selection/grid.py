"""Risks over a grid of alphas that grows until it holds the minimum."""

from collections.abc import Callable
from functools import cached_property
from math import ceil, log, sqrt

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.runtime.threads import map_threads, single_threaded_blas
from regscale.runtime.warnings import GridEdgeWarning, warn
from regscale.selection.scoring import Scorer
from regscale.selection.subsamples import Step
from regscale.solvers.options import warn_unconverged
from regscale.solvers.quadratic.designs import Design
from regscale.solvers.quadratic.elastic_net import entry_penalty, gram_pays, spreads

_FLAT = 1e-4  # a smaller relative change of risk over `_STRETCH` is no reason to go on
_STRETCH = 3.0
_EXTENSION = 30.0  # factor in alpha that one extension covers
_MOST_EXTENSIONS = 12
_NEGLIGIBLE_CORRELATION = 0.03  # a column this weakly related to the residual saves under 0.1%
_EXACT_FIT = 1e-13
_USUAL_SOLUTIONS = 500  # five folds of a hundred alphas


def search_grid(
    scorer: Scorer,
    steps_of: Callable[[int], list[Step]],
    alphas: int | Floats,
    eps: float | None,
    threads: int,
    progress: str | None,
) -> tuple[Floats, Floats]:
    """Return the alphas and the risks, of shape (n_splits, n_sizes, n_alphas).

    ``steps_of`` gives the training sets of a split, from its number. A count of alphas makes a
    grid that is extended as needed; given values are kept, with a warning if they fall short.
    """
    splits, model = scorer.folds.splits, scorer.model
    converged = []

    def evaluate(values: Floats) -> Floats:
        def score(number: int) -> Floats:
            risk, flags = scorer.score(steps_of(number), splits[number].test, values)
            converged.append(flags.ravel())
            return risk

        return np.array(map_threads(score, range(len(splits)), threads, progress))

    with single_threaded_blas():
        edges = Edges(scorer.everything(), model, 1 if scorer.loss == "absolute" else 2)
        grid, risk = settle_grid(edges, alphas, eps, evaluate)
    warn_unconverged(np.concatenate(converged), model.options)
    return grid, risk


def settle_grid(
    edges: "Edges", alphas: int | Floats, eps: float | None, evaluate: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Do the work of `search_grid` for any ``evaluate`` that returns risks of that shape."""
    if isinstance(alphas, int):
        grid, risk, short = _extend(edges.model.grid(edges.measured, alphas, eps), evaluate, edges)
    else:
        grid, risk = alphas, evaluate(alphas)
        short = edges.of_given_grid(grid, risk.mean(axis=0))
    if short:
        end = f"{short} alpha, {grid[0 if short == 'largest' else -1]:.4g}"
        warn(f"the best alpha may lie beyond the grid's {end}; extend alphas", GridEdgeWarning)
    return grid, risk


class Edges:
    """Judges whether a better alpha could lie beyond an end of the grid."""

    def __init__(self, data: Dataset | Moments, model: Model, power: int) -> None:
        self.model, self.power = model, power
        self.measured = model.measure(data)
        self.n_rows, self.n_columns = max(data.n_rows, round(data.weight)), data.n_columns
        variance, curvature, self.target_square = spreads(self.measured, model.options)
        weight = model.options.penalty_weights(variance)[0]
        entering = (weight > 0) & (curvature > 0)
        self.least_scale = np.min(np.sqrt(curvature[entering]) / weight[entering], initial=np.inf)

    def of_own_grid(self, alphas: Floats, risk: Floats) -> str | None:
        """Name the end to extend. ``risk`` has a row for each training size."""
        risk = risk[risk.min(axis=1) ** (2 / self.power) > _EXACT_FIT * self.target_square]
        noise_level = max(_NEGLIGIBLE_CORRELATION, 1 / sqrt(self.n_rows))
        if _still_falling(alphas, risk) or self._hides_column(alphas, risk, noise_level):
            return "smallest"
        if len(risk) and self._leaves_signal(alphas[-1]):
            return "smallest"
        return "largest" if _still_falling(1 / alphas[::-1], risk[:, ::-1]) else None

    def of_given_grid(self, alphas: Floats, risk: Floats) -> str | None:
        """Name the end to warn of."""
        if alphas[0] == alphas[-1] or self.target_square == 0:
            return None
        best = alphas[risk.argmin(axis=1)]
        if alphas[-1] > 0 and (best.min() == alphas[-1] or self._hides_column(alphas, risk, 1)):
            return "smallest"
        if best.max() < alphas[0]:
            return None
        ratio = self.model.l1_ratio
        if ratio and alphas[0] * ratio >= 0.999 * entry_penalty(self.measured, self.model.options):
            return None  # every coefficient is already zero
        return "largest"

    def _leaves_signal(self, alpha: float) -> bool:
        """Say whether least squares fits better than ``alpha`` does, by more than chance would.

        The difference of two near-duplicate columns can matter, yet enter only far below a
        minimum of the risk. The test is Mallows's Cp.
        """
        if self._least_squares is None:
            return False
        moments, least = self._least_squares
        fit = self.model.fit(moments, np.array([alpha]))
        unused = self.n_columns - (np.count_nonzero(fit.coefs) if self.model.l1_ratio else 0)
        chance = max(
            2 * (unused + 4) / (moments.n_rows - self.n_columns), _NEGLIGIBLE_CORRELATION**2
        )
        return bool(moments.mean_squared_error(fit.coefs, fit.intercepts)[0] > least * (1 + chance))

    @cached_property
    def _least_squares(self) -> tuple[Moments, float] | None:
        """The moments and their unpenalised training error, where these are cheap and mean much."""
        moments = self.measured
        if isinstance(moments, Design):
            if self.model.needs_rows or not gram_pays(moments.data, _USUAL_SOLUTIONS):
                return None
            moments = Moments.of(moments.data)
        if moments.n_rows < 2 * self.n_columns:
            return None
        fit = self.model.fit(moments, np.zeros(1))
        least = float(moments.mean_squared_error(fit.coefs, fit.intercepts)[0])
        return (moments, least + _EXACT_FIT * self.target_square) if fit.converged[0] else None

    def _hides_column(self, alphas: Floats, risk: Floats, correlation: float) -> bool:
        """Say whether some column is on too small a scale to have entered at that correlation.

        The risk can then be flat, or have a shallow minimum, well above the best alpha.
        """
        if len(risk) == 0:
            return False
        if self.n_rows <= self.n_columns and risk[-1, -1] > 1.05 * risk[-1].min():
            return False  # the rows are already overfitted, and smaller alphas only fit them closer
        residual = risk[-1].min() ** (1 / self.power)
        if residual**2 <= _EXACT_FIT * self.target_square:
            return False
        return bool(alphas[-1] * self.model.l1_ratio > correlation * self.least_scale * residual)


def _still_falling(alphas: Floats, risk: Floats) -> bool:
    """Say whether some row of ``risk`` is least at the last alpha, and not flat there."""
    inside = max(int(np.count_nonzero(alphas >= _STRETCH * alphas[-1])) - 1, 0)
    last = risk[:, -1]
    return bool(np.any((last == risk.min(axis=1)) & (risk[:, inside] - last > _FLAT * last)))


def _extend(
    alphas: Floats, evaluate: Callable[[Floats], Floats], edges: Edges
) -> tuple[Floats, Floats, str | None]:
    risk = evaluate(alphas)
    if len(alphas) == 1:
        return alphas, risk, None
    ratio = max(alphas[0] / alphas[1], _EXTENSION ** (1 / max(len(alphas), 50)))
    factors = ratio ** np.arange(1, ceil(log(_EXTENSION) / log(ratio)) + 1)
    for _ in range(_MOST_EXTENSIONS):
        short = edges.of_own_grid(alphas, risk.mean(axis=0))
        if short is None:
            return alphas, risk, None
        more = alphas[-1] / factors if short == "smallest" else alphas[0] * factors[::-1]
        place = len(alphas) if short == "smallest" else 0
        alphas = np.insert(alphas, place, more)
        risk = np.insert(risk, [place] * len(more), evaluate(more), axis=-1)
    return alphas, risk, edges.of_own_grid(alphas, risk.mean(axis=0))
