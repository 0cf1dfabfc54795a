"""Every term that some training rows could support, and the gradient of the loss in each.

There are far too many to form. The gradients of curves follow from sums over each column's bins,
and those of all pairs from one product of a small basis with itself.
"""

import numpy as np
from scipy import sparse

from regscale.data.centring import ColumnStatistics, column_statistics
from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask, Matrix
from regscale.penalties import Penalty
from regscale.terms.ramps import ALONE, Ramps, Terms, dense_columns

_MOST_CURVED_COLUMNS, _MOST_PAIRED_RAMPS = 200, 500
_FEWEST_ROWS = 8  # outside a column's commonest value
# A pair pays more than a curve, since it is the best of many more candidates, and more again if
# it rests on few rows. Both figures were set on the tuning tables of benchmarks/term_quality.py.
_PAIR_FACTOR, _FEW_ROWS = 1.8, 15
_ROUNDING = 1e-4  # of a float32 variance, in units of its two ramps'


class Candidates:
    """``terms`` lists them. Columns with one label in ``sources``, such as levels, never pair.

    Nor does a column with a bound in the ``penalty``.
    A ``gradient`` has a row for each output: the derivative in each row, times the row's share.
    """

    def __init__(
        self, data: Dataset, sources: Indices, gradient: Floats, pairs: bool, penalty: Penalty
    ) -> None:
        self._penalty, bounds = penalty, penalty.bounds
        curves, paired, n = list[_Curves](), list[Ramps](), data.n_rows
        # Bins grow as the best number does: faster for one column than for two.
        bins, pair_bins = (2 ** int(np.clip(np.log2(n) / d - 1, 1, 6)) for d in (2, 3))
        room = _MOST_PAIRED_RAMPS * pairs
        statistics = column_statistics(data)
        may_bend = _has_inner_values(data, statistics)
        for column in _by_promise(data, statistics, gradient):
            if room <= 0 and (len(curves) == _MOST_CURVED_COLUMNS or not may_bend[column]):
                continue
            x = dense_columns(data.X, column[None])[0]
            rising = np.sort(x)
            if np.count_nonzero(rising != rising[n // 2]) < _FEWEST_ROWS:
                continue
            if len(knots := _knots(rising, bins)) > 2 and len(curves) < _MOST_CURVED_COLUMNS:
                curves.append(_Curves(column, x, knots, rising[n // 2], data.shares()))
            if room > 0 and (bounds is None or np.isinf(bounds[:, column]).all()):
                knots = _knots(rising, pair_bins)
                low, high = knots[np.transpose(_halvings(0, len(knots) - 1))]
                centre = np.clip(x, low[:, None], high[:, None]) @ data.shares()
                paired.append(Ramps(np.full(len(low), column), low, high, centre))
                room -= len(low)
        self._hats = sparse.hstack([sparse.csr_array((n, 0)), *(c.hats for c in curves)], "csc")
        at_knots = [sparse.csr_array((0, 0)), *(c.at_knots for c in curves)]
        self._at_knots = sparse.block_diag(at_knots, "csc")
        self._pairs = _Pairs(Ramps.join(paired), data, sources)
        count = self._at_knots.shape[1]
        self.terms = Terms(
            Ramps.join([*(each.ramps for each in curves), *paired]),
            np.append(np.arange(count, dtype=np.intp), count + self._pairs.places[0]),
            np.append(np.full(count, ALONE, dtype=np.intp), count + self._pairs.places[1]),
            np.concatenate([*(each.deviations for each in curves), self._pairs.weights]),
        )

    def entry_levels(self, gradient: Floats) -> Floats:
        """Return the least l1 that holds each term at zero."""
        pulls = -((gradient @ self._hats) @ self._at_knots).T
        curves = np.abs(self._penalty.allowed(pulls, self.terms.ramps.column[: len(pulls)])).max(
            axis=1
        )
        pairs = np.max([np.abs(self._pairs.derivatives(each)) for each in gradient], axis=0)
        weights = self.terms.weight
        return np.asarray(np.append(curves, pairs) / np.where(weights > 0, weights, np.inf))


class _Curves:
    """One column's ramps. Each is linear between knots, so it is ``hats @ at_knots``."""

    def __init__(
        self, column: int, x: Floats, knots: Floats, median: float, shares: Floats
    ) -> None:
        last = len(knots) - 1
        # Hinges point away from the median, so that a fit without them is a straight line.
        hinges = {(k, last) if knots[k] >= median else (0, k) for k in range(1, last)}
        low, high = knots[np.transpose(sorted(hinges.union(_halvings(0, last)[1:])))]
        left = np.minimum(np.searchsorted(knots, x, "right"), last) - 1
        along = (x - knots[left]) / np.diff(knots)[left]
        entries = np.column_stack([1 - along, along]), np.column_stack([left, left + 1])
        starts = np.arange(0, 2 * len(x) + 1, 2)
        self.hats = sparse.csr_array((*map(np.ravel, entries), starts), (len(x), len(knots)))
        at_knots, mass = np.clip(knots[:, None], low, high), shares @ self.hats
        self.ramps = Ramps(np.full(len(low), column), low, high, mass @ at_knots)
        self.at_knots = at_knots - self.ramps.centre
        # The mean square is that of the knots' values, less what interpolating takes from it.
        overlap = np.bincount(left, shares * along * (1 - along), last)
        variance = mass @ self.at_knots**2 - overlap @ np.diff(self.at_knots, axis=0) ** 2
        self.deviations = np.sqrt(variance.clip(0))


class _Pairs:
    """The products of some ramps, which are held standardised and in float32."""

    def __init__(self, ramps: Ramps, data: Dataset, sources: Indices) -> None:
        values, shares = ramps.values(data.X), data.shares()
        scales = np.sqrt(np.einsum("ri,ri,i->r", values, values, shares)) + 1e-300
        self._basis = np.ascontiguousarray(values.T / scales, dtype=np.float32)
        mean, square, fourth = (
            _weighted_products(power, shares)
            for power in (self._basis, np.square(self._basis), np.square(np.square(self._basis)))
        )
        labels, variance = sources[ramps.column], square - mean**2
        self.places = np.nonzero(np.triu(labels[:, None] != labels) & (variance > _ROUNDING))
        self._scales = scales[self.places[0]] * scales[self.places[1]]
        rows = data.n_rows * square[self.places] ** 2 / fourth[self.places]  # that it rests on
        factor = _PAIR_FACTOR * np.sqrt(1 + _FEW_ROWS / rows)
        self.weights = factor * np.sqrt(variance[self.places]) * self._scales

    def derivatives(self, gradient: Floats) -> Floats:
        unit = np.abs(gradient).max() or 1.0
        products = _weighted_products(self._basis, gradient / unit)
        return np.asarray(products[self.places] * (unit * self._scales))


def _weighted_products(basis: Matrix, weights: Floats) -> Floats:
    """Return ``basisᵀ diag(weights) basis`` by a symmetric product for each sign: half the work."""
    total = np.zeros((basis.shape[1],) * 2)
    for sign in (1, -1):
        rows = np.flatnonzero(sign * weights > 0)
        scaled = basis.take(rows, axis=0)
        scaled *= np.sqrt(sign * weights[rows, None]).astype(np.float32)
        with np.errstate(all="ignore"):  # Arm's matrix unit raises every flag, whatever the values
            total += sign * (scaled.T @ scaled)
    return total


def _has_inner_values(data: Dataset, statistics: ColumnStatistics) -> Mask:
    """Mark the columns with over two values: their variance is under Bhatia and Davis's bound."""
    ends = data.X.min(axis=0), data.X.max(axis=0)
    low, high = (end.toarray().ravel() if data.is_sparse else end for end in ends)
    bound = (high - statistics.mean) * (statistics.mean - low)
    return np.asarray(statistics.variance < (1 - 1e-9) * bound)


def _by_promise(data: Dataset, statistics: ColumnStatistics, gradient: Floats) -> Indices:
    """Order the columns that vary by how well they, and their sizes, explain the gradient."""
    X, varying = data.X, np.flatnonzero(statistics.variance > 0)
    mean, deviation = statistics.mean[varying], np.sqrt(statistics.variance[varying])
    z = (
        X[:, varying].multiply(1 / deviation)
        if data.is_sparse
        else (X[:, varying] - mean) / deviation
    )
    promise = np.hypot(gradient @ z, gradient @ abs(z)).max(axis=0, initial=0)
    return np.asarray(varying[np.argsort(-promise, kind="stable")])


def _knots(rising: Floats, bins: int) -> Floats:
    """Return the values at even quantiles, or every value if they are few."""

    def quantiles(values: Floats, count: int) -> Floats:
        return np.unique(values[np.linspace(0, len(values) - 1, count + 1).round().astype(np.intp)])

    distinct = rising[np.append(True, rising[1:] > rising[:-1])]
    if len(distinct) <= bins + 1:
        return np.asarray(distinct)
    if 2 * len(knots := quantiles(rising, bins)) > bins + 2:
        return knots
    # One value fills most bins, so the others get their own.
    return np.union1d(knots, quantiles(rising[rising != rising[len(rising) // 2]], bins // 2))


def _halvings(low: int, high: int) -> list[tuple[int, int]]:
    """List a span of knots, its halves, their halves and so on."""
    middle = (low + high) // 2
    return [(low, high)] + (
        _halvings(low, middle) + _halvings(middle, high) if middle > low else []
    )
