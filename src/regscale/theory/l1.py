"""The Laplace prior: eqs. 7 to 11, for the ordinary lasso and for the one clipped at zero.

The kernels work in standard errors ``s``: the truth is ``t = theta / s`` and the threshold is
``L = strength * s``.
"""

import numpy as np
from numpy.typing import ArrayLike

from regscale._ext import roots
from regscale.data.types import Floats
from regscale.data.validation import check_flag, check_jobs, finite_array
from regscale.runtime.threads import map_threads, poll
from regscale.theory.arguments import check_strength, standard_error, standardize

_BATCH = 2**16  # a few milliseconds of work: a fair share for a thread, and no wait for Ctrl-C


def l1_map(
    theta0: ArrayLike,
    strength: ArrayLike,
    sigma: ArrayLike = 1,
    *,
    n: ArrayLike = 1,
    positive: bool = False,
) -> Floats:
    """Move an estimate toward zero by ``strength * sigma**2 / n``: the posterior mode (eq. 7).

    Parameters
    ----------
    theta0 : array_like
        The unpenalised estimate.
    strength : array_like
        The prior is ``exp(-strength * abs(theta))``. From 0 to ``inf``.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    positive : bool
        Clip the estimate at zero, as the article does. The ordinary lasso does not.
    """
    theta0, strength = finite_array(theta0, "theta0"), check_strength(strength)
    s = standard_error(sigma, n, theta0=theta0, strength=strength)
    with np.errstate(over="ignore"):
        threshold = strength * s * s
    lowest = -np.inf if check_flag(positive, "positive") else -threshold
    shrinkage: Floats = np.clip(theta0, lowest, threshold)
    return theta0 - shrinkage


def l1_risk(
    strength: ArrayLike,
    theta: ArrayLike,
    sigma: ArrayLike = 1,
    *,
    n: ArrayLike = 1,
    positive: bool = False,
) -> Floats:
    """Return the mean squared error of `l1_map`, in the units of theta squared (eq. 8).

    Parameters
    ----------
    strength : array_like
        The prior is ``exp(-strength * abs(theta))``. From 0 to ``inf``.
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    positive : bool
        Clip the estimate at zero, as the article does. The ordinary lasso does not.
    """
    strength = check_strength(strength)
    t, s = standardize(theta, sigma, n, strength=strength)
    with np.errstate(over="ignore"):
        return _risks(strength * s, t, s, check_flag(positive, "positive"))


def l1_optimal_strength(
    theta: ArrayLike,
    sigma: ArrayLike = 1,
    *,
    n: ArrayLike = 1,
    positive: bool = False,
    log: bool = False,
    n_jobs: int | None = None,
) -> Floats:
    """Return the strength that minimises `l1_risk`, in the units of 1 / theta.

    With ``positive=True`` this is the root of eq. 9, its sign corrected. It is ``inf`` where zero
    is the best estimate: for ``theta == 0``, and for ``theta < 0`` if ``positive``.

    Parameters
    ----------
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    positive : bool
        Clip the estimate at zero, as the article does. The ordinary lasso does not.
    log : bool
        Return the natural logarithm, which stays finite where the strength underflows.
    n_jobs : int, optional
        Threads: ``None`` is one and -1 is every core.
    """
    t, s = standardize(theta, sigma, n)
    return _strength(
        _log_thresholds(t, check_flag(positive, "positive"), check_jobs(n_jobs)), s, log
    )


def l1_optimal_risk(
    theta: ArrayLike, sigma: ArrayLike = 1, *, n: ArrayLike = 1, positive: bool = False
) -> Floats:
    """Return `l1_risk` at the best strength, in the units of theta squared.

    Parameters
    ----------
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    positive : bool
        Clip the estimate at zero, as the article does. The ordinary lasso does not.
    """
    t, s = standardize(theta, sigma, n)
    positive = check_flag(positive, "positive")
    with np.errstate(over="ignore"):
        return _risks(np.exp(_log_thresholds(t.copy(), positive, 1)), t, s, positive)


def l1_asymptotic_strength(
    theta: ArrayLike,
    sigma: ArrayLike = 1,
    *,
    n: ArrayLike = 1,
    positive: bool = False,
    log: bool = False,
) -> Floats:
    """Return the limit of `l1_optimal_strength` at large n, which decays exponentially.

    With ``positive=True`` it is eq. 11, ``sqrt(n / (2 pi)) / sigma * exp(-n theta**2 / (2
    sigma**2))``. For the ordinary lasso it is twice that. It is ``inf`` where the optimum is.

    Parameters
    ----------
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    positive : bool
        Clip the estimate at zero, as the article does. The ordinary lasso does not.
    log : bool
        Return the natural logarithm, which stays finite where the strength underflows.
    """
    t, s = standardize(theta, sigma, n)
    sides, signal = (1, t > 0) if check_flag(positive, "positive") else (2, t != 0)
    with np.errstate(over="ignore"):
        log_threshold = np.log(sides / np.sqrt(2 * np.pi)) - 0.5 * t * t
    return _strength(np.where(signal, log_threshold, np.inf), s, log)


def _strength(log_threshold: Floats, s: Floats, log: bool) -> Floats:
    """Divide by the standard error, overwriting ``log_threshold``."""
    log_threshold -= np.log(s)
    if not check_flag(log, "log"):
        with np.errstate(over="ignore"):
            np.exp(log_threshold, out=log_threshold)
    return log_threshold[()]


def _log_thresholds(t: Floats, positive: bool, threads: int) -> Floats:
    """Work in place, overwriting ``t``: a second array would cost as much as the roots do."""
    flat = t.ravel()

    def solve(batch: slice) -> None:
        roots.log_thresholds(flat[batch], positive, flat[batch])

    if t.size <= _BATCH:
        solve(slice(None))
    else:
        map_threads(solve, _batches(t.size), threads)
    return flat.reshape(t.shape)


def _risks(threshold: Floats, t: Floats, s: Floats, positive: bool) -> Floats:
    shape = np.broadcast(threshold, t, s).shape
    threshold, t, s = (np.broadcast_to(array, shape).reshape(-1) for array in (threshold, t, s))
    out = np.empty(t.size)
    for batch in _batches(t.size):
        poll()
        roots.risks(threshold[batch], t[batch], s[batch], positive, out[batch])
    return out.reshape(shape)[()]


def _batches(size: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, size, _BATCH)]
