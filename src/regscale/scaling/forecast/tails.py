"""The error that a fit makes on rows more extreme than those it was trained on.

Simulated rows are normal, and y follows them exactly as the coefficients say. Real rows have tails,
where y seldom keeps to a straight line. The constants here were fitted on the tuning tables: the
price for pilots of 150 and 500 rows, and its fall with size for targets from a quarter to fifty
times the pilot.
"""

from dataclasses import dataclass

import numpy as np

from regscale.data.types import Floats
from regscale.scaling.forecast.covariance import Spectrum
from regscale.scaling.forecast.pilot import Pilot

_NORMAL_KURTOSIS = 3.0
_SHARED_VARIANCE = 0.5  # directions with more are common to several columns, and are discounted
_MOST_ROWS = 50_000  # to measure tails on, as each costs the square of the columns
_PRICE = 30.0
_DELAY = 2  # times the pilot's rows, beyond which the charge falls as 1 / size
# Below one, because very large coefficients come in groups on collinear columns and partly cancel.
_POWER = 0.75


@dataclass(frozen=True, eq=False)
class Tails:
    """Each column's `overhang`, and the coefficients that held-out rows have vouched for."""

    overhang: Floats
    n_rows: int
    unexplained: float  # share of y's variance; the clearer a linear law, the further it holds
    validated: Floats

    def charge(self, coefs: Floats, noise: float, size: int) -> Floats:
        """Return the extra test error of each row of coefficients, fitted to ``size`` rows."""
        trusted = coefs.clip(np.minimum(self.validated, 0), np.maximum(self.validated, 0))
        exposure = np.sum(((coefs - trusted) ** 2 * self.overhang) ** _POWER, axis=1)
        price = _PRICE * (self.unexplained * noise) ** (1 - _POWER)
        return np.asarray(price * exposure / (size + _DELAY * self.n_rows))


def overhang(pilot: Pilot, spectrum: Spectrum, rng: np.random.Generator) -> Floats:
    """Return the excess kurtosis times the variance of each standardised column's surprises.

    A row's surprise is what is left of it after a ridge regression on all the other rows. So an
    extreme value that a group of columns shares, and that their coefficients cancel, counts for
    less than one that breaks their pattern. The result is zero if the pilot has no rows to read.
    """
    inverse = (spectrum.vectors / (spectrum.sample + _SHARED_VARIANCE)) @ spectrum.vectors.T
    second, fourth, low, high = np.zeros((4, len(inverse)))
    total = 0.0
    for Z, weights in pilot.chunks(_MOST_ROWS, rng):
        X = Z[:, :-1]
        solved = X @ inverse
        leverage = weights * np.sum(solved * X, axis=1) / pilot.n_rows
        squares = (_SHARED_VARIANCE * solved / (1 - leverage[:, None])) ** 2
        total += weights.sum()
        second += weights @ squares
        fourth += weights @ squares**2
        low, high = np.minimum(low, X.min(axis=0)), np.maximum(high, X.max(axis=0))
    # The ends multiply to -1 only in a column of two values, which has no tail however rare.
    tailed = low * high < -1.001
    excess = np.zeros(len(inverse))
    excess[tailed] = fourth[tailed] / second[tailed] - _NORMAL_KURTOSIS * second[tailed] / total
    return excess.clip(0)
