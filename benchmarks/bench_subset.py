"""Best subset: a whole path beside one size of abess, and the time to prove every size."""

import numpy as np
import pytest
from workloads import autoregressive, synthetic

import regscale as rs


@pytest.mark.parametrize(("shape", "size"), [((1000, 5000), 20), ((500, 10_000), 15)])
def test_the_path_beside_one_size_of_abess(compare, shape, size):
    abess = pytest.importorskip("abess")
    table, peer = synthetic(autoregressive, *shape, size), abess.LinearRegression(support_size=size)
    X, y = table.X, table.y
    compare(lambda: rs.subset_path(X, y, max_size=size), lambda: peer.fit(X, y), at_least=3)
    path = rs.subset_path(X, y, max_size=size)
    ours = y - X @ path.coefs[size] - path.intercepts[size]
    assert ours @ ours <= np.sum((y - peer.predict(X)) ** 2) * (1 + 1e-12)


@pytest.mark.parametrize("n_columns", [30, 40])
@pytest.mark.parametrize("signal", ["ten", "none", "equal"])
def test_proof(benchmark, n_columns, signal):
    """Independent columns that all matter equally are the hardest: no subset stands out."""
    table, rng = synthetic(autoregressive, 500, n_columns, 10), np.random.default_rng(0)
    X, y = table.X, table.y if signal == "ten" else rng.normal(size=500)
    if signal == "equal":
        X = rng.normal(size=X.shape)
        y = X.sum(axis=1) + 3 * y
    path = benchmark.pedantic(rs.subset_path, (X, y), rounds=3)
    seconds = benchmark.stats.stats.min
    print(
        f"\n{n_columns} columns, {signal}: {path.exact[1:].sum()} sizes proved in {seconds:.3f} s"
    )
    assert n_columns > 30 or (path.exact.all() and seconds < 1)
