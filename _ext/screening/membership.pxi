# Which columns are in the working set, and in which slots.

cdef Py_ssize_t PANEL = 8, FEWEST_NEWCOMERS = 48

LONGEST_RUN = 4 * PANEL  # runs are whole panels of the product that checks them


@cython.final
cdef class Membership:
    """A member keeps its slot while it can, so that what was computed for it stays good.

    `coef` has a row for each output and a column for each of X, and the caller keeps it up to date.
    """

    cdef Screen screen
    cdef const double[:, ::1] coef
    cdef const unsigned char[::1] penalised
    cdef double[::1] barrier  # 1 for a usable column that is outside, and otherwise infinite
    cdef double[::1] scores, trial_scores
    cdef Py_ssize_t[::1] columns, newcomers, vacant
    cdef Py_ssize_t size

    def __init__(self, Screen screen, coef, usable, penalised, members):
        self.screen, self.coef, self.penalised = screen, coef, penalised.view(np.uint8)
        self.barrier = np.where(usable, 1, INFINITY)
        self.scores, self.trial_scores = np.empty((2, len(usable)))
        self.columns, self.newcomers, self.vacant = np.empty((3, len(usable)), dtype=np.intp)
        self.arrange(members)

    def members(self):
        """Return the column in each slot."""
        return np.array(self.columns.base[:self.size])

    def arrange(self, const Py_ssize_t[::1] members):
        """Put these columns, which include all the members, in the slots."""
        cdef Py_ssize_t slot
        self.size = members.shape[0]
        for slot in range(self.size):
            self.columns[slot], self.barrier[members[slot]] = members[slot], INFINITY

    def take_all(self):
        """Admit every usable column. Returns their slots."""
        return self.admit(self.list_outsiders(self.barrier, 0), 0)

    def plan(self, const double[::1] l1, Py_ssize_t room, double largest_set, bint may_leave):
        """Choose the longest run of these l1 whose likely newcomers fit the room, and admit them.

        Returns its length and the slots that changed, or None if the set would grow too large.
        """
        cdef Py_ssize_t trial, length = 0, support = 0, count, idle, slot
        cdef double threshold = 1, trial_threshold
        if not self.screen.has_trend:
            room = min(room, FEWEST_NEWCOMERS)
        while length < l1.shape[0]:
            trial = min(length + PANEL, l1.shape[0])
            trial_threshold = self.screen.score(l1[trial - 1], self.trial_scores)
            if length and room < count_above(
                self.barrier.shape[0], &self.trial_scores[0], trial_threshold, &self.barrier[0]
            ):
                break
            length, threshold = trial, trial_threshold
            self.scores, self.trial_scores = self.trial_scores, self.scores
        for slot in range(self.size):
            support += self.is_used(self.columns[slot])
        cdef Py_ssize_t limit = max(room, FEWEST_NEWCOMERS) + support // 2
        count = self.list_outsiders(self.scores, threshold)
        if count + self.size == 0:  # a kernel needs a column
            count = min(self.list_outsiders(self.barrier, 0), 1)
        if count > limit:
            count = self.keep_best(count, limit)
        if self.screen.levels.blocks is not None:
            count = self.complete_blocks(count)
        idle = self.list_idle(threshold) if may_leave else 0
        if self.size + max(count - idle, 0) > largest_set:
            return None
        return length, self.admit(count, idle)

    def doubtful(
        self, const float[:, ::1] cosines, const double[::1] lengths, double margin,
        const double[::1] l1,
    ):
        """Return the outsiders that may violate their KKT conditions somewhere in a run."""
        cdef Py_ssize_t r
        cdef double[::1] factors = np.empty(lengths.shape[0])
        with nogil:
            for r in range(lengths.shape[0]):
                factors[r] = lengths[r] / l1[r // self.screen.levels.outputs]
            self.screen.levels.find(cosines, factors, margin, False, self.scores)
        return np.array(self.newcomers.base[:self.list_outsiders(self.scores, 1)])

    cdef inline bint is_used(self, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.coef.shape[0]):
            if self.coef[k, j] != 0:
                return True
        return False

    cdef Py_ssize_t list_outsiders(self, const double[::1] scores, double threshold) noexcept nogil:
        """Make the newcomers those outsiders that score above the threshold, and count them."""
        cdef Py_ssize_t j, count = 0
        for j in range(scores.shape[0]):
            if scores[j] > threshold and self.barrier[j] == 1:
                self.newcomers[count] = j
                count += 1
        return count

    cdef Py_ssize_t keep_best(self, Py_ssize_t count, Py_ssize_t limit) except -1:
        listed = self.newcomers.base[:count]
        best = self.scores.base[listed].argpartition(count - limit)[count - limit:]
        best.sort()
        listed[:limit] = listed[best]
        return limit

    cdef Py_ssize_t complete_blocks(self, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        self.trial_scores[:] = 0
        for i in range(count):
            self.trial_scores[self.newcomers[i]] = 1
        self.screen.levels.pool(self.trial_scores)
        return self.list_outsiders(self.trial_scores, 0)

    cdef Py_ssize_t list_idle(self, double threshold) noexcept:
        """List the slots of members that are at zero and likely to stay there, and count them."""
        cdef Py_ssize_t slot, j, count = 0
        cdef double[::1] used = self.trial_scores
        if self.screen.levels.blocks is not None:
            used[:] = 0
        for slot in range(self.size):
            used[self.columns[slot]] = self.is_used(self.columns[slot])
        if self.screen.levels.blocks is not None:
            self.screen.levels.pool(used)
        for slot in range(self.size):
            j, self.vacant[count] = self.columns[slot], slot
            count += used[j] == 0 and self.scores[j] < threshold and self.penalised[j]
        return count

    cdef admit(self, Py_ssize_t count, Py_ssize_t idle):
        """Put the newcomers in vacant slots, then in new ones. Returns the slots, rising."""
        cdef Py_ssize_t i, slot, end = self.size
        if self.size > idle > count + self.size // 4:
            # So many slots would stay idle that it pays to move the last members down.
            end -= idle - count
            for slot in range(self.size - 1, end - 1, -1):
                if idle and self.vacant[idle - 1] == slot:
                    self.barrier[self.columns[slot]] = 1
                    idle -= 1
                else:
                    self.newcomers[count] = self.columns[slot]
                    count += 1
        for i in range(count):
            if i < idle:
                self.barrier[self.columns[self.vacant[i]]] = 1
            else:
                self.vacant[i] = end + i - idle
            self.columns[self.vacant[i]] = self.newcomers[i]
            self.barrier[self.newcomers[i]] = INFINITY
        self.size = end + max(count - idle, 0)
        return np.array(self.vacant.base[:count])


def place_solutions(
    const double[:, :, :] solutions, const Py_ssize_t[::1] members, const Py_ssize_t[::1] places,
    double[:, :, ::1] out,
):
    """Set out[places[t], :, members] = solutions[t], but for negative places. Zeros are skipped."""
    cdef Py_ssize_t t, k, slot
    with nogil:
        for t in range(places.shape[0]):
            for k in range(solutions.shape[1] if places[t] >= 0 else 0):
                for slot in range(members.shape[0]):
                    if solutions[t, k, slot] != 0:
                        out[places[t], k, members[slot]] = solutions[t, k, slot]
