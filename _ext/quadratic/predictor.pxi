# A lasso path is linear in l1 between changes of support, and the storage's state is affine in w.
# So both can be carried on to the next penalty without touching a column.


cdef simd.loop continue_line(
    Py_ssize_t size, double* now, double* earlier, double stride
) noexcept nogil:
    """Go `stride` times the last step further, and remember where that started."""
    cdef Py_ssize_t i
    cdef double value
    for i in range(size):
        value = now[i]
        now[i] = value + stride * (value - earlier[i])
        earlier[i] = value


@cython.final
cdef class PathPredictor:
    """Guesses the next solution from the last two."""

    cdef QuadraticProblem problem
    cdef double[::1] w, state  # of the solution before the last
    cdef double objective  # where `advance` left the problem

    def __init__(self, QuadraticProblem problem):
        self.problem = problem
        self.w, self.state = np.zeros(problem.size), np.zeros(problem.storage.state.shape[0])

    cdef void take_over(self, PathPredictor other, const Py_ssize_t[::1] places) noexcept:
        """Take another's earlier solution, as far as these columns reach. This uses the storage."""
        cdef Py_ssize_t j
        for j in range(places.shape[0]):
            if places[j] >= 0:
                self.w[places[j]] = other.w[j]
        self.problem.storage.reset(self.w)
        copy(self.problem.storage.state, self.state)

    cdef bint advance(self, double stride) noexcept nogil:
        """Move to the guess, unless staying is better under the new penalty.

        Returns whether the guess and both solutions have the same signs.
        """
        cdef Py_ssize_t j, size = self.problem.size
        cdef double clipped, before = self.problem.objective()
        cdef double* w = &self.problem.w[0]
        cdef bint steady = stride > 0 and not count_sign_changes(size, w, &self.w[0])
        self.problem.is_fresh = False
        continue_line(size, w, &self.w[0], stride)
        continue_line(self.state.shape[0], &self.problem.storage.state[0], &self.state[0], stride)
        steady &= not self.problem.penalty.is_bounded
        if self.problem.penalty.is_bounded or count_sign_changes(size, w, &self.w[0]):
            for j in range(size):
                clipped = self.problem.penalty.clip(j, w[j], self.w[j])
                if w[j] != clipped:
                    self.problem.storage.move(j, clipped - w[j])
                    w[j], steady = clipped, False
        self.objective = self.problem.objective()
        if self.objective <= before:
            return steady
        self.objective = before
        copy(self.w, self.problem.w)
        copy(self.state, self.problem.storage.state)
        return False
