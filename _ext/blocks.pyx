"""Deal a stream of rows to random blocks, and keep the centred moments of each block."""

from cython cimport final, floating
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

import numpy as np

cimport blas
cimport narrow_gram
cimport simd

cdef extern from "lanes.h" nogil:
    void prefetch(const void* address)

cdef enum:
    ROWS_AHEAD = 2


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


@final
cdef class RunningMoments:
    """Adds rows to the weight, mean and scatter of each block, in the caller's arrays.

    This is Welford's update, a queue of rows at a time, so syrk runs at full speed however the rows
    were chunked. Rows join the queue less their block's mean. A queue never outweighs its block, so
    moving to the new mean cancels at most half of what the queue adds.

    Only the upper triangles are kept until `finish`. Threads may work on different blocks at once.
    """

    cdef double[::1] weight
    cdef double[:, ::1] mean
    cdef double[:, :, ::1] scatter
    cdef double[:, :, ::1] queue  # rows of sqrt(weight) (z - mean)
    cdef double[:, ::1] queue_sum  # of weight (z - mean); a NaN stays here for good
    cdef double[::1] queue_weight
    cdef Py_ssize_t[::1] queue_length
    cdef bint narrow

    def __cinit__(self, weight, mean, scatter, Py_ssize_t queue_rows):
        self.weight, self.mean, self.scatter = weight, mean, scatter
        blocks, width = mean.shape
        self.queue = np.empty((blocks, queue_rows, width))
        self.queue_sum = np.zeros((blocks, width))
        self.queue_weight = np.zeros(blocks)
        self.queue_length = np.zeros(blocks, dtype=np.intp)
        self.narrow = narrow_gram.pays(width, queue_rows)

    def add(
        self,
        const floating[:, :] X,
        const double[::1] y,
        const double[::1] weights,
        const Py_ssize_t[::1] blocks,
        Py_ssize_t first,
        Py_ssize_t stop,
    ):
        """Add the rows with first <= block < stop. False if one held NaN or infinity."""
        cdef Py_ssize_t p = X.shape[1], stride = X.strides[1] // <Py_ssize_t>sizeof(floating)
        cdef Py_ssize_t i, j, block
        cdef unsigned char[::1] touched = bytearray(stop)
        cdef bint finite = True
        cdef double root
        cdef double* row
        cdef double* mean
        cdef double* total
        with nogil:
            for i in range(X.shape[0]):
                block = blocks[i]
                if not first <= block < stop:
                    continue
                touched[block] = True
                if i + ROWS_AHEAD < X.shape[0] and first <= blocks[i + ROWS_AHEAD] < stop:
                    self.fetch_next_place(blocks[i + ROWS_AHEAD])
                if self.queue_weight[block] + weights[i] > self.weight[block]:
                    self.flush(block)
                if weights[i] > self.weight[block]:
                    self.add_heavy_row(block, X, i, y[i], weights[i])
                    continue
                row = &self.queue[block, self.queue_length[block], 0]
                mean, total = &self.mean[block, 0], &self.queue_sum[block, 0]
                root = sqrt(weights[i])
                if stride == 1:
                    enqueue_adjacent(p, &X[i, 0], mean, root, row, total)
                else:
                    enqueue(p, &X[i, 0], stride, mean, root, row, total)
                enqueue(1, &y[i], 1, mean + p, root, row + p, total + p)
                self.queue_weight[block] += weights[i]
                self.queue_length[block] += weights[i] > 0
                if self.queue_length[block] == self.queue.shape[1]:
                    self.flush(block)
            for block in range(first, stop):
                if touched[block]:
                    for j in range(p + 1):
                        finite &= fabs(self.queue_sum[block, j]) < INFINITY
        return finite

    def finish(self, Py_ssize_t block):
        """Bring this block up to date in the caller's arrays, so they can be read or changed."""
        cdef Py_ssize_t i, j
        with nogil:
            self.flush(block)
            for i in range(self.mean.shape[1]):
                for j in range(i):
                    self.scatter[block, i, j] = self.scatter[block, j, i]

    cdef inline void fetch_next_place(self, Py_ssize_t block) noexcept nogil:
        """Rows go to random queues, so the processor cannot guess which memory is written next."""
        cdef const double* place = &self.queue[block, self.queue_length[block], 0]
        cdef Py_ssize_t j
        for j in range(0, self.mean.shape[1], 8):
            prefetch(place + j)

    cdef void flush(self, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t count = self.queue_length[block], width = self.mean.shape[1], j
        cdef double* total = &self.queue_sum[block, 0]
        cdef double* scatter = &self.scatter[block, 0, 0]
        cdef double* queue = &self.queue[block, 0, 0]
        if count == 0:
            return
        self.weight[block] += self.queue_weight[block]
        self.queue_weight[block], self.queue_length[block] = 0, 0
        if self.narrow:
            narrow_gram.add(width, count, queue, total, self.weight[block], scatter)
        else:
            # In this order, the sequential pass brings the scatter into cache for syrk.
            add_outer(width, total, -1, self.weight[block], scatter)
            blas.add_gram(False, width, count, queue, width, scatter)
        for j in range(width):
            self.mean[block, j] += total[j] / self.weight[block]
            total[j] *= 0

    cdef void add_heavy_row(
        self, Py_ssize_t block, const floating[:, :] X, Py_ssize_t i, double y, double weight
    ) noexcept nogil:
        """Add a row that outweighs its block, whose mean may be too far off to measure from."""
        cdef Py_ssize_t p = X.shape[1], j
        cdef double* gap = &self.queue[block, 0, 0]
        cdef double value, share = self.weight[block] / (self.weight[block] + weight)
        for j in range(p + 1):
            value = X[i, j] if j < p else y
            gap[j] = self.mean[block, j] - value
            self.mean[block, j] = value + share * gap[j]
            self.queue_sum[block, j] += 0 * value
        if share > 0:
            add_outer(p + 1, gap, share * weight, 1, &self.scatter[block, 0, 0])
        self.weight[block] += weight


cdef inline void enqueue(
    Py_ssize_t size, const floating* x, Py_ssize_t stride, const double* mean, double root,
    double* row, double* total,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    for j in range(size):
        value = (x[j * stride] - mean[j]) * root
        row[j] = value
        total[j] += value * root


cdef simd.loop enqueue_adjacent(
    Py_ssize_t size, const floating* x, const double* mean, double root, double* row, double* total
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    for j in range(size):
        value = (x[j] - mean[j]) * root
        row[j] = value
        total[j] += value * root


cdef inline void add_outer(
    Py_ssize_t size, const double* x, double times, double over, double* upper
) noexcept nogil:
    """Add x x' times / over to an upper triangle."""
    cdef Py_ssize_t i, j
    cdef double factor
    for i in range(size):
        factor = x[i] * times / over
        for j in range(i, size):
            upper[i * size + j] += factor * x[j]
