"""Weighted medians, for the scales that outliers must not move."""

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Mask

# Rows that share a value can all be fitted exactly. At this share, the median of all the absolute
# residuals is the lowest sixth of the others', and from one half on it is zero.
_DOMINANT_SHARE = 0.4


def weighted_median(values: Floats, weights: Floats | None) -> float:
    """Return the median, as if each value were repeated ``weight`` times."""
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    # The slack recognises an exact half despite rounding, so that the weights' scale is irrelevant.
    middle = np.searchsorted(totals, totals[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def centre_and_spread(data: Dataset, fit_intercept: bool) -> tuple[float, float]:
    """Return y's median (0 without an intercept) and its median non-zero distance from that.

    The spread of a constant is 1.
    """
    centre = weighted_median(data.y, data.weights) if fit_intercept else 0.0
    distances = np.abs(data.y - centre)
    moved = (distances > 0) & (data.shares() > 0)
    if not moved.any():
        return centre, 1.0
    weights = None if data.weights is None else data.weights[moved]
    return centre, weighted_median(distances[moved], weights)


def dominant_rows(data: Dataset) -> Mask:
    """Mark the rows of y's commonest value, if there are so many that a median tells no scale.

    None are marked in a constant y, which has no other rows to go by.
    """
    places = np.unique(data.y, return_inverse=True)[1]
    shares = np.bincount(places, data.shares())
    # The slack keeps rounding from deciding at exactly that share.
    dominates = shares.max() > _DOMINANT_SHARE + 1e-9 and np.count_nonzero(shares) > 1
    return np.asarray((places == shares.argmax()) & dominates)
