"""Other losses beside least squares, and how their time grows."""

import numpy as np
import pytest
from workloads import autoregressive, load, logistic, scattered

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
    y = tall.y + 2 * np.random.default_rng(0).standard_t(2, len(tall.y))
    compare(
        lambda: rs.huber_path(tall.X, y, l1_ratio=1),
        lambda: rs.lasso_path(tall.X, y),
        at_least=1 / 15,
        rounds=3,
    )


@pytest.mark.parametrize(
    ("design", "n", "p", "shape"),
    [(autoregressive, 50_000, 100, {}), (scattered, 20_000, 1000, {"density": 0.01})],
    ids=["dense", "sparse"],
)
def test_logistic_time_grows_no_faster_than_the_rows(compare, design, n, p, shape):
    small, large = (logistic(design, rows, p, 20, **shape) for rows in (n, 10 * n))
    compare(
        lambda: rs.lasso_path(large.X, large.y, family="binomial"),
        lambda: rs.lasso_path(small.X, small.y, family="binomial"),
        at_least=1 / 10,
        rounds=2,
    )
