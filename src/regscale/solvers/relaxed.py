"""Relaxed fits: a blend of the penalised solution and the unpenalised refit on its columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices
from regscale.penalties import Penalty
from regscale.solvers.base import Scales, Solver
from regscale.solvers.options import Fit, Start
from regscale.solvers.quadratic.routes import gram_pays


class RelaxedSolver(Solver):
    """Gives ``(1 - relax) * fit + relax * refit``, for one or several values of ``relax``.

    Where the columns separate the outcomes no refit exists, and the fit stands for it.
    """

    def __init__(self, penalised: Solver, relax: Sequence[float]) -> None:
        super().__init__(penalised.data, penalised.loss, penalised.options, penalised.n_solutions)
        self.penalised, self.relax = penalised, relax

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        return self.penalised.scales

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        return self.penalised.entry_penalty

    def leaves_signal(self, alpha: float) -> bool:
        """Ask the penalised solver."""
        return self.penalised.leaves_signal(alpha)

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Return the blend for the first value of ``relax``."""
        return self._blends(self.penalised.solve(l1, l2, start))[0]

    def fits(self, alphas: Floats) -> list[Fit]:
        """Return a blend for each value of ``relax``."""
        return self._blends(self.penalised.fit(alphas))

    def _blends(self, fit: Fit) -> list[Fit]:
        refit = self._refit(fit)
        return [
            replace(
                refit,
                coefs=(1 - share) * fit.coefs + share * refit.coefs,
                intercepts=(1 - share) * fit.intercepts + share * refit.intercepts,
            )
            for share in self.relax
        ]

    def _refit(self, fit: Fit) -> Fit:
        used = np.asarray(fit.coefs.reshape(len(fit.coefs), -1, fit.coefs.shape[-1]).any(axis=1))
        columns = np.flatnonzero(used.any(axis=0))
        if columns.size == 0:
            return fit
        data = self.data.select(columns)
        sources = [data]
        if self.loss.uses_moments and isinstance(data, Dataset) and gram_pays(data, 10 * len(used)):
            sources.insert(0, Moments.of(data))  # one pass over the rows then serves every support
        coefs, intercepts, converged = fit.coefs.copy(), fit.intercepts.copy(), fit.converged.copy()
        unrelaxed = np.zeros(len(coefs), dtype=bool)
        known: dict[bytes, Fit] = {}
        separating = None
        for t in np.flatnonzero(used.any(axis=1)):
            support, key = np.flatnonzero(used[t]), used[t].tobytes()
            unrelaxed[t] = separating is not None and used[t, separating].all()
            if unrelaxed[t]:
                continue
            if key not in known:
                start = Start(coefs[t][..., support], intercepts[t])
                known[key] = self._unpenalised(
                    sources, np.flatnonzero(used[t, columns]), support, start
                )
            found = known[key]
            if found.separated is not None and found.separated[0]:
                unrelaxed[t], separating = True, support
                continue
            coefs[t][..., support], intercepts[t] = found.coefs[0], found.intercepts[0]
            converged[t] &= found.converged[0]
        return replace(
            fit, coefs=coefs, intercepts=intercepts, converged=converged, unrelaxed=unrelaxed
        )

    def _unpenalised(
        self, sources: Sequence[Dataset | Moments], columns: Indices, support: Indices, start: Start
    ) -> Fit:
        """Fit the first of the sources that is well enough conditioned.

        Their ``columns`` are those at ``support`` in X.
        """
        given, zero = self.options.penalty, np.zeros(1)
        plain = Penalty(0.0, standardize=given.standardize, bounds=given.bounds_of(support))
        for data in sources:
            solver = type(self.penalised)(
                data.select(columns), self.loss, replace(self.options, penalty=plain), 1
            )
            fit = solver.solve(zero, zero, start)
            if fit.converged[0]:
                break
        return fit
