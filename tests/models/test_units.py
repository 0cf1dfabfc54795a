from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from regscale import convert_penalty, theory

CONTEXT = {"n": 10, "noise_variance": 4, "y_std": 2, "family": "gaussian"}
# One penalty, worked out by hand in each convention that has both terms.
SAME = {
    "mean_loss": {"l1": 0.2, "l2": 0.6},
    "elastic_net": {"alpha": 0.8, "l1_ratio": 0.25},
    "logistic": {"C": 0.125, "l1_ratio": 0.25},
    "glmnet": {"lambda_": 1.4, "mixing": 1 / 7},
    "rss": {"lambda1": 4, "lambda2": 6},
    "prior": {"l1_strength": 0.5, "l2_strength": 0.75},
}


@pytest.mark.parametrize(("source", "target"), list(product(SAME, SAME)))
def test_every_pair(source, target):
    assert convert_penalty(source, target, **SAME[source], **CONTEXT) == pytest.approx(SAME[target])


def test_scikit_learn_ridge_minimises_the_mean_loss():
    X, y = np.split(np.random.default_rng(0).normal(size=(30, 4)), [3], axis=1)
    ridge = Ridge(**convert_penalty("mean_loss", "ridge", l2=0.3, n=30)).fit(X, y[:, 0])
    assert_allclose(X.T @ (y[:, 0] - ridge.predict(X)) / 30, 0.3 * ridge.coef_)


def test_a_prior_gives_the_posterior_mode():
    x, y = np.ones((10, 1)), np.full(10, 3.0)
    lasso = convert_penalty("prior", "elastic_net", l1_strength=2, **CONTEXT)
    ridge = convert_penalty("prior", "ridge", l2_strength=2, **CONTEXT)
    fitted = ElasticNet(**lasso, fit_intercept=False).fit(x, y)
    assert_allclose(fitted.coef_, theory.l1_map(3, 2, 2, n=10))
    fitted = Ridge(**ridge, fit_intercept=False).fit(x, y)
    assert_allclose(fitted.coef_, theory.l2_map(3, 2, 2, n=10))


def test_only_what_the_penalty_needs_is_required():
    assert convert_penalty("lasso", "glmnet", alpha=3) == {"lambda_": 3, "mixing": 1}
    assert convert_penalty("ridge", "elastic_net", alpha=0) == {"alpha": 0, "l1_ratio": 1}
    with pytest.raises(TypeError, match="y_std is required"):
        convert_penalty("ridge", "glmnet", alpha=3, n=10)


def test_scikit_learn_logistic_regression_minimises_the_mean_loss():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X, y = X[:, :3], X[:, 0] > X[:, 3]
    C = convert_penalty("mean_loss", "logistic", l2=0.3, n=30)["C"]
    fitted = LogisticRegression(C=C, tol=1e-12).fit(X, y)
    assert_allclose(X.T @ (y - fitted.predict_proba(X)[:, 1]) / 30, 0.3 * fitted.coef_[0], 1e-5)


def test_an_infinite_c_is_no_penalty():
    assert convert_penalty("logistic", "lasso", C=np.inf, l1_ratio=0) == {"alpha": 0}
    assert convert_penalty("lasso", "logistic", alpha=0) == {"C": np.inf, "l1_ratio": 1}


def test_glmnet_scales_y_only_in_the_gaussian_family_and_about_zero_without_an_intercept():
    def lambda_(**context):
        return convert_penalty("mean_loss", "glmnet", l2=2, y_std=3, **context)["lambda_"]

    assert lambda_(y_rms=5) == pytest.approx(6)
    assert lambda_(y_rms=5, fit_intercept=False) == pytest.approx(10)
    assert lambda_(family="poisson") == lambda_(family="binomial", fit_intercept=False) == 2
    assert convert_penalty("logistic", "glmnet", C=0.5, l1_ratio=0, n=8)["lambda_"] == 0.25
    with pytest.raises(TypeError, match="y_rms is required"):
        lambda_(fit_intercept=False)


def test_arrays_broadcast():
    result = convert_penalty("lasso", "rss", alpha=[1, 2], n=[[10], [100]])
    assert_allclose(result["lambda1"], [[20, 40], [200, 400]])
    assert result["lambda2"].tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("source", "target", "arguments", "message"),
    [
        ("lasso", "ridge", {"alpha": 1, "n": 5}, "cannot express this penalty's L1"),
        ("ridge", "lasso", {"alpha": 1, "n": 5}, "cannot express this penalty's L2"),
        ("Lasso", "rss", {"alpha": 1}, "source must be one of"),
        ("lasso", None, {"alpha": 1}, "target must be one of"),
        ("glmnet", "lasso", {"lambda_": 1, "alpha": 1}, "takes lambda_ and mixing"),
        ("elastic_net", "lasso", {"alpha": 1}, "takes alpha and l1_ratio"),
        ("logistic", "lasso", {"C": 0, "l1_ratio": 1}, "C must be positive"),
        ("logistic", "lasso", {"C": np.nan, "l1_ratio": 1}, "C contains NaN"),
        ("lasso", "glmnet", {"alpha": 1, "family": "normal"}, "family must be one of"),
        ("rss", "lasso", {}, "got nothing"),
        ("elastic_net", "lasso", {"alpha": 1, "l1_ratio": 2}, "l1_ratio must be at most 1"),
        ("lasso", "rss", {"alpha": -1, "n": 5}, "alpha must not be negative"),
        ("lasso", "rss", {"alpha": 1, "n": 0}, "n must be positive"),
        ("lasso", "rss", {"alpha": [1, 2], "n": [1, 2, 3]}, "do not broadcast"),
    ],
)
def test_refusals(source, target, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        convert_penalty(source, target, **arguments)
