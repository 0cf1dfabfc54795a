"""Orthogonal columns with the same fits and the same L2 penalty as the columns given.

There are no more of them than rows, and their Hessian does not square the condition number. Without
a penalty, the solution that they give is that of smallest norm.
"""

from dataclasses import replace

import numpy as np

from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.ridge.orthogonal import decompose, root_of_rows

_DENSE_ENTRIES = 2**22  # that sparse X may be expanded to
_ROWS_PER_SOLUTION = 200  # the SVD of wide X costs about one solution for every so many rows


def may_rotate(design: Design, options: FitOptions) -> bool:
    """Say whether the penalty allows it, and there is the memory."""
    n, p = design.data.X.shape
    fits = not design.data.is_sparse or n * p <= _DENSE_ENTRIES
    return fits and not options.penalty.positive and bool(design.curvature.any())


def rotation_pays(design: Design, n_solutions: int) -> bool:
    """Say whether it is quicker than working on the columns given."""
    n, p = design.data.X.shape
    return bool(n < p and n <= _ROWS_PER_SOLUTION * n_solutions)


class Rotation:
    """The columns ``X``, and the options under which they have the penalty of those given."""

    def __init__(self, design: Design, options: FitOptions) -> None:
        factor = options.penalty.weights(design.variance)[1]
        spectrum = decompose(root_of_rows(design, np.empty((design.data.n_rows, 0))), factor)
        self._basis, self._mean = spectrum.basis, design.mean
        self.X = design.predict(spectrum.basis)
        penalty = replace(options.penalty, factor=spectrum.costs, standardize=False)
        self.options = replace(options, penalty=penalty)

    def undo(self, fit: Fit) -> Fit:
        """Return the same fit, in the columns given."""
        coefs = fit.coefs @ self._basis.T
        return replace(fit, coefs=coefs, intercepts=fit.intercepts - coefs @ self._mean)
