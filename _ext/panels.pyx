"""X' R for a few residuals R, in float64: see panel.h."""

from cython cimport floating
from libc.math cimport fabs
from libc.string cimport memset

import numpy as np


cdef extern from "panel.h" nogil:
    enum:
        PANEL_WIDTH
        PANEL_DEPTH
    bint panel_available()
    void panel_tile_double(
        const double*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const double*, double*,
        Py_ssize_t,
    )
    void panel_tile_float(
        const float*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const double*, double*,
        Py_ssize_t,
    )

HAS_PANELS = bool(panel_available())
WIDTH = PANEL_WIDTH


def pack(const double[:, :] residuals, const double[::1] scale):
    """Lay out the rows of residuals * scale as the panels that `multiply` takes."""
    cdef Py_ssize_t count = residuals.shape[0], n = residuals.shape[1], k, t, i, r
    packed = np.empty(((count + PANEL_WIDTH - 1) // PANEL_WIDTH, n, WIDTH))
    cdef double[:, :, ::1] panels = packed
    with nogil:
        for k in range(panels.shape[0]):
            for i in range(n):
                for t in range(PANEL_WIDTH):
                    r = k * PANEL_WIDTH + t
                    panels[k, i, t] = residuals[r, i] * scale[i] if r < count else 0
    return packed


def multiply(const floating[:, :] X, const double[:, :, ::1] panels, double[:, ::1] out):
    """Set out = X' R, where panels[k] holds the k-th WIDTH columns of R. Needs HAS_PANELS."""
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], whole = p - p % PANEL_DEPTH
    cdef Py_ssize_t row_step = X.strides[0] // <Py_ssize_t>sizeof(floating)
    cdef Py_ssize_t column_step = X.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef bint by_rows = fabs(column_step) < fabs(row_step)
    # A tile is read once from memory and then, for each further panel, from cache.
    cdef Py_ssize_t height = 16 if by_rows else 4096, span = 170 * PANEL_DEPTH if by_rows else p
    cdef Py_ssize_t ahead = column_step * PANEL_DEPTH * (8 if by_rows else 1 + 2048 // n)
    cdef Py_ssize_t strip, band, tile, left, top, rows, i, j, k, b
    with nogil:
        for strip in range((whole + span - 1) // span):
            left = strip * span
            for band in range((n + height - 1) // height):
                top = band * height
                rows = min(height, n - top)
                for tile in range(min(span, whole - left) // PANEL_DEPTH):
                    j = left + tile * PANEL_DEPTH
                    if top == 0:
                        memset(&out[j, 0], 0, PANEL_DEPTH * out.shape[1] * sizeof(double))
                    for k in range(panels.shape[0]):
                        if floating is double:
                            panel_tile_double(
                                &X[top, j], row_step, column_step, rows, ahead,
                                &panels[k, top, 0], &out[j, k * PANEL_WIDTH], out.shape[1],
                            )
                        else:
                            panel_tile_float(
                                &X[top, j], row_step, column_step, rows, ahead,
                                &panels[k, top, 0], &out[j, k * PANEL_WIDTH], out.shape[1],
                            )
        out[whole:, :] = 0
        for k in range(panels.shape[0]):
            for i in range(n):
                for j in range(whole, p):
                    for b in range(PANEL_WIDTH):
                        out[j, k * PANEL_WIDTH + b] += X[i, j] * panels[k, i, b]
