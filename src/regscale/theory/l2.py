"""The Gaussian prior: eqs. 2 to 5."""

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.data.validation import finite_array
from regscale.theory.arguments import check_strength, standard_error


def l2_map(
    theta0: ArrayLike, strength: ArrayLike, sigma: ArrayLike = 1, *, n: ArrayLike = 1
) -> Floats:
    """Shrink an estimate to its posterior mode, ``theta0 / (1 + 2 strength sigma**2 / n)`` (eq. 2).

    Parameters
    ----------
    theta0 : array_like
        The unpenalised estimate.
    strength : array_like
        The prior is ``exp(-strength * theta**2)``. From 0 to ``inf``.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    """
    theta0, strength = finite_array(theta0, "theta0"), check_strength(strength)
    s = standard_error(sigma, n, theta0=theta0, strength=strength)
    with np.errstate(over="ignore"):
        return theta0 / (1 + 2 * strength * s * s)


def l2_risk(
    strength: ArrayLike, theta: ArrayLike, sigma: ArrayLike = 1, *, n: ArrayLike = 1
) -> Floats:
    """Return the mean squared error of `l2_map`, in the units of theta squared (eq. 3).

    Parameters
    ----------
    strength : array_like
        The prior is ``exp(-strength * theta**2)``. From 0 to ``inf``.
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    """
    strength, theta = check_strength(strength), finite_array(theta, "theta")
    s = standard_error(sigma, n, strength=strength, theta=theta)
    with np.errstate(over="ignore", divide="ignore"):
        odds = 2 * strength * s * s
        return np.square(theta / (1 + 1 / odds)) + np.square(s / (1 + odds))


def l2_optimal_strength(theta: ArrayLike) -> Floats:
    """Return the strength of least risk, ``1 / (2 theta**2)``, whatever the sample size (eq. 4).

    Parameters
    ----------
    theta : array_like
        The true coefficient. Zero gives ``inf``.
    """
    with np.errstate(over="ignore", divide="ignore"):
        return 0.5 / np.square(finite_array(theta, "theta"))


def l2_optimal_risk(theta: ArrayLike, sigma: ArrayLike = 1, *, n: ArrayLike = 1) -> Floats:
    """Return `l2_risk` at the best strength, ``1 / (n / sigma**2 + 1 / theta**2)`` (eq. 5).

    Parameters
    ----------
    theta : array_like
        The true coefficient.
    sigma, n : array_like
        The unpenalised estimate has variance ``sigma**2 / n``.
    """
    theta = finite_array(theta, "theta")
    s = standard_error(sigma, n, theta=theta)
    with np.errstate(over="ignore", divide="ignore"):
        return 1 / (1 / np.square(s) + 1 / np.square(theta))
