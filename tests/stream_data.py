"""Tables, ways to cut them, and comparisons of summaries."""

from itertools import pairwise

import numpy as np
from numpy.testing import assert_allclose


def table(n_rows=3000, n_columns=4, mean=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X + mean, X @ np.linspace(2, 0, n_columns) + rng.normal(size=n_rows) + mean


def cut(edges, *arrays):
    edges = [0, *sorted(edges), arrays[0].shape[0]]
    return [tuple(array[a:b] for array in arrays) for a, b in pairwise(edges)]


def blocks(summary):
    return [block for level in summary.levels for block in level]


def assert_same_blocks(actual, expected, tolerance=1e-8):
    for ours, theirs in zip(blocks(actual), blocks(expected), strict=True):
        assert ours.n_rows == theirs.n_rows
        assert abs(ours.weight - theirs.weight) <= tolerance * theirs.weight
        assert np.abs(ours.mean - theirs.mean).max() <= tolerance
        assert np.abs(ours.scatter - theirs.scatter).max() <= tolerance * theirs.weight


def assert_stands_for(summary, X, y, weights=None):
    """Pool the blocks by the law of total covariance, and compare with NumPy on the rows."""
    Z = np.column_stack([X, y])
    shares = np.array([block.weight for block in blocks(summary)])
    means = np.array([block.mean for block in blocks(summary)])
    within = sum(block.scatter for block in blocks(summary)) / shares.sum()
    between = np.cov(means.T, aweights=shares, bias=True)
    assert summary.n_rows == len(y)
    assert_allclose(shares.sum(), len(y) if weights is None else weights.sum())
    assert_allclose(np.average(means, 0, shares), np.average(Z, 0, weights), 1e-13, 1e-12)
    assert_allclose(within + between, np.cov(Z.T, aweights=weights, bias=True), 0, 1e-8)
