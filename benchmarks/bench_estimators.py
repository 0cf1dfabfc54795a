"""The estimators beside scikit-learn's, on the tall workload."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn import linear_model
from workloads import load

import regscale as rs


def race(compare, ours, peer, X, y, **options):
    compare(lambda: ours.fit(X, y), lambda: peer.fit(X, y), **options)


def test_lasso_cv(compare):
    tall = load("tall")
    ours, peer = rs.LassoCV(cv=5), linear_model.LassoCV(cv=5)
    race(compare, ours, peer, tall.X, tall.y, at_least=8)
    assert_allclose(ours.mse_path_.mean(axis=1).min(), peer.mse_path_.mean(axis=1).min(), rtol=1e-4)


def test_ridge_cv(compare):
    tall, alphas = load("tall"), np.logspace(-2, 6, 100)
    ours, peer = rs.RidgeCV(alphas), linear_model.RidgeCV(alphas)
    race(compare, ours, peer, tall.X, tall.y, at_least=30)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6)


def test_huber(compare):
    tall = load("tall")
    ours, peer = rs.Huber(), linear_model.HuberRegressor()
    race(compare, ours, peer, tall.X, tall.y, at_least=2)
    # The peer estimates the scale another way, so the two agree only within the sampling error.
    assert_allclose(ours.coef_, peer.coef_, atol=0.02)


def test_huber_beside_laplace(compare):
    """On the first 5000 rows: the linear programme would take minutes on them all."""
    tall = load("tall")
    X, y = np.asfortranarray(tall.X[:5000]), tall.y[:5000]
    race(compare, rs.Huber(), rs.LaplaceRegressor(), X, y, at_least=1)
