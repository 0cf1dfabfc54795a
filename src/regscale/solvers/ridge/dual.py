"""Ridge on wide rows, through the n x n kernel matrix: ``w = F⁻¹ Aᵀ (A F⁻¹ Aᵀ + l2)⁻¹ b``."""

import numpy as np
from scipy import sparse

from regscale.data.moments import SPARSE_PRODUCT_COST
from regscale.data.types import Floats, Matrix
from regscale.runtime.threads import poll
from regscale.solvers.centred import CentredRows
from regscale.solvers.ridge.gram import solve_band
from regscale.solvers.ridge.orthogonal import Root, decompose, rounding_noise

_BLOCK_COLUMNS = 1024


class Kernel:
    """The kernel matrix of the penalised columns, with the unpenalised ones projected out.

    The projection leaves ``span``, the orthonormal basis of those columns and the intercept's, as
    a null space. ``matrix`` has the eigenvalue ``lift`` there instead, to stay well conditioned.
    """

    def __init__(self, design: CentredRows, factor: Floats) -> None:
        self._design = design
        used = design.curvature > 0
        self._free = np.flatnonzero(used & (factor == 0))
        self._inverse = np.divide(1, factor, out=np.zeros(len(factor)), where=used & (factor > 0))
        columns = design.without_intercept(design.columns(self._free))
        root = Root(columns, columns[:, :0], rounding_noise(design)[self._free])
        self._free_basis = decompose(root, np.zeros(len(self._free))).basis
        self._free_span = columns @ self._free_basis
        intercept = design.roots[:, None][:, : int(design.fit_intercept)]
        self.span = np.hstack([intercept, self._free_span])
        kernel = self._products()
        self.lift = float(kernel.diagonal().mean()) or 1.0
        # With P = I - Q Qᵀ, this is P K P + lift Q Qᵀ as one symmetric update.
        side = kernel @ self.span
        side -= self.span @ (self.span.T @ side + self.lift * np.eye(self.span.shape[1])) / 2
        kernel -= np.hstack([side, self.span]) @ np.hstack([self.span, side]).T
        self.matrix = kernel

    def _products(self) -> Floats:
        design, scale = self._design, np.sqrt(self._inverse)
        if design.data.is_sparse and _sparse_product_pays(design.stored):
            # What remains of the means lies along the intercept's column, and is projected out.
            scaled = sparse.diags_array(design.roots) @ design.stored @ sparse.diags_array(scale)
            return np.asarray((scaled @ scaled.T).toarray(order="C"))
        kernel = np.zeros((design.data.n_rows,) * 2)
        for start in range(0, len(scale), _BLOCK_COLUMNS):
            poll()
            part = slice(start, start + _BLOCK_COLUMNS)
            block = design.columns(part)
            block *= scale[part]
            kernel += block @ block.T
        return kernel

    def project(self, values: Floats) -> Floats:
        """Remove from each column of ``values`` what the unpenalised columns explain."""
        return np.asarray(values - self.span @ (self.span.T @ values))

    def solve(self, targets: Floats, l2: Floats) -> Floats | None:
        """Return the coefficients as (l2, target, column), or None if too ill-conditioned."""
        duals = solve_band(self.matrix, np.ones(len(targets)), self.project(targets), l2)
        if duals is None:
            return None
        coefs = self._design.transpose_dot(self.project(duals.reshape(-1, len(targets)).T))
        coefs *= self._inverse[:, None]
        if self._free.size:
            rest = np.tile(targets, len(l2)) - self._design.dot(coefs)
            coefs[self._free] = self._free_basis @ (self._free_span.T @ rest)
        return coefs.T.reshape(len(l2), targets.shape[1], -1)


def _sparse_product_pays(X: Matrix) -> bool:
    counts = np.diff(X.indptr) if X.format == "csc" else np.bincount(X.indices)
    products = np.square(counts, dtype=np.float64).sum()
    return bool(SPARSE_PRODUCT_COST * products < X.shape[0] ** 2 * X.shape[1])
