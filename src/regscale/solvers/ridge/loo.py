"""Exact leave-one-out residuals of ridge: a row's own residual over one minus its leverage."""

from collections.abc import Iterator

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.solvers.ridge.gram import bands, combine, diagonalise
from regscale.solvers.ridge.limits import require_dense
from regscale.solvers.ridge.problem import RidgeProblem

# A row's slack is one minus its leverage. Below this, the subtraction has lost too many digits.
_LEAST_SLACK = 1e-6
_NO_SLACK = 1e-9
_DUAL_ENTRIES = 2**22


def loo_residuals(problem: RidgeProblem, l2: Floats) -> Iterator[tuple[Indices, slice, Floats]]:
    """Yield indices into l2, a slice of rows, and their residuals as (l2, target, row).

    The total penalty ``n * l2`` and the columns' scales stay as they are when a row leaves. A row
    of weight zero gets 0, as does one that alone determines an unpenalised coefficient.
    """
    data = problem.design.data
    side = min(data.n_rows, data.n_columns)
    require_dense(data, side, side, "leave-one-out", "pass cv=5, which keeps X sparse")
    roots = np.where(problem.design.roots > 0, problem.design.roots, np.inf)
    for band in bands(l2):
        route = _dual if problem.is_wide else _primal
        for part, residuals in route(problem, l2[band]):
            residuals /= roots[part]
            yield band, part, residuals


def _primal(problem: RidgeProblem, l2: Floats) -> Iterator[tuple[slice, Floats]]:
    gram, cross = problem.normal_equations
    factor = np.where(gram.diagonal() > 0, problem.factor, 1.0)
    diagonal = diagonalise(gram, factor, l2)
    if diagonal is None:
        yield from _orthogonal(problem, l2)
        return
    basis, gains = diagonal
    projections = basis.T @ cross
    for part, block in problem.design.blocks():
        scores = block @ basis
        residuals = problem.targets[part].T - combine(scores, gains, projections)
        scores *= scores
        slack = _intercept_slack(problem, part) - gains @ scores.T
        if slack.min() < _LEAST_SLACK:
            yield part, _orthogonal_block(problem, l2, part, block)
        else:
            residuals /= slack[:, None]
            yield part, residuals


def _dual(problem: RidgeProblem, l2: Floats) -> Iterator[tuple[slice, Floats]]:
    """With ``M = (K + l2)⁻¹``, the residual is ``(M b)_i / M_ii``, which does not cancel."""
    kernel, n = problem.kernel, len(problem.targets)
    diagonal = diagonalise(kernel.matrix, np.ones(n), l2)
    if diagonal is None:
        yield from _orthogonal(problem, l2)
        return
    basis, gains = kernel.project(diagonal[0]), diagonal[1]
    projections = basis.T @ problem.targets
    alone = 1 - (kernel.span**2).sum(axis=1) < _NO_SLACK
    step = max(1, _DUAL_ENTRIES // (len(l2) * projections.shape[1]))
    for start in range(0, n, step):
        part = slice(start, start + step)
        slack = np.where(alone[part], np.inf, gains @ basis[part].T ** 2)
        yield part, combine(basis[part], gains, projections) / slack[:, None]


def _orthogonal(problem: RidgeProblem, l2: Floats) -> Iterator[tuple[slice, Floats]]:
    if problem.is_wide and not problem.has_root:
        raise ValueError(
            "X is too ill-conditioned for leave-one-out without making it dense; "
            "pass standardize=True, larger alphas or cv=5"
        )
    for part, block in problem.design.blocks():
        yield part, _orthogonal_block(problem, l2, part, block)


def _orthogonal_block(problem: RidgeProblem, l2: Floats, part: slice, block: Floats) -> Floats:
    """Split residual and slack into those of least squares and what the penalty adds."""
    spectrum = problem.spectrum
    scores = block @ spectrum.basis
    start = _intercept_slack(problem, part)
    least_slack = start - (scores**2).sum(axis=1)
    least_residuals = problem.targets[part].T - spectrum.projections.T @ scores.T
    # What the penalty adds is proportional to l2, which cancels for the rows that fit exactly.
    rates = spectrum.costs / (1 + np.outer(l2, spectrum.costs))
    exact = least_slack < _NO_SLACK
    scale = np.where(exact, 1.0, l2[:, None])
    residuals = least_residuals * ~exact + scale[:, None] * combine(
        scores, rates, spectrum.projections
    )
    slack = least_slack * ~exact + scale * (rates @ scores.T**2)
    alone = start - scores**2 @ (spectrum.costs == 0) < _NO_SLACK
    return np.asarray(residuals / np.where(alone, np.inf, slack)[:, None])


def _intercept_slack(problem: RidgeProblem, part: slice) -> Floats:
    return np.asarray(1 - problem.design.roots[part] ** 2 * problem.options.fit_intercept)
