"""The error that a fit makes on rows more extreme than any in the pilot.

Resampled rows have no new extremes, and y follows them exactly as the coefficients say. Real rows
have, and there y seldom keeps to a straight line. No sample of the pilot can show that, so it is
charged for. The constants were fitted on the tuning tables.
"""

from dataclasses import dataclass

import numpy as np

from regscale.data.types import Floats
from regscale.scaling.forecast.rows.design import Standardised
from regscale.solvers.eigen import symmetric_eigen

_NORMAL_KURTOSIS = 3.0
_SHARED_VARIANCE = 0.5  # directions with more are common to several columns, and are discounted
_MOST_ORDER = 2000  # of the matrix to invert
_PRICE = 20.0
_DELAY = 2  # times the pilot's rows, beyond which the charge falls as 1 / size
# Below one, because very large coefficients come in groups on collinear columns and partly cancel.
_POWER = 0.75


@dataclass(frozen=True, eq=False)
class TailCharge:
    """A risk, relative to the floor, for going beyond the fit that cross-validation picks.

    That fit has already been tested on held-out extreme rows.
    """

    exposures: Floats  # each column's `tail_variances`, times the relative risk of a unit of eta²
    tested: Floats  # that fit's coefficients
    n_today: int
    unexplained: float  # its share of the risk; the clearer a linear law, the further it holds
    price: float = _PRICE

    def __call__(self, coefs: Floats, size: int) -> Floats:
        """Charge each solution, fitted to ``size`` rows."""
        columns = np.flatnonzero(self.exposures)
        coefs, tested = coefs[..., columns], self.tested[..., columns]
        beyond = coefs - coefs.clip(np.minimum(tested, 0), np.maximum(tested, 0))
        terms = (beyond**2 * self.exposures[columns]) ** _POWER
        price = self.price * self.unexplained ** (1 - _POWER) / (size + _DELAY * self.n_today)
        return np.asarray(price * terms.sum(axis=tuple(range(1, terms.ndim))))


def tail_variances(design: Standardised, steps: Floats) -> Floats:
    """Return the excess kurtosis times the variance of each column's leave-one-out residuals.

    Those are what is left of each row after a ridge regression on all the others. So an extreme
    value that several columns share, and that their coefficients cancel, counts for less than one
    that breaks their pattern. A column of two values has no tail, however rare one of them is.
    """
    found, tailed = np.zeros(len(steps)), steps[design.columns] == 0
    Z, n_rows = design.Z, design.Z.shape[0]
    if design.is_sparse:
        tailed &= np.diff(Z.indptr) == n_rows
        Z = Z[:, np.flatnonzero(tailed)].toarray()
    if not tailed.any() or min(Z.shape) > _MOST_ORDER:
        return found
    deviations = Z.std(axis=0)
    Z, is_tall = Z / deviations, Z.shape[1] <= n_rows
    values, vectors = symmetric_eigen((Z.T @ Z if is_tall else Z @ Z.T) / n_rows)
    inverse = (vectors / (values + _SHARED_VARIANCE)) @ vectors.T
    solved = Z @ inverse if is_tall else inverse @ Z
    leverages = np.sum(solved * Z, axis=1, keepdims=True) / n_rows
    squares = (_SHARED_VARIANCE * deviations * solved / (1 - leverages)) ** 2
    squares = squares if design.is_sparse else squares[:, tailed]
    excess = np.sum(squares**2, axis=0) / squares.sum(axis=0) - _NORMAL_KURTOSIS * squares.mean(0)
    found[design.columns[tailed]] = excess.clip(0) * design.scale[tailed] ** 2
    return found
