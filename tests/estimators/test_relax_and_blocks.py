"""The relaxed lasso and the group lasso, in the estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, cross_val_score

import regscale as rs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 8))
ETA = 0.8 * X[:, 0] - 0.5 * X[:, 3]
NUMBERS, COUNTS = ETA + RNG.normal(size=200), RNG.poisson(np.exp(ETA))
AMOUNTS, CLASSES = RNG.gamma(3, np.exp(ETA) / 3), ETA + RNG.logistic(size=200) > 0
TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
# Each with its target, its unpenalised peer, and the power of the mean that divides a residual.
CASES = [
    (rs.Lasso(0.2), NUMBERS, linear_model.LinearRegression(), 0),
    (rs.ElasticNet(0.2, l1_ratio=1), NUMBERS, linear_model.LinearRegression(), 0),
    (
        rs.PoissonRegressor(alpha=0.3, l1_ratio=1),
        COUNTS,
        linear_model.PoissonRegressor(alpha=0, **TIGHT),
        0,
    ),
    (
        rs.GammaRegressor(alpha=0.2, l1_ratio=1),
        AMOUNTS,
        linear_model.GammaRegressor(alpha=0, **TIGHT),
        1,
    ),
    (
        rs.LogisticRegression(C=0.08, l1_ratio=1),
        CLASSES,
        linear_model.LogisticRegression(C=1e12, **TIGHT),
        0,
    ),
]
each_case = pytest.mark.parametrize(
    ("model", "y", "peer", "power"), CASES, ids=[type(case[0]).__name__ for case in CASES]
)


@each_case
def test_relax_moves_toward_the_refit(model, y, peer, power):
    plain, relaxed = (clone(model).set_params(relax=r).fit(X, y).coef_.ravel() for r in (0, 0.75))
    support, expected = plain != 0, 0.25 * plain
    assert 0 < support.sum() < 8
    expected[support] += 0.75 * clone(peer).fit(X[:, support], y).coef_.ravel()
    assert_allclose(relaxed, expected, atol=1e-3)


@each_case
def test_blocks_meet_their_optimality_conditions(model, y, peer, power):
    fitted = clone(model).set_params(blocks=list("aabbccdd"), tol=1e-10).fit(X, y)
    if is_classifier(model):
        mean, alpha = fitted.predict_proba(X)[:, 1], 1 / (len(y) * model.C)
    else:
        mean, alpha = fitted.predict(X), model.alpha
    pull = (X.T @ ((y - mean) / mean**power) / (len(y) * alpha * np.sqrt(2))).reshape(4, 2)
    coef = fitted.coef_.reshape(4, 2)
    norms = np.linalg.norm(coef, axis=1)
    assert 0 < np.count_nonzero(norms) < 4
    assert_allclose(pull[norms > 0], coef[norms > 0] / norms[norms > 0, None], atol=1e-3)
    assert (np.linalg.norm(pull, axis=1) < 1.001).all()


@pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
@pytest.mark.parametrize("blocks", [None, list("aabbccdd")])
@pytest.mark.parametrize(
    ("search", "case", "name", "grid", "scoring"),
    [
        (rs.LassoCV(), 0, "alpha", [0.3, 0.2], "neg_mean_squared_error"),
        (rs.ElasticNetCV(l1_ratio=[1]), 1, "alpha", [0.3, 0.2], "r2"),
        (rs.PoissonRegressorCV(l1_ratio=1), 2, "alpha", [0.5, 0.3], "neg_mean_poisson_deviance"),
        (rs.LogisticRegressionCV(l1_ratios=[1]), 4, "C", [0.1, 0.15], "neg_log_loss"),
    ],
)
def test_cross_validation_chooses_relax(search, case, name, grid, scoring, blocks):
    (single, y, *_), shares, shared = CASES[case], [0, 1, 0.5], {"blocks": blocks, "tol": 1e-10}
    search = clone(search).set_params(relax=shares, cv=KFold(2), scoring=scoring, **shared)
    search.set_params(**{f"{name}s": grid}).fit(X, y)

    def model(relax, value):
        return clone(single).set_params(relax=relax, **{name: value}, **shared)

    scores = {
        (relax, value): cross_val_score(
            model(relax, value), X, y, cv=KFold(2), scoring=scoring
        ).mean()
        for relax in shares
        for value in grid
    }
    chosen = search.relax_, np.ravel(getattr(search, f"{name}_"))[0]
    assert chosen[0] > 0
    assert scores[chosen] == pytest.approx(max(scores.values()))
    assert_allclose(search.coef_, model(*chosen).fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rs.Lasso(relax=[0, 1]), "one number"),
        (rs.LogisticRegression(relax=1), "need an L1 penalty"),
        (rs.LogisticRegression("l1", solver="liblinear", blocks=range(8)), "liblinear"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, CLASSES)
