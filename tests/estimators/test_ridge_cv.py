import numpy as np
import pytest
from elastic_net_oracle import regression
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
ALPHAS = np.array([1, 1e3, 1e-3, 10, 0.1])


def refit_without_each_row(X, y, weights, alpha, factor):
    """Predict each row by least squares on the others, with the penalty as virtual rows."""
    predictions = []
    for row in range(len(y)):
        kept = np.where(np.arange(len(y)) == row, 0, weights)
        mean, level = kept @ X / kept.sum(), kept @ y / kept.sum()
        rows = np.vstack([np.sqrt(kept)[:, None] * (X - mean), np.diag(np.sqrt(alpha * factor))])
        target = np.append(np.sqrt(kept) * (y - level), np.zeros(len(factor)))
        scale = np.linalg.norm(rows, axis=0) if alpha else np.ones(len(factor))
        coef = np.linalg.lstsq(rows / scale, target, rcond=1e-13)[0] / scale
        predictions.append(level + (X[row] - mean) @ coef)
    return np.array(predictions)


def rare_category(X):
    return np.column_stack([X, np.arange(len(X)) == 4])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(25, 4), (12, 11), (12, 30)])
@pytest.mark.parametrize(
    "change", [np.asarray, rare_category, lambda X: X * np.logspace(0, 6, X.shape[1])]
)
@pytest.mark.parametrize("free", [0, 1])
def test_leave_one_out_equals_refitting(form, shape, change, free):
    X, y = regression(0, *shape)
    X = change(X)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    weights[1] = 0
    factor = np.where(np.arange(X.shape[1]) < free, 0.0, 1.0)
    alphas = [1e-8, 0.1, 1e6]
    options = {"scoring": "neg_mean_squared_error", "store_cv_results": True}
    ours = rs.RidgeCV(alphas, penalty_factor=factor, **options).fit(form(X), y, weights)
    expected = np.array([refit_without_each_row(X, y, weights, a, factor) for a in alphas])
    assert_allclose(ours.cv_results_[weights > 0], expected.T[weights > 0], rtol=1e-5)
    risk = np.average((expected - y) ** 2, axis=1, weights=weights)
    assert_allclose(ours.best_score_, -risk.min(), rtol=1e-5)


@pytest.mark.parametrize("shape", [(25, 4), (12, 30)])
def test_leave_one_out_without_a_penalty(shape):
    X, y = regression(0, *shape)
    ours = rs.RidgeCV([0], store_cv_results=True).fit(X, y)
    expected = refit_without_each_row(X, y, np.ones(len(y)), 0, np.ones(shape[1]))
    assert_allclose(ours.cv_results_[:, 0], (expected - y) ** 2, rtol=1e-7)


@pytest.mark.parametrize("shape", [(40, 8), (20, 50)])
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"store_cv_results": True},
        {"fit_intercept": False},
        {"alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error"},
        {"scoring": "r2", "alpha_per_target": True},
        {"scoring": "r2", "cv": 4},
        {"scoring": "neg_mean_squared_error", "cv": 4},
    ],
    ids=str,
)
def test_matches_scikit_learn(shape, several, options):
    X, y = regression(1, *shape)
    y = np.column_stack([y, np.sin(9 * y), X[:, 0]]) if several else y
    ours = rs.RidgeCV(ALPHAS, **options).fit(X, y)
    # scikit-learn fails on alpha_per_target with a scorer and one target, where it means nothing.
    options = options if several else {**options, "alpha_per_target": False}
    peer = linear_model.RidgeCV(ALPHAS, **options).fit(X, y)
    for name in {"alpha_", "best_score_", "coef_", "intercept_", "cv_results_"} & set(vars(peer)):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(peer, name))
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-8)


def test_one_standard_error_rule_over_rows():
    X, y = regression(3, 60, 12)
    ours = rs.RidgeCV(rule="1se", store_cv_results=True).fit(X, y)
    mean = ours.cv_results_.mean(axis=0)
    limit = mean.min() + ours.cv_results_[:, mean.argmin()].std(ddof=1) / np.sqrt(60)
    assert ours.alpha_ == ours.alphas_[mean <= limit].max()


def test_groups_are_not_silently_ignored():
    with pytest.raises(ValueError, match="groups needs cv"):
        rs.RidgeCV().fit(*regression(0, 20, 3), groups=np.arange(20) // 2)
