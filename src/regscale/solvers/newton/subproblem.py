"""The call into the Newton kernel, for the columns of a working set."""

from math import isqrt, prod

import numpy as np

from regscale._ext import dense
from regscale._ext.newton import Columns, DenseColumns, NewtonPath, SparseColumns
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Matrix
from regscale.losses import Loss
from regscale.runtime.threads import poll
from regscale.solvers.designs import Design, SparseDesign
from regscale.solvers.options import DEFAULT_TOL, Fit, FitOptions
from regscale.solvers.working_set import Run, Subproblem

_SPARE_ENTRIES = 2**20  # that a copy of some columns, or a run's gradients, may always take
_SMALL_PROBLEM = 50_000  # entries of X, for which screening costs more than it saves
_SMALL_GRAM, _LARGE_GRAM = 256, 2048  # variables
# A penalty solved on a Hessian costs about this many passes over the support's part of it, and one
# more for every so many rows, which is its share of the rebuilding.
_GRAM_PASSES, _ROWS_PER_PASS = 100, 10
_GRADIENT_PASSES = 6  # over the working columns, that a penalty takes either way
_GRAM_PER_ENTRY = 10  # a sparse Hessian is formed if it has at most this many entries for each of X


class NewtonSubproblem(Subproblem):
    """Holds the state that the working set does not: the intercepts, and the loss's scale.

    The kernel's intercepts are those of the columns as it reads them, less the loss's own guess.
    """

    def __init__(self, data: Dataset, design: Design, loss: Loss, options: FitOptions) -> None:
        self.design, self.options, self.outputs = design, options, loss.outputs(data)
        self.base = np.full(
            self.outputs, loss.null_intercept(data) if options.fit_intercept else 0.0
        )
        data = loss.shifted(data, self.base[..., None] + np.zeros(data.n_rows))
        self.kernel, self.shares = loss.kernel(data), data.shares()
        self.offset = None if data.offset is None else np.atleast_2d(data.offset)
        self.weights = options.penalty.weights(design.variance)
        self.level = self.base  # the fit at the mean row
        self.findings = {"hardness": 0.0, "null_objective": 0.0}
        self.tolerances = options.tol, 0.0  # of the gap, and of the coefficients
        self._gradients: Floats | None = None
        self._tries_rows = (
            options.tol > DEFAULT_TOL and not data.is_sparse and not design.may_form_gram
        )
        self.release()
        n, p = data.X.shape
        # Tall X is copied only in part, and beyond that is read where it lies.
        room = max(data.X.size * data.X.dtype.itemsize // 8 // 3, _SPARE_ENTRIES)
        self._copied = room // n if design.may_form_gram else p
        if p * prod(self.outputs) > self._largest_gram():
            self._copied = p
        self.largest_set = 0 if data.X.size < _SMALL_PROBLEM else min(self._copied, p // 2)
        self.longest_run = max(8, room // (2 * n * prod(self.outputs)) // 8 * 8)

    def release(self) -> None:
        """Drop the copy of the working columns."""
        self._held: tuple[Indices, Floats] = np.empty(0, dtype=np.intp), np.empty((0, 0))

    def first_residuals(self, members: Indices, coef: Floats) -> Floats:
        """Return minus the gradient at the start, scaled as the design's rows, for each output."""
        return self._as_residuals(self._load(members, coef, True)[0].gradient)

    def residuals(self, run: Run) -> Floats:
        """Return the residuals of the last run, with a row for each penalty and output."""
        gradients, self._gradients = self._gradients, None
        assert gradients is not None
        return self._as_residuals(gradients.reshape(-1, gradients.shape[-1]))

    def resume(self, run: Run, place: int) -> None:
        """Go on from one of the last run's solutions."""
        self.level = run.fit.intercepts[place]
        if run.fit.scales is not None:
            self.kernel.scale = run.fit.scales[place]

    def longest_full_run(self, coef: Floats) -> float:
        """Keep runs short while the support may yet outgrow a Gram matrix."""
        X = self.design.data.X
        may_outgrow = _hessian_size(coef) <= self._gram_limit(X) < X.shape[1] * self.kernel.outputs
        return 8 if may_outgrow else np.inf

    def solve(
        self, members: Indices, slots: Indices, coef: Floats, l1: Floats, l2: Floats, checked: bool
    ) -> Run:
        """Solve from ``coef``, and keep the gradients if they are to be ``checked``."""
        support, n = 1.0 * np.count_nonzero(coef), len(self.shares)
        # A support nearly as large as the rows has a Hessian no smaller than its columns. Passes
        # over those are then quicker, unless they prove collinear, but less accurate.
        if self._tries_rows and l1[-1] > 0 and support >= max(0.4 * n, _SMALL_GRAM / 3):
            by_gram = support**2 * (_GRAM_PASSES + n / _ROWS_PER_PASS)
            by_gram = len(l1) * (by_gram + _GRADIENT_PASSES * n * coef.size)
            try:
                return self._solve(members, coef, l1, l2, checked, by_gram)
            except TimeoutError:
                self._tries_rows = False
        return self._solve(members, coef, l1, l2, checked, np.inf)

    def _solve(
        self, members: Indices, coef: Floats, l1: Floats, l2: Floats, checked: bool, budget: float
    ) -> Run:
        path, places, width, means = self._load(members, coef, l1[-1] > 0, budget < np.inf)
        count, outputs = len(l1), self.kernel.outputs
        solutions, figures = np.empty((count, outputs * (width + 1))), np.empty((6, count))
        self._gradients = None
        if checked:
            self._gradients = np.empty((count, outputs, len(self.shares)))
        path.run(l1, l2, *self.tolerances, solutions, figures, self._gradients, budget)
        self.findings = path.findings
        gaps, allowed, objectives, steps, scales, separated = figures
        coefs = solutions[:, : outputs * width].reshape(count, *self.outputs, width)[..., places]
        levels = solutions[:, outputs * width :].reshape(count, *self.outputs)
        fit = Fit(
            coefs,
            self.base + levels + coefs @ means,
            gaps,
            gaps <= allowed,
            steps.astype(np.intp),
            scales if self.kernel.scale else None,
            separated > 0,
        )
        return Run(fit, objectives, allowed)

    def _as_residuals(self, gradients: Floats) -> Floats:
        if self.options.fit_intercept:  # the design's products take residuals that sum to zero
            gradients -= (gradients @ self.shares)[:, None]
        gradients *= -self.design.roots
        return gradients

    def _load(
        self, members: Indices, coef: Floats, has_l1: bool, on_rows: bool = False
    ) -> tuple[NewtonPath, Indices | slice, int, Floats]:
        """Start a kernel. Also return its width, and the members' places and means in it."""
        design, outputs = self.design, self.kernel.outputs
        in_place = len(members) > self._copied
        loaded: Indices | slice
        loaded, places = (slice(None), members) if in_place else (members, slice(None))
        norms = design.norms[loaded]
        active = min(outputs * len(members), _hessian_size(coef) if has_l1 else np.inf)
        columns, means, on_rows = self._columns(
            members, norms, in_place, np.inf if on_rows else active
        )

        def variables(slopes: Floats, intercepts: Floats | float) -> Floats:
            joined = np.empty(outputs * (len(norms) + 1))
            joined[:-outputs].reshape(outputs, -1)[:], joined[-outputs:] = slopes, intercepts
            return joined

        start, free = np.zeros((outputs, len(norms))), np.zeros(len(norms))
        start[:, places], free[places] = coef, norms[places]
        blocks = self.options.penalty.block_labels(loaded) if has_l1 else None
        if blocks is not None:
            blocks = np.append(np.tile(blocks, outputs), np.zeros(outputs, dtype=np.intp))
        if (bounds := self.options.penalty.bounds_of(loaded)) is not None:
            bounds = np.array([variables(bounds[0], -np.inf), variables(bounds[1], np.inf)])
        path = NewtonPath(
            self.kernel,
            columns,
            self.shares,
            self.offset,
            variables(free, float(self.options.fit_intercept)),
            variables(self.weights[0][loaded], 0.0),
            variables(self.weights[1][loaded], 0.0),
            variables(start, self.level - self.base - coef @ means),
            blocks=blocks,
            bounds=bounds,
            on_rows=on_rows,
            max_iter=self.options.max_iter,
            hardness=self.findings["hardness"],
            null_objective=self.findings["null_objective"],
            poll=poll,
        )
        return path, places, len(norms), means

    def _columns(
        self, members: Indices, norms: Floats, in_place: bool, active: float
    ) -> tuple[Columns, Floats, bool]:
        """Return the columns, their means there, and whether to go without a Gram matrix."""
        design, X = self.design, self.design.data.X
        if isinstance(design, SparseDesign):
            loaded = design.stored_columns(members)
            on_rows = active > self._gram_limit(loaded)
            by_rows = None if on_rows else loaded.tocsr()
            return SparseColumns(loaded, by_rows), design.stored_mean[members], on_rows
        centred = np.zeros(len(members))
        if in_place:
            self.release()
            direct = X.dtype == np.float64 and X.flags.forc and not design.has_large_mean
            return DenseColumns(X, design.mean, norms, direct), centred, False
        copy = self._copy(members)
        return DenseColumns(copy, centred, norms, True), centred, active > self._gram_limit(X)

    def _copy(self, members: Indices) -> Floats:
        """Return the members' columns, centred. Those that the last run held are not read again."""
        (held, buffer), n = self._held, len(self.shares)
        fresh = np.ones(len(members), dtype=bool)
        if len(members) > len(buffer):
            self.release()  # so that the two buffers never take memory together
            del buffer
            buffer = np.empty((max(min(2 * len(members), self._copied), len(members)), n))
        else:
            fresh[: len(held)] = held[: len(members)] != members[: len(held)]
        X, ones = self.design.data.X, np.ones(n)
        for first, end in np.flatnonzero(np.diff(fresh, prepend=False, append=False)).reshape(
            -1, 2
        ):
            part = members[first:end]
            dense.gather(X, part, self.design.mean[part], ones, buffer[first:end])
        self._held = members.copy(), buffer
        return buffer[: len(members)].T if len(members) else np.empty((n, 0))

    def _gram_limit(self, X: Matrix) -> float:
        """Count the variables beyond which passes over columns like these beat their Hessian."""
        n, p = X.shape
        most = 3 * n * self.kernel.outputs
        if self.design.data.is_sparse:
            most = _GRAM_PER_ENTRY * X.nnz / max(p, 1)
        return float(max(min(self._largest_gram(), most), _SMALL_GRAM))

    def _largest_gram(self) -> int:
        """Count the variables whose Hessian and factor are together as large as X."""
        return max(_LARGE_GRAM, isqrt(self.design.data.X.size // 2))


def _hessian_size(coef: Floats) -> int:
    """Count the variables that an L1 fit needs: the support, and some near to entering it."""
    return 3 * int(np.count_nonzero(coef)) // 2 + 64
