"""One L1 strength for many coefficients.

The summed risk is not convex, but it has a single minimum. In standard errors, let f be the summed
density of the estimates' magnitudes and S its tail. The risk falls while G = f(L) - L S(L) is
positive. Write f = φ C: then C is a mixture of cosh(L t), so log C is convex, with some slope k at
L. Where k >= 1/L, convexity gives S / f >= M(L - 1/L) > 1/L (Birnbaum's bound on the Mills ratio
M), so G < 0. At a root therefore k < 1/L, and G' = f (k - 1/L) is negative: G crosses zero once.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from regscale._ext import roots
from regscale.data.types import Floats
from regscale.theory.arguments import standard_error, standardize
from regscale.theory.l1 import l1_optimal_strength

# When every t is smaller than this, the best threshold is inversely proportional to their scale.
_TINY_T = 1e-9


def l1_shared_strength(thetas: ArrayLike, sigma: float = 1, *, n: float = 1) -> float:
    """Return the one strength that minimises `l1_risk` summed over several coefficients.

    This is the ordinary lasso on orthogonal columns. The strength is in the units of 1 / theta,
    and is ``inf`` if every coefficient is zero.

    Parameters
    ----------
    thetas : array_like of shape (p,)
        The true coefficients.
    sigma, n : float
        Each unpenalised estimate has variance ``sigma**2 / n``.
    """
    if standard_error(sigma, n).ndim:
        raise ValueError("sigma and n must be single numbers")
    t, s = standardize(thetas, sigma, n, name="thetas")
    if t.ndim > 1 or t.size == 0:
        raise ValueError(f"thetas must be a vector of one or more values, got shape {t.shape}")
    t, counts = np.unique(np.abs(t), return_counts=True)
    if t[-1] == 0:
        return math.inf
    shrink = min(float(t[-1]) / _TINY_T, 1.0)
    return _best_threshold(t / shrink, counts.astype(np.float64)) / shrink / float(s)


def _best_threshold(t: Floats, counts: Floats) -> float:
    """Find the root of the slope, which keeps its digits where the risk is flat to rounding."""
    from scipy.optimize import brentq  # slow to import, and needed nowhere else

    # The root is at or above the largest coefficient's own optimum, which may underflow.
    low, high = 0.0, max(float(l1_optimal_strength(t[-1])), 0.25)
    while roots.shared_descent(high, t, counts) > 0:
        low, high = high, 2 * high
    return float(brentq(roots.shared_descent, low, high, args=(t, counts), xtol=1e-320, rtol=1e-15))
