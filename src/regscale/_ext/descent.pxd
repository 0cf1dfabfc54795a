"""The interface of the quadratic solver in _ext/descent.pyx, which has the docstrings."""

cimport cython
from libc.string cimport memcpy

cimport level2

cdef double CALL_COST, SCATTERED_COST, GROUPED_COST, BLOCKED_COST
cdef double LEAST_JITTER, ASSUMED_CONDITIONING


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b  # fmax is a library call, for the sake of NaN


cdef inline double same_side(double value, double reference) noexcept nogil:
    """Return the value if it has the reference's sign, else zero."""
    return value if reference != 0 and (value < 0) == (reference < 0) else 0


cdef inline void copy(const double[::1] source, double[::1] out) noexcept nogil:
    memcpy(&out[0], &source[0], source.shape[0] * sizeof(double))


cdef inline double gathered_dot(
    Py_ssize_t count, const double* values, const int* places, const double* vector
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double even = 0, odd = 0  # two chains of additions, so that neither waits on the other
    for k in range(0, count - 1, 2):
        even += values[k] * vector[places[k]]
        odd += values[k + 1] * vector[places[k + 1]]
    if count & 1:
        even += values[count - 1] * vector[places[count - 1]]
    return even + odd


# The penalty's part of the duality gap at two dual points. See `PenaltyTerm.gap_terms`.
cdef struct GapTerms:
    double whole  # at the loss's gradient as it is, where the loss adds nothing
    double shrink, shrunk  # s, and the part at s times that gradient


cdef inline double least_gap(GapTerms terms, double slack) noexcept nogil:
    """Return the duality gap at the better dual point. The loss adds `slack` to the shrunk one."""
    cdef double shrunk = terms.shrunk + slack
    return larger(0, terms.whole if terms.whole < shrunk else shrunk)


cdef class Storage:
    cdef Py_ssize_t size
    cdef const double[::1] curvature  # x_j' x_j
    cdef readonly double target_square  # y' y
    cdef double[::1] state  # affine in w
    cdef double read_cost, move_cost, cross_cost
    cdef const double* origin  # if not NULL, the loss is |y - X (w - origin)|² / 2

    @cython.final
    cdef double displacement(self, const double[::1] w, Py_ssize_t j) noexcept nogil

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil
    cdef void move(self, Py_ssize_t j, double step) noexcept nogil
    cdef void settle(self) noexcept nogil
    cdef const double* kept_minus_gradient(self) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef double residual_square(self, const double[::1] w) noexcept nogil
    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef void cross_if_alike(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double cosine,
        double* out,
    ) noexcept nogil
    cdef void reset(self, const double[::1] w) noexcept nogil


cdef class GramStorage(Storage):
    cdef const double[:, ::1] gram
    cdef const double[::1] target
    cdef const double* waiting_rows[level2.MOST_ROWS]
    cdef double waiting_steps[level2.MOST_ROWS]
    cdef int waiting

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil
    cdef void move(self, Py_ssize_t j, double step) noexcept nogil
    cdef void settle(self) noexcept nogil
    cdef const double* kept_minus_gradient(self) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef void reset(self, const double[::1] w) noexcept nogil
    cdef double residual_square(self, const double[::1] w) noexcept nogil
    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil


cdef class PenaltyTerm:
    cdef Py_ssize_t size
    cdef const double[::1] l1_weight, l2_weight, lower, upper
    cdef double l1, l2
    cdef bint is_separable, is_bounded

    @cython.final
    cdef bint has_bound(self, Py_ssize_t j) noexcept nogil

    @cython.final
    cdef bint is_at_bound(self, Py_ssize_t j, double value) noexcept nogil

    @cython.final
    cdef double clamp(self, Py_ssize_t j, double value) noexcept nogil

    @cython.final
    cdef double allowed(self, Py_ssize_t j, double minus_partial) noexcept nogil

    @cython.final
    cdef double released(self, Py_ssize_t j, const double* w, double minus_partial) noexcept nogil

    @cython.final
    cdef double lasso(self, Py_ssize_t j) noexcept nogil

    @cython.final
    cdef double ridge(self, Py_ssize_t j) noexcept nogil

    @cython.final
    cdef bint is_free(self, Py_ssize_t j) noexcept nogil

    @cython.final
    cdef bint has_kink(self, Py_ssize_t j) noexcept nogil

    @cython.final
    cdef bint all_have_kinks(self) noexcept nogil

    @cython.final
    cdef double clip(self, Py_ssize_t j, double value, double reference) noexcept nogil

    @cython.final
    cdef double excess(self, Py_ssize_t j, double minus_partial) noexcept nogil

    @cython.final
    cdef double prox(self, Py_ssize_t j, double pull, double stiffness) noexcept nogil
    cdef double derivative(self, Py_ssize_t j, const double* w) noexcept nogil
    cdef void add_curvature(
        self, const double* w, const Py_ssize_t* members, Py_ssize_t i, double* out
    ) noexcept nogil
    cdef double value(self, const double[::1] w) noexcept nogil
    cdef double change(self, const double[::1] start, const double[::1] end) noexcept nogil
    cdef double slope(
        self, const double[::1] start, const double[::1] end, double t
    ) noexcept nogil
    cdef void violations(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil
    cdef void nearness(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil
    cdef GapTerms gap_terms(
        self, const double[::1] w, const double[::1] minus_gradient, const double[::1] norm,
        double noise,
    ) noexcept nogil


cdef class BlockNorms(PenaltyTerm):
    cdef const Py_ssize_t[::1] labels
    cdef Py_ssize_t[::1] order, starts, block_of, scratch
    cdef double[::1] scale
    cdef Py_ssize_t n_blocks

    cdef void arrange(self) noexcept nogil

    @cython.final
    cdef double threshold(self, Py_ssize_t b) noexcept nogil

    @cython.final
    cdef double block_ridge(self, Py_ssize_t b) noexcept nogil

    @cython.final
    cdef double length(self, Py_ssize_t b, const double* w) noexcept nogil

    @cython.final
    cdef double dual_length(self, Py_ssize_t b, const double* g) noexcept nogil
    cdef double derivative(self, Py_ssize_t j, const double* w) noexcept nogil
    cdef void add_curvature(
        self, const double* w, const Py_ssize_t* members, Py_ssize_t i, double* out
    ) noexcept nogil
    cdef Py_ssize_t first_to_vanish(
        self, const double* w, const double* step, double* share
    ) noexcept nogil
    cdef double value(self, const double[::1] w) noexcept nogil
    cdef double change(self, const double[::1] start, const double[::1] end) noexcept nogil
    cdef double slope(
        self, const double[::1] start, const double[::1] end, double t
    ) noexcept nogil
    cdef void violations(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil
    cdef void nearness(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil
    cdef GapTerms gap_terms(
        self, const double[::1] w, const double[::1] minus_gradient, const double[::1] norm,
        double noise,
    ) noexcept nogil


@cython.final
cdef class BlockMinimiser:
    cdef Storage storage
    cdef BlockNorms penalty
    cdef Py_ssize_t[::1] places  # of each block in `pool`, or -1
    cdef double[::1] pool  # for each block, its eigenvalues and then its eigenvectors
    cdef double[:, ::1] work
    cdef Py_ssize_t used

    cdef void forget(self) noexcept nogil
    cdef int decompose(self, Py_ssize_t b) except -1 nogil
    cdef double step_in_box(self, Py_ssize_t b, const double* pull, double* u) noexcept nogil
    cdef double update(self, Py_ssize_t j, double[::1] w, double noise) except -1 nogil


@cython.final
cdef class Meter:
    cdef double work, next_poll, budget
    cdef object poll

    cdef int spend(self, double cost) except -1 nogil


@cython.final
cdef class QuadraticProblem:
    cdef Storage storage
    cdef PenaltyTerm penalty
    cdef BlockMinimiser blocks  # None if the penalty is separable
    cdef Meter meter
    cdef Py_ssize_t size
    cdef bint is_fresh  # whether the storage's state was computed from this very w
    cdef double[::1] w, kept, norm
    # Rounding makes partial derivative j uncertain by about noise * norm[j].
    cdef double noise, magnitude
    # As of the last `measure`:
    cdef double[::1] minus_gradient, violations
    cdef bint wrong_support  # whether a zero coefficient violates its KKT condition
    cdef double largest_move  # of any one coefficient to its minimum, in units of its norm

    cdef void refresh(self) noexcept nogil
    cdef double rounding(self) noexcept nogil
    cdef double update(self, Py_ssize_t j) except -1 nogil
    cdef Py_ssize_t support(self) noexcept nogil
    cdef bint find_excesses(self) noexcept nogil
    cdef Py_ssize_t worst_violator(self) noexcept nogil
    cdef double objective(self) noexcept nogil
    cdef double keep(self) noexcept nogil
    cdef bint judge(self, double before) noexcept nogil
    cdef int measure(self) except -1 nogil
    cdef double gap(self, double loss) noexcept nogil
    cdef double relative_size(self, const double[::1] step) noexcept nogil
    cdef double accuracy_for(self, double error) noexcept nogil


@cython.final
cdef class Factor:
    cdef QuadraticProblem problem
    cdef double[:, ::1] lower, new_rows
    cdef double[::1] scratch
    cdef Py_ssize_t[::1] members
    cdef unsigned char[::1] is_member
    cdef Py_ssize_t count, capacity
    cdef double l2, jitter

    cdef void clear(self) noexcept nogil
    cdef void take_over(self, Factor other, const Py_ssize_t[::1] places) noexcept
    cdef int reserve(self, Py_ssize_t size) except -1 with gil
    cdef double extension_cost(self, double count, double extra) noexcept nogil
    cdef int extend(self, Py_ssize_t total) except -1 nogil
    cdef void read_row(self, Py_ssize_t i, double* out) noexcept nogil
    cdef bint add_rows(self, Py_ssize_t end) noexcept nogil
    cdef bint add_panel(self, Py_ssize_t end) noexcept nogil
    cdef void stiffen(self) noexcept nogil
    cdef void remove(self, Py_ssize_t position) noexcept nogil
    cdef void modify(self, double* added, double* removed) noexcept nogil
    cdef double least_pivot(self) noexcept nogil
    cdef void solve(self, double[::1] vector) noexcept nogil


@cython.final
cdef class SupportStep:
    cdef QuadraticProblem problem
    cdef Factor factor
    cdef bint only_free
    cdef Py_ssize_t largest  # bounds the factor's memory
    cdef double[::1] slope, direction
    cdef BlockNorms blocks  # the penalty, if this moves its blocks, and otherwise None
    cdef double[::1] newton, kept_newton  # for blocks: the steps from w, and from the kept w
    cdef bint is_collinear  # whether the blocks have been seen to be more so than is assumed
    cdef Py_ssize_t[::1] compared  # the columns that `compare_newcomers` has seen, in order
    cdef unsigned char[::1] is_compared
    cdef Py_ssize_t n_compared
    cdef double error  # that the last step may have left, relative to the largest coefficient

    cdef bint wants(self, Py_ssize_t j) noexcept nogil
    cdef bint wants_only_support(self) noexcept nogil
    cdef Py_ssize_t count_wanted(self) noexcept nogil
    cdef double cost(self, bint* afresh) noexcept nogil
    cdef double upkeep(self, double support, double entered) noexcept nogil
    cdef int follow_support(self) except -1 nogil
    cdef double slope_of(self, Py_ssize_t j) noexcept nogil
    cdef int aim(self) except -1 nogil
    cdef int take(self) except -1 nogil
    cdef bint advance(self) noexcept nogil
    cdef void move_within_bounds(self, double share, const double* step) noexcept nogil
    cdef int advance_blocks(self, double before) except -1 nogil
    cdef int compare_newcomers(self, bint known) except -1 nogil
    cdef void solve_newton(self) noexcept nogil


@cython.final
cdef class Anderson:
    cdef QuadraticProblem problem
    cdef double[:, ::1] iterates
    cdef Py_ssize_t[::1] support
    cdef Py_ssize_t count, stored

    cdef void restart(self) noexcept nogil
    cdef void record(self) noexcept nogil
    cdef void extrapolate(self) noexcept nogil


@cython.final
cdef class Descent:
    cdef QuadraticProblem problem
    cdef SupportStep step
    cdef Anderson anderson
    cdef Py_ssize_t max_iter, iterations, passes
    cdef double regret  # work on passes since the last exact step, beyond what steps would cost
    cdef double settled  # the progress at which passes over the support may stop
    cdef double progress  # of the last pass, as `QuadraticProblem.update` counts it
    cdef double hardness  # most passes that a recent penalty has taken
    cdef bint exact  # whether the last round ended with an exact step

    cdef void begin(self, bint exact) noexcept nogil
    cdef int improve(self, bint finishing) except -1 nogil
    cdef bint is_spent(self) noexcept nogil
    cdef bint may_finish_exactly(self, bint at_a_premium) noexcept nogil
    cdef void forget_hardness(self) noexcept nogil
    cdef bint step_pays(self, double premium, double allowance) noexcept nogil
    cdef int admit(self) except -1 nogil
    cdef double descend(self) except -1 nogil
    cdef int count_pass(self, double extra_cost) except -1 nogil
    cdef double pass_cost(self, Py_ssize_t support) noexcept nogil


cdef PenaltyTerm make_penalty(l1_weight, l2_weight, bounds, labels)
