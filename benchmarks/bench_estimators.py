"""The estimators beside scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import log_loss, mean_tweedie_deviance
from workloads import GLM_WORKLOADS, load

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn's own changes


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


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_logistic_cv(compare, l1_ratio):
    """Both penalties race the peer's L2, which is far quicker than its L1."""
    tall, options = load("logistic tall"), {"Cs": 100, "cv": 5, "scoring": "neg_log_loss"}
    ours = rs.LogisticRegressionCV(l1_ratios=[l1_ratio], **options)
    peer = linear_model.LogisticRegressionCV(**options)
    race(compare, ours, peer, tall.X, tall.y, at_least=10, rounds=3, peer_rounds=2)
    assert ours.scores_[1].mean(axis=0).max() >= peer.scores_[1].mean(axis=0).max() - 1e-5


@pytest.mark.parametrize("name", [name for name in GLM_WORKLOADS if name != "Poisson"])
def test_logistic(compare, name):
    data, ours, peer = load(name), rs.LogisticRegression(), linear_model.LogisticRegression()
    X = (
        data.X.tocsr() if sparse.issparse(data.X) else np.ascontiguousarray(data.X)
    )  # as the peer likes
    race(compare, ours, peer, X, data.y)
    our_objective, peer_objective = (
        log_loss(data.y, model.predict_proba(X), normalize=False) + np.sum(model.coef_**2) / 2
        for model in (ours, peer)
    )
    assert our_objective <= peer_objective * (1 + 1e-6)


@pytest.mark.parametrize(("name", "power"), [("PoissonRegressor", 1), ("GammaRegressor", 2)])
def test_log_link(compare, name, power):
    data, ours, peer = load("Poisson"), getattr(rs, name)(), getattr(linear_model, name)()
    y = data.y + (power == 2)
    race(compare, ours, peer, data.X, y)
    our_objective, peer_objective = (
        mean_tweedie_deviance(y, model.predict(data.X), power=power) + model.coef_ @ model.coef_
        for model in (ours, peer)
    )
    assert our_objective <= peer_objective * (1 + 1e-6)
