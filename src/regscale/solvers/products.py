"""The product that checks a run: a dense X, as the user gave it, times a few residuals."""

import numpy as np

from regscale._ext import panels
from regscale.data.types import Floats, Matrix
from regscale.runtime.threads import poll

_ENTRIES_BETWEEN_POLLS = 2**26
_TILE_SIDE = 256  # converted at a time, so that the product finds them in cache


class TransposedProduct:
    """Computes ``(X - shift)ᵀ R`` in float64 without a copy of X, into a buffer that it reuses."""

    def __init__(self, X: Matrix, shift: Floats | None) -> None:
        self._X, self._shift = X, shift
        self._blas_ready = shift is None and X.dtype == np.float64 and X.itemsize in X.strides
        self._buffer = np.empty(0)

    def __call__(self, residuals: Floats, scale: Floats) -> Floats:
        """Multiply by each row of ``residuals * scale``. The result may end in columns of zeros."""
        (n, p), count = self._X.shape, len(residuals)
        use_panels = panels.HAS_PANELS and self._shift is None and count > 1 and p >= panels.DEPTH
        width = -(-count // panels.WIDTH) * panels.WIDTH if use_panels else count
        if len(self._buffer) < p * width:
            self._buffer = np.empty(p * width)
        out = self._buffer[: p * width].reshape(p, width)
        residuals = residuals if use_panels else residuals * scale
        step = max(_TILE_SIDE, _ENTRIES_BETWEEN_POLLS // n)
        for start in range(0, p, step):
            poll()
            part = slice(min(start, max(p - panels.DEPTH, 0)), start + step)  # at least a tile
            if use_panels:
                panels.multiply(self._X[:, part], residuals, scale, out[part])
            elif self._blas_ready:
                out[part] = (residuals @ self._X[:, part]).T
            else:
                shift = np.zeros(p) if self._shift is None else self._shift
                _multiply_by_tiles(self._X[:, part], shift[part], residuals, out[part])
        return out


def _multiply_by_tiles(X: Matrix, shift: Floats, residuals: Floats, out: Floats) -> None:
    n, p = X.shape
    height = min(n, _TILE_SIDE)
    width = _TILE_SIDE**2 // height
    buffer = np.empty_like(X[:height, :width], dtype=np.float64)
    out.fill(0)
    for left in range(0, p, width):
        columns = slice(left, left + width)
        for top in range(0, n, height):
            tile = X[top : top + height, columns]
            centred = buffer[: tile.shape[0], : tile.shape[1]]
            np.subtract(tile, shift[columns], out=centred)
            out[columns] += (residuals[:, top : top + height] @ centred).T
