"""The soft threshold's risk and optimum from their textbook formulas, in high precision."""

import mpmath as mp


def _offsets(threshold, t, positive):
    return [threshold - t] if positive else [threshold - t, threshold + t]


def risk(threshold, t, positive):
    with mp.workdps(80):
        L, t = mp.mpf(threshold), mp.mpf(t)
        return t**2 + mp.fsum(
            (1 + L**2 - t**2) * mp.ncdf(-x) - (2 * L - x) * mp.npdf(x)
            for x in _offsets(L, t, positive)
        )


def log_optimum(t, positive):
    """The root lies between its limits at large and at small t."""

    def balance(log_threshold):
        xs = _offsets(mp.exp(log_threshold), t, positive)
        return mp.log(mp.fsum(map(mp.npdf, xs)) / mp.fsum(mp.ncdf(-x) for x in xs)) - log_threshold

    with mp.workdps(100):
        t = mp.mpf(t)
        low = mp.log(0.5 / t) if t < 0.5 else -(t**2) / 2 - 1
        scale = 1 / min(t, 1) ** 2
        bracket = (low, mp.log(1.3 / t))
        return mp.findroot(lambda u: scale * balance(u), bracket, solver="anderson", tol=1e-40)
