# A lasso path is linear in l1 between changes of support, and the storage's state is affine in w.
# So both can be carried on to the next penalty without touching a column.


cdef void continue_line(double[::1] now, double[::1] earlier, double stride) noexcept nogil:
    """Go `stride` times the last step further, and remember where that started."""
    cdef Py_ssize_t i
    cdef double value
    for i in range(now.shape[0]):
        value = now[i]
        now[i] = value + stride * (value - earlier[i])
        earlier[i] = value


@cython.final
cdef class PathPredictor:
    """Guesses the next solution from the last two."""

    cdef QuadraticProblem problem
    cdef double[::1] w, state  # of the solution before the last

    def __init__(self, QuadraticProblem problem):
        self.problem = problem
        self.w, self.state = np.zeros(problem.size), np.zeros(problem.storage.state.shape[0])

    cdef bint advance(self, double stride) noexcept nogil:
        """Move to the guess, unless staying is better under the new penalty.

        Returns whether the guess and both solutions have the same signs.
        """
        cdef Py_ssize_t j
        cdef double before = self.problem.objective()
        cdef bint steady = stride > 0
        for j in range(self.problem.size):
            steady &= ((self.w[j] > 0) == (self.problem.w[j] > 0))
            steady &= ((self.w[j] < 0) == (self.problem.w[j] < 0))
        self.problem.is_fresh = False
        continue_line(self.problem.w, self.w, stride)
        continue_line(self.problem.storage.state, self.state, stride)
        for j in range(self.problem.size):
            if self.problem.w[j] != self.problem.penalty.clip(j, self.problem.w[j], self.w[j]):
                self.problem.storage.move(j, -self.problem.w[j])
                self.problem.w[j], steady = 0, False
        if self.problem.objective() <= before:
            return steady
        copy(self.w, self.problem.w)
        copy(self.state, self.problem.storage.state)
        return False
