"""What every estimator must do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from elastic_net_oracle import regression
from estimator_table import ESTIMATORS, REGRESSORS, each_of, every_estimator, every_regressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import regscale as rs


def problem(estimator, seed, n, p):
    """Rows whose target the estimator can fit."""
    X, y = regression(seed, n, p)
    return (X, y) if type(estimator).__name__ in REGRESSORS else (X, 1.0 + (y > np.median(y)))


def exceptions(estimator):
    if not isinstance(estimator, rs.EarlyStoppingRegressor | rs.TermExpander):
        return {}
    reason = "a random split sends a weighted row to one side, and its copies to both"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [*ESTIMATORS.values(), rs.TermExpander("pairs", cv=2)], expected_failed_checks=exceptions
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_regressor
def test_pipeline_search_pickle_and_column_names(estimator):
    X, y = regression(0, 60, 3, noise=0.3)
    X = pd.DataFrame(X, columns=list("abc"))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), clone(estimator))
    option = f"{pipeline.steps[-1][0]}__fit_intercept"
    search = GridSearchCV(pipeline, {option: [False, True]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {option: True}
    assert search.score(X, y) > 0.8
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abc")
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    with pytest.raises(ValueError, match="same order"):
        search.best_estimator_[-1].predict(X[list("cba")])


@every_estimator
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.coo_array])
def test_large_means_and_read_only_input_change_nothing(estimator, form):
    X, y = problem(estimator, 1, 41, 3)
    shifted = form(X + 1e8)
    (shifted.data if sparse.issparse(shifted) else shifted).flags.writeable = False
    y.flags.writeable = False
    expected = clone(estimator).fit(X, y)
    fitted = clone(estimator).fit(shifted, y)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-5)
    assert_allclose(fitted.predict(shifted), expected.predict(X), atol=1e-4)


@every_regressor
def test_constant_target_and_column(estimator):
    X, _ = regression(2, 30, 3)
    X[:, 1] = 0.1
    fitted = clone(estimator).fit(X, np.full(30, 7.0))
    assert not fitted.coef_.any()
    assert fitted.intercept_ == pytest.approx(7)


def spoilt(array, value):
    array = array.copy()
    array.flat[3] = value
    return array


BAD_INPUT = {
    "X contains NaN": lambda X, y: (spoilt(X, np.nan), y),
    "X contains inf": lambda X, y: (spoilt(X, np.inf), y),
    "X has masked": lambda X, y: (np.ma.masked_less(X, 0), y),
    "X cannot be used.*0 sample": lambda X, y: (X[:0], y[:0]),
    "y contains NaN": lambda X, y: (X, spoilt(y, np.nan)),
    "y must have one (value|label) for each row": lambda X, y: (X, y[1:]),
    "sample_weight must not be negative": lambda X, y: (X, y, spoilt(y**2, -1)),
}


@every_estimator
@pytest.mark.parametrize("shape", [(20, 3), (12, 140)])
def test_bad_input_is_refused_by_name(estimator, shape):
    X, y = problem(estimator, 3, *shape)
    for message, spoil in BAD_INPUT.items():
        with pytest.raises(ValueError, match=message):
            clone(estimator).fit(*spoil(X, y))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (rs.Lasso, "alpha", -1),
        (rs.Lasso, "penalty_factor", [1, 1]),
        (rs.Lasso, "selection", "greedy"),
        (rs.ElasticNet, "l1_ratio", 2),
        (rs.Ridge, "alpha", [1, 2]),
        (rs.Ridge, "alpha", np.nan),
        (rs.Ridge, "solver", "lu"),
        (rs.LassoCV, "cv", 21),
        (rs.LassoCV, "rule", "2se"),
        (rs.LassoCV, "scoring", "best"),
        (rs.LassoCV, "eps", 0),
        (rs.LassoCV, "eps", 2),
        (rs.LassoCV, "n_alphas", 0),
        (rs.ElasticNetCV, "l1_ratio", []),
        (rs.RidgeCV, "alphas", [1, -1]),
        (rs.RidgeCV, "scoring", "best"),
        (rs.Huber, "delta", 0),
        (rs.LaplaceRegressor, "alpha", -1),
        (rs.BayesianLinearRegression, "noise_variance", 0),
        (rs.BayesianLinearRegression, "prior_mean", [0, 0]),
        (rs.BayesianLinearRegression, "prior_covariance", [[1, 2, 0], [2, 1, 0], [0, 0, 1]]),
        (rs.BayesianLinearRegression, "prior_covariance", [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]),
        (rs.EarlyStoppingRegressor, "learning_rate", 3),
        (rs.EarlyStoppingRegressor, "validation_fraction", 0.99),
    ],
)
def test_bad_parameters_are_refused_by_name(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(*regression(0, 20, 3))


@each_of("Lasso", "ElasticNet", "Ridge", "LassoCV", "ElasticNetCV", "RidgeCV by folds")
def test_a_summary_stands_for_the_rows(estimator):
    X, y = regression(0, 600, 4)
    fitted = clone(estimator).fit(rs.summarize([(X, y)], random_state=0))
    name = type(estimator).__name__.removesuffix("CV")
    expected = getattr(rs, name)(getattr(fitted, "alpha_", None) or fitted.alpha).fit(X, y)
    assert_allclose(fitted.predict(X), expected.predict(X), atol=1e-3)


@each_of(
    "RidgeCV",
    "Huber",
    "HuberCV",
    "LaplaceRegressor",
    "BayesianLinearRegression",
    "EarlyStoppingRegressor",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "GammaRegressor",
    Ridge_by_QR=rs.Ridge(solver="qr"),
)
def test_what_needs_rows_refuses_a_summary(estimator):
    with pytest.raises(TypeError, match=r"X is a summary.* but .*row"):
        clone(estimator).fit(rs.summarize([regression(0, 600, 4)]))
