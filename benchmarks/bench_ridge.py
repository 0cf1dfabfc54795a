"""Ridge paths on nearly square tables: sparse beside dense, and the memory of dense."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from workloads import autoregressive, synthetic

import regscale as rs


@pytest.mark.parametrize(
    ("shape", "density", "rounds"),
    [
        ((2100, 2100), 0.01, 3),
        ((2100, 2300), 0.2, 3),
        ((2500, 2100), 0.01, 3),
        ((2100, 2100), 0.003, 1),  # so ill-conditioned that both forms need the SVD
    ],
)
def test_sparse_beside_dense(compare, shape, density, rounds):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=shape) * (rng.random(shape) < density)
    X, y = sparse.csr_array(dense), dense[:, :50].sum(axis=1) + rng.normal(size=shape[0])
    paths = {}
    compare(
        lambda: paths.update(sparse=rs.ridge_path(X, y)),
        lambda: paths.update(dense=rs.ridge_path(dense, y)),
        at_least=1 / 1.2,
        rounds=rounds,
        peer_rounds=rounds,
    )
    largest = np.abs(paths["dense"].coefs).max()
    np.testing.assert_allclose(paths["sparse"].coefs, paths["dense"].coefs, atol=1e-6 * largest)


@pytest.mark.parametrize("shape", [(2000, 2000), (2100, 2000)])
def test_memory_of_a_dense_path(benchmark, shape):
    table = synthetic(autoregressive, *shape, 50)
    tracemalloc.start()
    benchmark.pedantic(rs.ridge_path, (table.X, table.y), rounds=1)
    extra = tracemalloc.get_traced_memory()[1] / table.X.nbytes
    tracemalloc.stop()
    print(f"\npeak extra memory: {extra:.2f} x the size of X")
    assert extra <= 4
