"""Lasso, ElasticNet, Ridge and their CV classes, against scikit-learn and known values."""

import numpy as np
import pytest
from elastic_net_oracle import H_TARGET, H, plain_risk, regression
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.preprocessing import PolynomialFeatures

import regscale as rs

TIGHT = {"tol": 1e-13, "max_iter": 10**6}


@pytest.mark.parametrize(
    ("estimator", "slopes"),
    [
        (rs.Lasso(1), [2, -1, 0]),
        (rs.Ridge(8), [1.5, -1, 0.25]),
        (rs.ElasticNet(2, l1_ratio=0.5), [1, -0.5, 0]),
        (rs.Lasso(0), [3, -2, 0.5]),
        (rs.Ridge(0), [3, -2, 0.5]),
        (rs.ElasticNet(1, l1_ratio=0), [1.5, -1, 0.25]),
        (rs.Lasso(1, penalty_factor=[1, 1, 0]), [2, -1, 0.5]),
        (rs.Ridge(8, penalty_factor=[1, 1, 0]), [1.5, -1, 0.5]),
        (rs.Ridge(8, positive=True), [1.5, 0, 0.25]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", [np.int8, np.float32, sparse.csc_matrix, np.ndarray.tolist])
def test_orthogonal_design(estimator, slopes, form):
    estimator.fit(form(H), H_TARGET)
    assert_allclose([estimator.intercept_, *estimator.coef_], [10, *slopes], atol=1e-12)


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "Ridge"])
@pytest.mark.parametrize("shape", [(50, 8), (20, 150)])
@pytest.mark.parametrize("columns", [None, 1, 3])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_coefficients_and_shapes_match_scikit_learn(name, shape, columns, options):
    X, y = regression(0, *shape, density=0.6)
    y = y if columns is None else np.column_stack([y, -y, X[:, 0] + y])[:, :columns]
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    peer = getattr(linear_model, name)(0.1, **options, **TIGHT).fit(X, y, weights)
    # scikit-learn's positive ridge is a quasi-Newton method, which stops short.
    atol = 1e-4 if name == "Ridge" and "positive" in options else 1e-6
    for form in (np.asarray, sparse.csr_array):
        ours = getattr(rs, name)(0.1, **options, **TIGHT).fit(form(X), y, weights)
        assert_allclose(ours.coef_, peer.coef_, atol=atol)
        assert_allclose(ours.intercept_, peer.intercept_, atol=atol)
        assert ours.coef_.shape == peer.coef_.shape
        assert ours.predict(X).shape == peer.predict(X).shape


def test_published_order_of_entry_on_diabetes():
    X, y = load_diabetes(return_X_y=True)
    supports = [
        set(np.flatnonzero(rs.Lasso(total / len(y), tol=1e-12).fit(X, y).coef_) + 1)
        for total in (949.4353, 949.4352, 800, 400, 200)
    ]
    assert supports == [set(), {3}, {3, 9}, {3, 9, 4}, {3, 9, 4, 7}]


@pytest.mark.parametrize(
    "estimator",
    [rs.Lasso(0), *(rs.Ridge(0, solver=name) for name in ("auto", "cholesky", "qr", "svd"))],
    ids=repr,
)
def test_degree_ten_polynomial_is_recovered_where_the_normal_equations_fail(estimator):
    X = PolynomialFeatures(10).fit_transform(np.linspace(0, 1, 100)[:, None])
    truth = np.random.default_rng(0).normal(size=11)
    estimator.fit(X[:, 1:], X @ truth)
    assert_allclose([estimator.intercept_, *estimator.coef_], truth, atol=1e-6, rtol=0)
    assert np.abs(np.linalg.solve(X.T @ X, X.T @ (X @ truth)) - truth).max() > 1e-5


@pytest.mark.parametrize("solver", ["cholesky", "qr", "svd"])
def test_ridge_uses_the_solver_asked_for_with_an_alpha_for_each_target(solver):
    X, y = regression(0, 40, 5)
    Y, alphas = np.column_stack([y, y**2, -y]), np.array([3, 0.1, 3])
    ours = rs.Ridge(alphas, solver=solver).fit(X, Y)
    assert ours.solver_ == solver
    assert_allclose(ours.coef_, linear_model.Ridge(alphas).fit(X, Y).coef_)


def test_warm_start_begins_at_the_last_solution_and_ends_at_the_new_one():
    X, y = regression(0, 40, 30, shared=2)
    lasso = rs.Lasso(0.01, warm_start=True, tol=1e-10)
    first, passes = lasso.fit(X, y).coef_, lasso.n_iter_
    kept = first.copy()
    assert lasso.fit(X, y).n_iter_ < passes
    lasso.set_params(alpha=0.1).fit(X, y)
    assert_allclose(lasso.coef_, rs.Lasso(0.1, tol=1e-10).fit(X, y).coef_, atol=1e-8)
    assert (first == kept).all()


def test_a_fit_that_runs_out_of_passes_warns():
    with pytest.warns(rs.ConvergenceWarning):
        rs.Lasso(1e-3, max_iter=1, tol=1e-12).fit(*regression(0, 40, 30, shared=2))


@pytest.mark.parametrize(
    ("name", "options"), [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.2, 0.9, 1]})]
)
@pytest.mark.parametrize("alphas", [15, [0.03, 3, 0.3, 0.003]])
def test_cross_validation_matches_scikit_learn(name, options, alphas):
    X, y = regression(1, 80, 20)
    ours = getattr(rs, name)(alphas=alphas, n_jobs=2, **options, **TIGHT).fit(X, y)
    peer = getattr(linear_model, name)(**options, **TIGHT)
    count_name = "n_alphas" if "n_alphas" in peer.get_params() and alphas == 15 else "alphas"
    peer.set_params(**{count_name: alphas}).fit(X, y)
    for attribute in ("alpha_", "alphas_", "mse_path_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, attribute), getattr(peer, attribute), atol=1e-6)
    assert ours.l1_ratio_ == getattr(peer, "l1_ratio_", 1)


GROUPS = np.arange(60) // 4


@pytest.mark.parametrize(
    ("cv", "groups", "splitter"),
    [
        (3, GROUPS, GroupKFold(3)),
        (TimeSeriesSplit(3), None, TimeSeriesSplit(3)),
        (ShuffleSplit(1, random_state=0), None, ShuffleSplit(1, random_state=0)),
    ],
)
def test_splits_scaling_inside_folds_and_absolute_error(cv, groups, splitter):
    X, y = regression(2, 60, 6)
    X *= np.arange(1, 7)
    options = {"scoring": "neg_mean_absolute_error", "standardize": True, **TIGHT}
    ours = rs.LassoCV(alphas=6, cv=cv, **options).fit(X, y, groups=groups)
    expected = [
        plain_risk(X, y, *split, ours.alphas_, "lasso", standardize=True, power=1)
        for split in splitter.split(X, y, groups)
    ]
    assert_allclose(ours.mae_path_.T, expected, rtol=1e-7)
    assert not hasattr(ours, "mse_path_")


@pytest.mark.parametrize(("kind", "model"), [(rs.LassoCV, "lasso"), (rs.RidgeCV, "ridge")])
def test_one_standard_error_rule(kind, model):
    X, y = regression(3, 60, 12)
    ours = kind(alphas=25, cv=4, rule="1se").fit(X, y)
    risks = np.array([plain_risk(X, y, *split, ours.alphas_, model) for split in KFold(4).split(X)])
    mean = risks.mean(axis=0)
    limit = mean.min() + risks[:, mean.argmin()].std(ddof=1) / 2
    assert ours.alpha_ == ours.alphas_[mean <= limit].max() > ours.alphas_[mean.argmin()]
    with pytest.raises(ValueError, match="several splits"):
        kind(cv=ShuffleSplit(1, random_state=0), rule="1se").fit(X, y)


@pytest.mark.parametrize(
    "estimator", [rs.LassoCV(), rs.ElasticNetCV(l1_ratio=[0.1, 1]), rs.RidgeCV()], ids=repr
)
def test_the_automatic_grid_reaches_a_column_of_small_scale(estimator):
    Z, _ = regression(4, 100, 2)
    y = Z.sum(axis=1) + 0.1 * np.random.default_rng(0).normal(size=100)
    assert_allclose(estimator.fit(Z * [1e4, 1], y).coef_ * [1e4, 1], 1, atol=0.05)


@pytest.mark.parametrize(
    "estimator",
    [rs.LassoCV(alphas=[0.4, 0.3]), rs.RidgeCV([1e3, 1e4]), rs.RidgeCV([1e3, 1e4], scoring="r2")],
    ids=repr,
)
def test_a_given_grid_warns_at_its_edge(estimator):
    with pytest.warns(rs.GridEdgeWarning, match="smallest"):
        estimator.fit(*regression(0, 100, 3, noise=0.1))
