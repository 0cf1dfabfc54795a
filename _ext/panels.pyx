"""X' R for a few residuals R, in float64: see panel.h."""

from cython cimport floating
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from "panel.h" nogil:
    enum:
        PANEL_WIDTH
        PANEL_DEPTH
    bint has_tiles()
    void panel_tile_double(
        const double*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const double*, double*,
        Py_ssize_t,
    )
    void panel_tile_float(
        const float*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const double*, double*,
        Py_ssize_t,
    )

HAS_PANELS = bool(has_tiles())
WIDTH, DEPTH = PANEL_WIDTH, PANEL_DEPTH


def multiply(
    const floating[:, :] X, const double[:, :] residuals, const double[::1] scale,
    double[:, ::1] out,
):
    """Set out = X' R, where R's columns are the rows of residuals * scale, and then zeros.

    Needs HAS_PANELS, at least DEPTH columns in X, and a multiple of WIDTH in out.
    """
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], width = out.shape[1]
    cdef Py_ssize_t row_step = X.strides[0] // <Py_ssize_t>sizeof(floating)
    cdef Py_ssize_t column_step = X.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef bint by_rows = abs(column_step) < abs(row_step)
    # A tile is read once from memory and then, for each further panel, from cache.
    cdef Py_ssize_t height = min(n, 16 if by_rows else 4096)
    cdef Py_ssize_t span = 170 * PANEL_DEPTH if by_rows else p
    cdef Py_ssize_t ahead = column_step * PANEL_DEPTH * (8 if by_rows else 1 + 2048 // n)
    cdef Py_ssize_t strip, band, tile, top, rows, j, k, odd = p % PANEL_DEPTH
    cdef double[:, :, ::1] panels = np.zeros((width // PANEL_WIDTH, height, PANEL_WIDTH))
    cdef double[:, ::1] last = np.zeros((PANEL_DEPTH, width))  # of a tile that overlaps another
    cdef double* sums
    with nogil:
        memset(&out[0, 0], 0, p * width * sizeof(double))
        for strip in range((p + span - 1) // span):
            for band in range((n + height - 1) // height):
                top = band * height
                rows = min(height, n - top)
                pack(residuals, scale, top, rows, panels)
                for tile in range((min(span, p - strip * span) + PANEL_DEPTH - 1) // PANEL_DEPTH):
                    j = strip * span + tile * PANEL_DEPTH
                    sums = &out[j, 0] if j + PANEL_DEPTH <= p else &last[0, 0]
                    j = min(j, p - PANEL_DEPTH)
                    for k in range(panels.shape[0]):
                        if floating is double:
                            panel_tile_double(
                                &X[top, j], row_step, column_step, rows, ahead, &panels[k, 0, 0],
                                sums + k * PANEL_WIDTH, width,
                            )
                        else:
                            panel_tile_float(
                                &X[top, j], row_step, column_step, rows, ahead, &panels[k, 0, 0],
                                sums + k * PANEL_WIDTH, width,
                            )
        if odd:
            memcpy(&out[p - odd, 0], &last[PANEL_DEPTH - odd, 0], odd * width * sizeof(double))


cdef void pack(
    const double[:, :] residuals, const double[::1] scale, Py_ssize_t top, Py_ssize_t rows,
    double[:, :, ::1] panels,
) noexcept nogil:
    """Lay out some rows of R, WIDTH columns to a panel."""
    cdef Py_ssize_t k, i, t
    for k in range(panels.shape[0]):
        for i in range(rows):
            for t in range(min(PANEL_WIDTH, residuals.shape[0] - k * PANEL_WIDTH)):
                panels[k, i, t] = residuals[k * PANEL_WIDTH + t, top + i] * scale[top + i]
