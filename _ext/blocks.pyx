"""Deal a stream of rows to random blocks, and keep the centred moments of each block."""

from cython cimport floating
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

import numpy as np

cimport blas

cdef double LARGEST_SQUARE = 1e280


def deal(uint64_t key, uint64_t start, int levels, int slots, Py_ssize_t[::1] out):
    """Set out[i] to the block, slot * levels + level, of the row at position start + i.

    The slot is uniform. The top level takes half of the rows, the next a quarter, and so on down
    to level 0, which takes the rest. The bits come from SplitMix64, which can start anywhere.
    """
    cdef Py_ssize_t i, level
    cdef uint64_t bits, slot
    with nogil:
        for i in range(out.shape[0]):
            bits = key + (start + <uint64_t>i) * 0x9E3779B97F4A7C15ULL
            bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
            bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
            bits ^= bits >> 31
            slot = ((bits >> 32) * <uint64_t>slots) >> 32
            level = levels - 1
            while level > 0 and bits & 1:
                level -= 1
                bits >>= 1
            out[i] = <Py_ssize_t>slot * levels + level


cdef class RunningMoments:
    """Adds rows to the weight, mean and scatter of each block, in the caller's arrays.

    Rows wait in a queue for their block until there are enough for syrk to run at full speed, so
    the cost does not depend on how they were chunked. Only the upper triangles are kept until
    `finish`. Threads may work on different blocks at once.
    """

    cdef double[::1] weight
    cdef double[:, ::1] mean
    cdef double[:, :, ::1] scatter
    cdef double[:, :, ::1] queue  # with two spare rows a block, for flush to work in
    cdef double[:, ::1] queue_weights
    cdef Py_ssize_t[::1] waiting

    def __cinit__(self, weight, mean, scatter, Py_ssize_t queue_rows):
        self.weight, self.mean, self.scatter = weight, mean, scatter
        blocks, width = mean.shape
        self.queue = np.empty((blocks, queue_rows + 2, width))
        self.queue_weights = np.empty((blocks, queue_rows))
        self.waiting = np.zeros(blocks, dtype=np.intp)

    def add(
        self,
        const floating[:, :] X,
        const double[::1] y,
        const double[::1] weights,
        const Py_ssize_t[::1] blocks,
        Py_ssize_t first,
        Py_ssize_t stop,
    ):
        """Add the rows with first <= block < stop. False if one of them cannot be squared."""
        cdef Py_ssize_t p = X.shape[1], i, j, block, place
        cdef double* row
        with nogil:
            for i in range(X.shape[0]):
                block = blocks[i]
                if not first <= block < stop:
                    continue
                place = self.waiting[block]
                row = &self.queue[block, place, 0]
                for j in range(p):
                    row[j] = X[i, j]
                row[p] = y[i]
                if not blas.dot(p + 1, row, row) < LARGEST_SQUARE:
                    with gil:
                        return False
                if weights[i] > 0:
                    self.queue_weights[block, place] = weights[i]
                    self.waiting[block] = place + 1
                    if place + 1 == self.queue_weights.shape[1]:
                        self.flush(block)
        return True

    def finish(self, Py_ssize_t block):
        """Add the rows that still wait for this block, and make its scatter symmetric."""
        cdef Py_ssize_t i, j
        with nogil:
            if self.waiting[block]:
                self.flush(block)
            for i in range(self.mean.shape[1]):
                for j in range(i):
                    self.scatter[block, i, j] = self.scatter[block, j, i]

    cdef void flush(self, Py_ssize_t block) noexcept nogil:
        """Centre the queue on its own mean and merge it in. One more row joins the two means."""
        cdef Py_ssize_t count = self.waiting[block], width = self.mean.shape[1], i, j, heaviest = 0
        cdef const double* weights = &self.queue_weights[block, 0]
        cdef double* rows = &self.queue[block, 0, 0]
        cdef double* centre = rows + (count + 1) * width
        cdef double* gap = rows + count * width
        cdef double* mean = &self.mean[block, 0]
        cdef double old = self.weight[block], new = 0, scale
        for i in range(count):
            new += weights[i]
            if weights[i] > weights[heaviest]:
                heaviest = i
        average(count, width, rows, weights, new, rows + heaviest * width, centre)
        for i in range(count):
            scale = sqrt(weights[i])
            for j in range(width):
                rows[i * width + j] = (rows[i * width + j] - centre[j]) * scale
        scale = sqrt(old * (new / (old + new)))
        for j in range(width):
            gap[j] = (centre[j] - mean[j]) * scale
            # Stepping from the heavier side keeps the digits that matter.
            if old >= new:
                mean[j] += (centre[j] - mean[j]) * (new / (old + new))
            else:
                mean[j] = centre[j] + (mean[j] - centre[j]) * (old / (old + new))
        blas.add_gram(False, width, count + 1, rows, width, &self.scatter[block, 0, 0])
        self.weight[block] = old + new
        self.waiting[block] = 0


cdef inline void average(
    Py_ssize_t count, Py_ssize_t width, const double* rows, const double* weights, double total,
    const double* anchor, double* out,
) noexcept nogil:
    """The weighted mean of the rows, summed about one of them so that a constant stays exact."""
    cdef Py_ssize_t i, j
    cdef double share
    for j in range(width):
        out[j] = 0
    for i in range(count):
        share = weights[i] / total
        for j in range(width):
            out[j] += share * (rows[i * width + j] - anchor[j])
    for j in range(width):
        out[j] += anchor[j]
