# Losses with a scale, as Huber's has delta.

cdef double STAGE = 8  # the scale changes by at most this factor at a time
cdef double STAGE_TOL = 1e-4


cdef int rescale(Objective objective, double scale) except -1 nogil:
    if scale != objective.loss.scale:
        objective.loss.scale = scale
        objective.evaluate(False)
        objective.calibrate()
    return 0


cdef int solve_in_stages(ProximalNewton newton, double tol, double step_tol) except -1 nogil:
    """Approach a scale far below the residuals, where hardly a row would have curvature.

    The loss is then proportional to the scale, so the penalty is raised to match.
    """
    cdef double scale = newton.objective.loss.scale
    cdef double l1 = newton.objective.penalty.l1, l2 = newton.objective.penalty.l2
    cdef double stage = newton.objective.loss.natural_scale(&newton.objective.eta[0, 0]) / 2
    while stage > STAGE * scale:
        newton.objective.penalty.l1 = l1 * stage / scale
        newton.objective.penalty.l2 = l2 * stage / scale
        rescale(newton.objective, stage)
        newton.solve(STAGE_TOL, STAGE_TOL)
        stage /= STAGE
    newton.objective.penalty.l1, newton.objective.penalty.l2 = l1, l2
    rescale(newton.objective, scale)
    return newton.solve(tol, step_tol)


cdef int settle_scale(
    ProximalNewton newton, double tol, double step_tol, double* slope
) except -1 nogil:
    """Find a scale that its own solution's residuals reproduce, by secant steps in a bracket.

    `slope` is that of the drift, the natural scale less the one used, and is kept between calls.
    """
    cdef double scale = newton.objective.loss.scale, last_scale = 0, last_drift = 0
    cdef double drift, move, low = 0, high = INFINITY, width = INFINITY
    cdef double accuracy = larger(tol, STAGE_TOL)  # no finer than the scale itself is known
    while True:
        newton.solve(accuracy, step_tol if accuracy == tol else larger(step_tol, accuracy))
        drift = newton.objective.loss.natural_scale(&newton.objective.eta[0, 0]) - scale
        if accuracy > tol and fabs(drift) < 10 * accuracy * scale:
            accuracy = larger(tol, accuracy / 1000)  # too rough to be sure of the drift's sign
            continue
        low, high = (scale, high) if drift > 0 else (low, scale)
        if min(fabs(drift), high - low) <= larger(tol, 1e-12) * scale and accuracy == tol:
            return 0
        if newton.steps >= newton.max_iter:
            newton.allowed = -1
            return 0
        move, accuracy = drift / -slope[0], larger(tol, min(accuracy, (high - low) / scale / 100))
        if scale == last_scale:
            pass
        elif last_scale and (drift - last_drift) / (scale - last_scale) < 0:
            slope[0] = (drift - last_drift) / (scale - last_scale)
            move = drift / -slope[0]
        elif last_scale:  # the drift is growing, so the fixed point is further on
            move = copysign(larger(fabs(drift), 3 * fabs(scale - last_scale)), drift)
        last_scale, last_drift = scale, drift
        scale = min(larger(scale + move, scale / STAGE), scale * STAGE)
        scale = larger(scale, newton.objective.loss.least_scale)
        # Bisect where the secant leaves the bracket, or creeps, as it does at a jump.
        if low > 0 and high < INFINITY:
            if not low < scale < high or high - low > width:
                scale = (low + high) / 2
            width = min(width, 4 * (high - low)) / 2
        rescale(newton.objective, scale)
