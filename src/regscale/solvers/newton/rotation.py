"""Orthogonal columns with the same fits and the same L2 penalty as the columns given.

There are no more of them than rows, and their Hessian does not square the condition number. Without
a penalty, the solution that they give is that of smallest norm.
"""

from dataclasses import replace

import numpy as np

from regscale.data.types import Floats
from regscale.penalties import Penalty
from regscale.solvers.designs import Design
from regscale.solvers.eigen import symmetric_eigen
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.ridge.dual import Kernel
from regscale.solvers.ridge.gram import CONDITION_LIMIT
from regscale.solvers.ridge.orthogonal import decompose, root_of_rows

_DENSE_ENTRIES = 2**22  # that sparse X may be expanded to
_ROWS_PER_SOLUTION = 500  # rotating wide X costs about one solution for every so many rows


def may_rotate(design: Design, options: FitOptions) -> bool:
    """Say whether the penalty allows it, and there is the memory."""
    n, p = design.data.X.shape
    fits = not design.data.is_sparse or n * p <= _DENSE_ENTRIES
    return fits and options.penalty.bounds is None and bool(design.curvature.any())


def rotation_pays(design: Design, n_solutions: int) -> bool:
    """Say whether it is quicker than working on the columns given."""
    n, p = design.data.X.shape
    return bool(n < p and n <= _ROWS_PER_SOLUTION * n_solutions)


class Rotation:
    """The columns ``X``, and the options under which they have the penalty of those given."""

    def __init__(self, design: Design, options: FitOptions) -> None:
        self._design = design
        self._factor = factor = options.penalty.weights(design.variance)[1]
        self._duals = self._by_kernel()
        if self._duals is None:
            spectrum = decompose(root_of_rows(design, np.empty((design.data.n_rows, 0))), factor)
            self._basis, self._costs = spectrum.basis, spectrum.costs
            self.X = design.predict(spectrum.basis)
        self.options = replace(options, penalty=Penalty(0.0, factor=self._costs))

    def _by_kernel(self) -> Floats | None:
        """Rotate by the eigenvectors of ``X Xᵀ``, which is quicker, if they are accurate."""
        design, (n, p) = self._design, self._design.data.X.shape
        if n >= p or not self._factor.all():
            return None
        kernel = Kernel(design, self._factor)
        values, vectors = symmetric_eigen(kernel.matrix - kernel.lift * kernel.span @ kernel.span.T)
        rank = np.count_nonzero(design.roots) - design.fit_intercept
        values, vectors = values[n - rank :], vectors[:, n - rank :]
        if not values[0] * CONDITION_LIMIT > values[-1]:
            return None
        self.X = vectors / np.where(design.roots > 0, design.roots, np.inf)[:, None]
        self._costs = 1 / values
        return np.asarray(kernel.project(vectors) / values)

    def undo(self, fit: Fit) -> Fit:
        """Return the same fit, in the columns given."""
        if self._duals is None:
            coefs = fit.coefs @ self._basis.T
        else:
            duals = self._duals @ fit.coefs.reshape(-1, len(self._costs)).T
            coefs = (self._design.transpose_dot(duals).T / self._factor).reshape(
                *fit.intercepts.shape, -1
            )
        return replace(fit, coefs=coefs, intercepts=fit.intercepts - coefs @ self._design.mean)
