"""Training rows with a set of terms that changes a little at a time."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from regscale.data.centring import weighted_mean
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats, Indices, Mask
from regscale.terms.ramps import Terms


class TermDesign:
    """Holds dense columns and terms less their ``mean``, and their scatter ``with_moments``.

    A term is evaluated, and multiplied by the others, only when it joins.
    """

    def __init__(self, data: Dataset, most_terms: int, with_moments: bool) -> None:
        self._data, self._shares = data, data.shares()
        own = np.empty((0, data.n_rows)) if data.is_sparse else data.X.T
        self._first_term, self._size = len(own), 0
        self._held = np.empty((len(own) + most_terms, data.n_rows))  # free until written to
        self.mean = np.zeros(data.n_columns - len(own))
        self._target_mean = weighted_mean(data.y, self._shares)
        self._target = data.y - self._target_mean
        self._covariance: Floats | None = None
        if with_moments and not data.is_sparse and data.n_columns <= data.n_rows:
            self._covariance = np.full((1, 1), self._shares @ self._target**2, np.float64)
        self._append(own)

    @property
    def rows(self) -> Dataset:
        """The centred columns and terms. They change with the next `add` or `keep`."""
        X = self._held[: self._size].T
        if self._data.is_sparse:
            X = sparse.hstack([self._data.X, sparse.csc_array(X)], "csc")
        return replace(self._data, X=X)

    @property
    def measured(self) -> Dataset | Moments:
        """What a solver needs of `rows`."""
        if self._covariance is None:
            return self.rows
        data, mean = self._data, np.append(np.zeros(self._size), self._target_mean)
        return Moments(data.n_rows, data.weight, mean, data.weight * self._covariance)

    def add(self, terms: Terms) -> None:
        """Put some terms after the others."""
        self._append(terms.values(self._data.X))

    def keep(self, used: Mask) -> Indices:
        """Drop the other terms, and return where each kept one was. The last fill the gaps."""
        order, first = np.arange(np.count_nonzero(used), dtype=np.intp), self._first_term
        gaps = np.flatnonzero(~used[: len(order)])
        order[gaps] = len(order) + np.flatnonzero(used[len(order) :])
        self._held[first + gaps] = self._held[first + order[gaps]]
        self._size, p = first + len(order), self._data.n_columns
        self.mean = np.append(self.mean[:p], self.mean[p + order])
        if self._covariance is not None and not used.all():
            kept = np.r_[:p, p + order, -1]
            self._covariance = self._covariance[kept][:, kept]
        return order

    def _append(self, values: Floats) -> None:
        old, self._size = self._size, self._size + len(values)
        mean, fresh = weighted_mean(values.T, self._shares), self._held[old : self._size]
        np.subtract(values, mean[:, None], out=fresh)
        self.mean = np.append(self.mean, mean)
        if self._covariance is None:
            return
        weighted, grown = fresh * self._shares, np.empty((self._size + 1,) * 2)
        grown[:old, :old] = self._covariance[:-1, :-1]
        grown[-1] = grown[:, -1] = np.insert(self._covariance[-1], old, weighted @ self._target)
        grown[old:-1, :-1] = products = weighted @ self._held[: self._size].T
        grown[:old, old:-1] = products[:, :old].T
        self._covariance = grown
