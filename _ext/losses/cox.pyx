"""Cox's partial likelihood with Efron's ties, and concordance, in passes that need no sort.

The distinct event times are numbered by stratum, and then by time. Row i is at risk at those from
first[i] to last[i] - 1. If it has an event, that is at the last of them.
"""

from libc.math cimport INFINITY

cimport simd
from regscale._ext.loss cimport LossKernel, Rows

import numpy as np


cdef simd.loop exponentiate(
    Py_ssize_t count, const double* eta, double top, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = simd.exp(eta[i] - top)


cdef simd.loop invert(Py_ssize_t count, double* values, double* logs) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        logs[i], values[i] = simd.log(values[i]), 1 / values[i]


cdef class CoxKernel(LossKernel):
    """The target is 1 for an event. `opens` marks each stratum's first time.

    A row's curvature is the events that it is expected to have. Its value has that less its own
    event added, as a Poisson deviance has; over the rows, these additions cancel.
    """

    cdef const double[::1] weights
    cdef const Py_ssize_t[::1] first, last, ties
    cdef const unsigned char[::1] opens
    cdef Py_ssize_t[::1] entry  # the time before a row's first, plus one, or zero for none
    cdef double[::1] mean_weight, at_risk, tied, hazard, spared, log_mean, inverses, logs
    cdef Py_ssize_t n_times
    cdef double top

    def __init__(self, events, weights, first, last, opens):
        super().__init__(events)
        self.weights, self.first, self.last, self.n_times = weights, first, last, len(opens)
        self.opens, self.spans_rows = opens.view(np.uint8), True
        self.entry = np.where(np.append(opens, True)[first], 0, first)
        ties = np.bincount(last[events > 0] - 1, minlength=self.n_times)
        totals = np.bincount(last[events > 0] - 1, weights[events > 0], self.n_times)
        self.ties, self.mean_weight = ties.astype(np.intp), totals / ties
        # Entry t + 1 of these is for time t.
        self.at_risk, self.tied, self.hazard, self.spared, self.log_mean = np.zeros(
            (5, self.n_times + 1)
        )
        self.inverses, self.logs = np.empty((2, ties.sum() + 1))

    cdef void derive(self, Rows rows) noexcept nogil:
        cdef Py_ssize_t i, t
        cdef double* risk = rows.curvature
        cdef double expected
        self.top = -INFINITY
        for i in range(rows.count):
            self.top = max(self.top, rows.eta[i])
        exponentiate(rows.count, rows.eta, self.top, risk)
        self.at_risk[:], self.tied[:] = 0, 0
        for i in range(rows.count):
            if self.last[i] > self.first[i]:
                expected = self.weights[i] * risk[i]
                self.at_risk[self.last[i]] += expected
                self.at_risk[self.entry[i]] -= expected
                self.tied[self.last[i]] += rows.y[i] * expected
        self.find_hazards()
        for i in range(rows.count):
            t, expected = self.last[i], 0
            if t > self.first[i]:
                expected = self.hazard[t] - self.hazard[self.entry[i]] - rows.y[i] * self.spared[t]
            risk[i] *= max(expected, 0)
            rows.gradient[i] = risk[i] - rows.y[i]
            rows.value[i] = rows.gradient[i]
            rows.value[i] += rows.y[i] * (self.log_mean[t] + (self.top - rows.eta[i]))

    cdef void find_hazards(self) noexcept nogil:
        """The k-th of d tied events sees the risk set less k / d of the risk of those d."""
        cdef Py_ssize_t t, k, d, at = self.logs.shape[0] - 1
        cdef double total = 0, spared, logs
        for t in range(self.n_times - 1, -1, -1):
            total, d = total + self.at_risk[t + 1], self.ties[t]
            # Late entries are subtracted, and rounding must not leave less than the events have.
            total = max(total, self.tied[t + 1])
            at -= d
            for k in range(d):
                self.inverses[at + k] = total - k * self.tied[t + 1] / d
                self.inverses[at + k] = self.inverses[at + k] / self.mean_weight[t] + 1e-300
            total *= not self.opens[t]
        invert(self.logs.shape[0] - 1, &self.inverses[0], &self.logs[0])
        for t in range(self.n_times):
            total, spared, logs, d = total * (not self.opens[t]), 0, 0, self.ties[t]
            for k in range(d):
                total, logs = total + self.inverses[at + k], logs + self.logs[at + k]
                spared += k * self.inverses[at + k]
            at += d
            self.hazard[t + 1], self.spared[t + 1] = total, spared / d
            self.log_mean[t + 1] = logs / d

    def log_hazards(self, eta):
        """Return the log of the cumulative hazard by each time, for a row whose eta is zero."""
        self.derivatives(eta[None])
        return np.log(self.hazard[1:]) - self.top

    def count_pairs(self, const Py_ssize_t[::1] ranks):
        """Weigh the pairs of an event and a row that outlasts it: the misordered, and all.

        `ranks` are those of eta. A tie is half misordered. A Fenwick tree holds the risk set.
        """
        cdef Py_ssize_t t, at, i, n = self.n_rows
        cdef double[::1] tree = np.zeros(n + 2)
        cdef double total = 0, wrong = 0, pairs = 0, below
        events = np.asarray(self.target[0]) > 0
        # Going back in time, a time's censored rows join, its events are counted and then join,
        # and last the rows that entered late leave.
        keys = np.concatenate([self.last, self.last, self.first + np.intp(1)]).astype(np.int64)
        stages = np.concatenate([2 * events, np.where(events, 1, -1), np.full(n, 3)])
        used = np.flatnonzero((stages >= 0) & np.tile(np.less(self.first, self.last), 3))
        used = used[np.argsort((stages - 4 * keys)[used], kind="stable")]
        cdef const Py_ssize_t[::1] order = used
        with nogil:
            for t in range(order.shape[0]):
                at, i = order[t] // n, order[t] % n
                if at == 1:
                    below = (weight_below(tree, ranks[i]) + weight_below(tree, ranks[i] + 1)) / 2
                    wrong += self.weights[i] * (total - below)
                    pairs += self.weights[i] * total
                else:
                    total += add_weight(tree, ranks[i], (1 - at) * self.weights[i])
        return wrong, pairs


cdef inline double weight_below(double[::1] tree, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    while rank > 0:
        total, rank = total + tree[rank], rank & (rank - 1)
    return total


cdef inline double add_weight(double[::1] tree, Py_ssize_t rank, double weight) noexcept nogil:
    rank += 1
    while rank < tree.shape[0]:
        tree[rank] += weight
        rank += rank & -rank
    return weight
