"""The options that every solver takes, and what every solver returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats, Indices, Mask
from regscale.penalties import Penalty
from regscale.runtime.warnings import warn, warn_unconverged

DEFAULT_TOL = 1e-4
DEFAULT_MAX_ITER = 100_000


@dataclass(frozen=True, eq=False)
class FitOptions:
    """Validated settings of a fit, apart from the loss and alpha."""

    fit_intercept: bool = True
    penalty: Penalty = field(default_factory=Penalty)
    tol: float = DEFAULT_TOL
    max_iter: int = DEFAULT_MAX_ITER


def null_options(options: FitOptions, weight: Floats) -> FitOptions:
    """Pin each column that has some ``weight`` in the penalty to its bound nearest zero."""
    penalty = options.penalty
    if penalty.bounds is None:
        return options
    pinned = np.where(weight > 0, penalty.clamp(np.zeros(1)), penalty.bounds)
    return replace(options, penalty=replace(penalty, bounds=pinned))


class Start(NamedTuple):
    """A guess at the first solution, shaped like one entry of a `Fit`."""

    coef: Floats
    intercept: Floats | float | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """Solutions for a sequence of penalties, on the first axis, in the units of the columns given.

    Solvers never warn, since they run in worker threads: callers pass fits to `warn_of_doubts`.
    """

    coefs: Floats  # (penalty, column), or (penalty, class, column)
    intercepts: Floats
    gaps: Floats  # duality gaps of the one objective, mean loss + l1 |w|₁ + l2 |w|² / 2
    converged: Mask
    iterations: Indices
    scales: Floats | None = None  # of a loss that has one, as Huber's has delta
    separated: Mask | None = None  # where the objective falls for ever as coefficients grow
    unrelaxed: Mask | None = None  # where that of a relaxed fit's refit does
    columns: Indices | None = None  # those that `coefs` has, if not all: see `OccupiedSolver`

    def on_all_columns(self, n_columns: int) -> "Fit":
        """Return the same fit with a coefficient for every column."""
        if self.columns is None:
            return self
        coefs = np.zeros((*self.coefs.shape[:-1], n_columns))
        used = self.used_columns()
        coefs[..., self.columns[used]] = self.coefs[..., used]
        return replace(self, coefs=coefs, columns=None)

    def used_columns(self) -> Mask:
        """Mark the columns that have a coefficient in some solution."""
        return np.asarray(self.coefs.reshape(-1, self.coefs.shape[-1]).any(axis=0))

    def take(self, places: Indices) -> "Fit":
        """Keep some of the solutions."""
        return Fit(*(None if each is None else each[places] for each in vars(self).values()))  # type: ignore[arg-type]


def concatenate(fits: Sequence[Fit]) -> Fit:
    """Join the fits of successive penalties."""
    if len(fits) == 1:
        return fits[0]
    columns = {f.name: [getattr(fit, f.name) for fit in fits] for f in fields(Fit)}
    return Fit(**{name: np.concatenate(v) for name, v in columns.items() if v[0] is not None})


class Doubts(NamedTuple):
    """Counts of solutions: in all, and those to warn of."""

    solutions: int
    unconverged: int
    separated: int

    @classmethod
    def of(cls, fit: Fit) -> "Doubts":
        """Keep what a warning needs, so that the fit itself can be dropped."""
        separated = 0 if fit.separated is None else int(np.count_nonzero(fit.separated))
        return cls(len(fit.converged), int(np.count_nonzero(~fit.converged)), separated)


def warn_of_doubts(fits: Iterable[Fit | Doubts], options: FitOptions) -> None:
    """Give one warning for all the solutions that missed ``tol``, and one for all that diverge."""
    solutions = unconverged = separated = 0
    unrelaxed = False
    for fit in fits:
        # Cross-validation, which keeps only counts, scores an unrelaxed fit as what it is.
        if isinstance(fit, Fit):
            unrelaxed |= fit.unrelaxed is not None and bool(fit.unrelaxed.any())
        counts = Doubts.of(fit) if isinstance(fit, Fit) else fit
        solutions += counts.solutions
        unconverged += counts.unconverged
        separated += counts.separated
    if unrelaxed:
        warn(
            "at some alphas the chosen columns separate the outcomes, so no refit exists; "
            "the penalised fit is given there, whatever relax is"
        )
    if separated:
        warn_unconverged(
            f"in {separated} of {solutions} solutions the outcomes are separated by unpenalised "
            "columns, so the best coefficients are infinite and the size of those given is "
            "arbitrary; put a penalty on every column"
        )
    if unconverged:
        warn_unconverged(
            f"{unconverged} of {solutions} solutions missed tol={options.tol:g} "
            f"(max_iter={options.max_iter}); raise max_iter, tol or the smallest alpha"
        )
