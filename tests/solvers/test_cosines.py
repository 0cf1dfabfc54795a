import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import regscale as rs
from regscale._ext import panels
from regscale._ext.screening import EntryLevels
from regscale.solvers.cosines import Cosines, QuantisedCosines

needs_tiles = pytest.mark.skipif(not panels.HAS_PANELS, reason="16-bit products need AVX2 or NEON")
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=0)[::-2, ::-1]]


def true_cosines(columns, residuals):
    lengths = np.outer(np.linalg.norm(residuals, axis=1), np.linalg.norm(columns, axis=0))
    return residuals @ columns / np.where(lengths > 0, lengths, 1)


def quantised(X, mean, roots):
    columns = (X - mean) * roots[:, None]
    return QuantisedCosines(X, mean, np.linalg.norm(columns, axis=0), roots), columns


@needs_tiles
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (37, 211), (256, 16), (777, 35)])
def test_quantised_cosines_are_within_their_margin(layout, dtype, shape):
    rng, (n, p) = np.random.default_rng(0), shape
    X = (rng.standard_t(1, size=shape) + 100) * 10 ** rng.uniform(-15, 15, p)
    X[:, 3::7] = 5.0
    X = layout(X.astype(dtype))
    cosines, columns = quantised(X, X[0].astype(float), rng.random(n) * (rng.random(n) < 0.9))
    for count in (19, 1, 8):
        residuals = rng.normal(size=(count, n)) * 10 ** rng.uniform(-100, 100, (count, 1))
        residuals[0], residuals[1::5] = -columns[:, -1], 0
        found = cosines(residuals)
        assert found.margin < 5e-4
        assert_allclose(found.lengths, np.linalg.norm(residuals, axis=1))
        assert_allclose(found.values[:, :p], true_cosines(columns, residuals), 0, found.margin)


@needs_tiles
def test_the_margin_holds_when_every_entry_rounds_the_same_way():
    """Nearly flat columns share one rounding error, which a flat residual adds up."""
    X = np.ones((256, 400))
    X[0] = np.linspace(0, 12, 400)
    cosines, columns = quantised(X, np.zeros(400), np.ones(256))
    found = cosines(columns.T[::10].copy())
    error = np.abs(found.values[:, :400] - true_cosines(columns, columns.T[::10])).max()
    assert found.margin / 2 < error <= found.margin


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("density", [0, 0.1])
def test_sparse_cosines_match_numpy(index, density):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(30, 50)) * (rng.random((30, 50)) < density)
    X, norms = sparse.csc_array(dense), np.linalg.norm(dense, axis=0)
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    residuals = rng.normal(size=(11, 30))
    found = Cosines.of_sparse(X, residuals, 1 / np.where(norms > 0, norms, np.inf))
    assert_allclose(found.values, true_cosines(dense, residuals), 0, found.margin)


@pytest.mark.parametrize(("positive", "in_blocks"), [(False, False), (True, False), (False, True)])
def test_entry_levels_are_the_dual_norms(positive, in_blocks):
    rng, p = np.random.default_rng(0), 1100
    cosines = rng.uniform(-1, 1, (4, 3, p)).astype(np.float32)
    factors, reach, blocks = rng.random((4, 3, 1)), rng.random(p), rng.integers(200, size=p)

    def dual_norm(minus_gradient):
        if in_blocks:
            return np.array(
                [np.linalg.norm((minus_gradient * reach)[:, blocks == b]) for b in blocks]
            )
        return (
            np.maximum(minus_gradient if positive else abs(minus_gradient), 0).max(axis=0) * reach
        )

    levels = EntryLevels(reach, blocks if in_blocks else None, 3, positive)
    given, found = (cosines.reshape(12, p), factors.ravel()), np.empty(p)
    levels.find(*given, 0, True, found)
    assert_allclose(found, dual_norm((cosines * factors).sum(axis=0)))
    errors = rng.choice([-0.01, 0.01], cosines.shape)
    highest = np.max([dual_norm(each) for each in (cosines + errors) * factors], axis=0)
    levels.find(*given, 0.01, False, found)
    assert (found >= highest * (1 - 1e-12)).all()


def test_columns_closer_to_entering_than_the_margin_are_not_missed():
    """Each column has near copies, whose cosines 16 bits cannot tell from its own."""
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(80, 100)), 8, axis=1) + 1e-5 * rng.normal(size=(80, 800))
    y = X[:, ::80] @ rng.normal(size=10) + rng.normal(size=80)
    path = rs.lasso_path(X, y, tol=1e-10)
    residuals = y[:, None] - X @ path.coefs.T - path.intercepts
    assert (np.abs(X.T @ residuals).max(axis=0) / 80 <= path.alphas * (1 + 1e-8)).all()
