"""Whether a penalised fit leaves signal in its residuals.

The difference of two near-duplicate columns can matter, yet enter only far below a minimum of the
risk. Least squares on the residuals sees it at once, whatever the loss.
"""

from dataclasses import replace

import numpy as np
import scipy  # whose subpackages load on first use

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.solvers.options import FitOptions
from regscale.solvers.ridge.problem import solve_ridge

_LEAST_SIGNAL = 1e-3  # a smaller share of the error is not worth a longer grid
_CONFIDENCE = 0.99
_EXACT_FIT = 1e-13
_LARGEST_GRADIENT = 1e100  # a row that the fit never saw can overflow, and moments refuse that


def has_spare_rows(n_rows: int, n_columns: int) -> bool:
    """Say whether least squares leaves residuals by which to judge chance."""
    return n_rows > n_columns + 1


def beats_chance(
    errors: Floats, least: Floats, total: Floats, unused: int, spare_rows: int
) -> bool:
    """Say whether ``unused`` more columns lower some target's mean squared error more than noise.

    They take it from ``errors`` to ``least``, and it is ``total`` without any column. The test is
    Mallows's Cp, or the F test where few spare rows make that the stricter.
    """
    by_f_test = scipy.special.fdtri(unused + 1, spare_rows, _CONFIDENCE) * (unused + 1)
    chance = max(max(2 * (unused + 4), by_f_test) / spare_rows, _LEAST_SIGNAL)
    return bool(np.any(errors > (least + _EXACT_FIT * total) * (1 + chance)))


def least_squares_fits_better(
    moments: Moments, coef: Floats, options: FitOptions, used: int
) -> bool:
    """Say whether it beats ``coef``, of which ``used`` entries are already fitted to these rows."""
    n, p = moments.n_rows, moments.n_columns
    coefs = np.array([coef, solve_ridge(moments, np.zeros(1), options).coefs[0], np.zeros(p)])
    intercepts = (moments.mean[-1] - coefs @ moments.mean[:-1]) * options.fit_intercept
    errors, least, total = moments.mean_squared_error(coefs, intercepts)
    # Without an L1 term every coefficient is non-zero, however far it is shrunk.
    unused = p - used if options.penalty.l1_ratio else p
    return beats_chance(errors, least, total, unused, n - p - options.fit_intercept)


def working_moments(
    loss: Loss, data: Dataset, eta: Floats, curvature: float, scale: float | None = None
) -> list[Moments]:
    """Return, for each output of ``eta``, the moments of X and ``eta - gradient / curvature``.

    The fit's residuals for that target are in proportion to the loss's gradient.
    """
    kernel = loss.kernel(data)
    if scale is not None:
        kernel.scale = scale
    shifted = eta if data.offset is None else eta + data.offset
    gradient = kernel.derivatives(np.ascontiguousarray(shifted))[1] / curvature
    targets = eta - gradient.clip(-_LARGEST_GRADIENT, _LARGEST_GRADIENT)
    return [Moments.of(replace(data, y=target)) for target in targets]
