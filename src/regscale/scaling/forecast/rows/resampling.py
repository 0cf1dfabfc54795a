"""New rows of X that resemble the pilot's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from regscale.data.types import Floats, Indices, Matrix
from regscale.runtime.threads import poll
from regscale.scaling.forecast.rows.categories import Indicators
from regscale.scaling.forecast.rows.design import Standardised
from regscale.solvers.eigen import symmetric_eigen

_ROWS_A_COLUMN = 8  # in a set of columns that move together, whose chance correlations stay
_MOST_ROWS = 1500  # to measure novelty on
_BLOCK_ENTRIES = 2**22


class Resampled(NamedTuple):
    """Distinct rows, the pilot's row behind each, and which of them each row asked for is."""

    X: Matrix
    origins: Indices
    places: Indices


def resample(
    X: Matrix,
    design: Standardised,
    indicators: Indicators,
    origins: Indices,
    rng: np.random.Generator,
) -> Resampled:
    """Make a row like each of the pilot's at ``origins``, with columns added for new levels.

    A pilot with more rows than columns spans the rows to come, so its own stand for them.
    """
    n_rows, twins = X.shape[0], indicators.twins
    unseen, origins, first = np.full(len(origins), -1), origins.copy(), 0
    for category in indicators.categories:
        if len(models := category.models):
            levels = category.draw_unseen(origins, rng)
            taken = np.flatnonzero((levels >= 0) & (unseen < 0))
            unseen[taken], origins[taken] = first + levels[taken], models[levels[taken]]
            first += len(models)
    if len(design.columns) < n_rows:
        keys = np.where(unseen < 0, origins, n_rows + unseen)
        _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
        origins, unseen = origins[distinct], unseen[distinct]
        rows = X[origins]
    else:
        rows, places = _recombine(X, design, indicators, origins, rng), np.arange(len(origins))

    # A row of a new level moves its value from its twin's column to one of the added ones.
    new = np.flatnonzero(unseen >= 0)
    old = twins[unseen[new]]
    moved = np.ravel(rows[new, old]) - indicators.low[old] if len(new) else np.empty(0)
    removed = sparse.csr_array((moved, (new, old)), rows.shape)
    added = sparse.csr_array((moved, (new, unseen[new])), (len(origins), len(twins)))
    if sparse.issparse(rows):
        rows = sparse.csr_array(sparse.hstack([rows - removed, added], format="csr"))
    elif len(twins):
        rows = np.hstack([rows - removed.toarray(), added.toarray()])
    return Resampled(rows, origins, places)


def _recombine(
    X: Matrix,
    design: Standardised,
    indicators: Indicators,
    origins: Indices,
    rng: np.random.Generator,
) -> Matrix:
    """Make rows outside the span of a wide pilot, as new rows would be.

    A dense row keeps its common factors. The rest is put together from many rows, one set of
    related columns at a time, so tails and local correlation stay. A sparse row cannot be split
    like that. It swaps whole sets, as often as a pilot's row lies outside the span of the others.
    """
    n_rows = X.shape[0]
    if sparse.issparse(X):
        some = design.Z[:: -(-n_rows // _MOST_ROWS)]
        kernel = (some @ some.T).toarray()
        novelty = np.mean(1 / _inverse(kernel).diagonal()) / kernel.diagonal().mean()
        sets = _related_sets(design, indicators, X.shape[1])
        parts = []
        for columns in sets:
            swapped = rng.random(len(origins)) < novelty
            donors = np.where(swapped, rng.integers(n_rows, size=len(origins)), origins)
            parts.append(X[:, columns].tocsr()[donors].tocsc())
        return sparse.hstack(parts, format="csc")[:, np.argsort(np.concatenate(sets))]
    factors, centred = _common_factors(design), X - X.mean(axis=0)
    novel = centred - factors @ (factors.T @ centred)
    by_column = (X - novel).T.take(origins, axis=1)
    for columns in _related_sets(design, indicators, X.shape[1]):
        donors = rng.integers(n_rows, size=len(origins))
        by_column[columns] += novel.T[columns].take(donors, axis=1)
    return by_column.T


def _common_factors(design: Standardised) -> Floats:
    """Return the principal components clear of the noise, by Gavish and Donoho's rule."""
    values, vectors = symmetric_eigen(design.kernel)
    margin = np.polyval([0.56, -0.95, 1.82, 1.43], len(values) / len(design.columns))
    return vectors[:, values > max(margin**2 * np.median(values), 1e-13 * values[-1])]


def _inverse(kernel: Floats) -> Floats:
    values, vectors = symmetric_eigen(kernel)
    return np.asarray((vectors / np.maximum(values, 1e-12 * values[-1])) @ vectors.T)


def _related_sets(design: Standardised, indicators: Indicators, n_columns: int) -> list[Indices]:
    """Cut the columns into sets that keep each with its category and its most correlated column."""
    n_rows, nearest = design.Z.shape[0], np.arange(n_columns)
    if not design.is_sparse:  # a few shared rows make any two sparse columns look correlated
        nearest[design.columns] = design.columns[_most_correlated(design.Z)]
    for category in indicators.categories:
        nearest[category.columns] = category.columns[0]
    links = sparse.coo_array(
        (np.ones(n_columns), (np.arange(n_columns), nearest)), (n_columns,) * 2
    )
    clusters = connected_components(links, directed=False)[1]
    sizes = np.bincount(clusters)
    labels = ((np.cumsum(sizes) - sizes) // max(n_rows // _ROWS_A_COLUMN, 1))[clusters]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _most_correlated(Z: Floats) -> Indices:
    """Return the column most correlated with each, or itself if none is by more than chance."""
    n_rows, width = Z.shape
    unit = (Z / np.linalg.norm(Z, axis=0)).astype(np.float32)
    by_chance = np.sqrt(4 * np.log(width) / n_rows)  # the largest among all the pairs
    step, nearest = max(_BLOCK_ENTRIES // width, 1), []
    for start in range(0, width, step):
        poll()
        correlations = np.abs(unit[:, start : start + step].T @ unit)
        np.fill_diagonal(correlations[:, start:], by_chance)
        nearest.append(correlations.argmax(axis=1))
    return np.concatenate(nearest)
