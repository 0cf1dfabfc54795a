"""Other losses beside least squares, and how their time grows."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from workloads import autoregressive, load, logistic, scaled_signal, scattered

import regscale as rs


def test_huber_cv_beside_lasso_cv(compare):
    rng = np.random.default_rng(0)
    tables = [rng.standard_normal((100, 50)) for _ in range(5)]
    tables = [(X, X[:, :5] @ rng.standard_normal(5) + rng.standard_t(2, 100)) for X in tables]
    compare(
        lambda: [rs.HuberCV(l1_ratio=1).fit(X, y) for X, y in tables],
        lambda: [rs.LassoCV().fit(X, y) for X, y in tables],
        at_least=1 / 12,
    )


def test_huber_path_beside_lasso_path(compare):
    tall = load("tall")
    y = tall.y + tall.y.std() * np.random.default_rng(0).standard_t(2, len(tall.y))
    compare(
        lambda: rs.huber_path(tall.X, y, l1_ratio=1),
        lambda: rs.lasso_path(tall.X, y),
        at_least=1 / 15,
        rounds=3,
    )


def test_sparse_logistic_time_grows_no_faster_than_the_rows(compare):
    small, large = (logistic(scattered, rows, 1000, 20, density=0.01) for rows in (20_000, 200_000))
    compare(
        lambda: rs.lasso_path(large.X, large.y, family="binomial"),
        lambda: rs.lasso_path(small.X, small.y, family="binomial"),
        at_least=1 / 10,
        rounds=2,
    )


TARGETS = {
    "gaussian": lambda rng, eta: rng.normal(eta),
    "binomial": lambda rng, eta: rng.logistic(eta) > 0,
    "multinomial": lambda rng, eta: np.digitize(rng.logistic(eta), [-1, 0, 1]),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "gamma": lambda rng, eta: rng.gamma(2, np.exp(eta)),
    "tweedie": lambda rng, eta: rng.gamma(rng.poisson(np.exp(eta / 2)), np.exp(eta / 2)),
    "negative_binomial": lambda rng, eta: rng.poisson(rng.exponential(np.exp(eta))),
    "cox": lambda rng, eta: np.column_stack(
        [rng.exponential(np.exp(-eta)), rng.random(len(eta)) < 0.7]
    ),
}


@pytest.mark.parametrize("family", TARGETS)
def test_ten_times_the_rows(compare, family):
    """A path's time, and the memory of a single fit beside an X of 240 MB."""
    rng = np.random.default_rng(0)
    X = np.ascontiguousarray(autoregressive(rng, 300_000, 100))
    y = TARGETS[family](rng, scaled_signal(rng, X, 20, 0.8))
    compare(
        lambda: rs.lasso_path(X, y, family=family),
        lambda: rs.lasso_path(X[:30_000], y[:30_000], family=family),
        at_least=1 / 15,
        rounds=2,
    )
    for path, alpha in (rs.lasso_path, 0.003), (rs.ridge_path, 1):
        tracemalloc.start()
        path(X, y, family=family, alphas=[alpha])
        share = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        print(f"\n{family} {path.__name__}: {share:.2f} times X")
        assert share <= 0.5


@pytest.mark.parametrize(("n", "density"), [(2000, 0.01), (400, 0.005)])
def test_hashed_columns_beside_those_in_use(compare, n, density):
    small = logistic(scattered, n, 3000, 30, density=density)
    X = small.X.tocsr()
    places = np.sort(np.random.default_rng(0).choice(2**20, X.shape[1], replace=False))
    hashed = sparse.csr_array((X.data, places[X.indices], X.indptr), (X.shape[0], 2**20))
    compare(
        lambda: rs.LassoCV().fit(hashed, small.y),
        lambda: rs.LassoCV().fit(X, small.y),
        at_least=1 / 1.3,
        rounds=3,
    )


def test_a_logistic_path_on_four_gigabytes_of_chunks():
    """The chunks are drawn afresh in every pass, so none is ever stored."""
    import dask
    import dask.array as da

    rows, count, p, reads = 50_000, 100, 100, []
    coef = np.where(np.arange(p) < 20, np.random.default_rng(0).standard_normal(p) / 2.2, 0)

    def draw(number):
        reads.append(number)
        rng = np.random.default_rng(number)
        X = np.sqrt(12) * (rng.random((rows, p)) - 0.5)
        return X, X @ coef - 0.5 > rng.logistic(size=rows)

    parts = [dask.delayed(draw, nout=2)(number) for number in range(count)]
    X = da.concatenate([da.from_delayed(X, (rows, p), float) for X, _ in parts])
    y = da.concatenate([da.from_delayed(y, (rows,), bool) for _, y in parts])
    tracemalloc.start()
    path = rs.lasso_path(X, y, family="binomial")
    peak, passes = tracemalloc.get_traced_memory()[1], reads.count(0)
    tracemalloc.stop()
    loaded = rs.lasso_path(*dask.compute(X, y), family="binomial", alphas=path.alphas)
    error = np.abs(path.coefs - loaded.coefs).max() / np.abs(loaded.coefs).max()
    print(f"{passes} passes, {peak / 1e6:.0f} MB, coefficients within {error:.1e}")
    assert passes <= 12
    assert peak < 1e9
    assert error < 2e-3
