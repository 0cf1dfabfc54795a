import tracemalloc

import numpy as np
import pandas as pd
import pytest
from elastic_net_oracle import FORMS, objective, regression, worst_violation
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.datasets import load_diabetes

import regscale as rs
from regscale.data.moments import Moments

# Between them these reach the whole Gram matrix, lazy Gram columns, dense rows and sparse rows.
SHAPES = [(60, 1), (80, 12), (25, 60), (40, 400), (150, 170), (12, 700)]


@st.composite
def problems(draw):
    seed = draw(st.integers(0, 10**6))
    n, p = draw(st.sampled_from(SHAPES))
    density, shared = draw(st.sampled_from([0.1, 1])), draw(st.sampled_from([0, 3]))
    X, y = regression(seed, n, p, density=density, shared=shared)
    rng = np.random.default_rng(seed)
    options = {name: draw(st.booleans()) for name in ("fit_intercept", "standardize", "positive")}
    options["l1_ratio"] = draw(st.sampled_from([1.0, 0.5, 0.02]))
    if draw(st.booleans()):
        options["sample_weight"] = rng.integers(0, 4, n) + (np.arange(n) < 3)
    if draw(st.booleans()):
        options["penalty_factor"] = rng.uniform(0.3, 3, p) * (
            np.arange(p) >= draw(st.integers(0, 3))
        )
    return X * rng.uniform(0.3, 3, p), y, FORMS[draw(st.sampled_from(list(FORMS)))], options


@settings(max_examples=200)
@given(problems())
def test_paths_meet_the_optimality_conditions(problem):
    X, y, form, options = problem
    path = rs.enet_path(form(X), y, alphas=15, tol=1e-12, **options)
    assert worst_violation(X, y, path, **options) < 2e-5
    assert not options["positive"] or path.coefs.min() >= 0


@settings(max_examples=100)
@given(problems(), st.sampled_from([0.3, 1e-2, 1e-4]))
def test_gaps_bound_the_excess_objective_and_meet_tol(problem, tol):
    X, y, form, options = problem
    loose = rs.enet_path(form(X), y, alphas=8, tol=tol, **options)
    tight = rs.enet_path(X, y, alphas=loose.alphas, tol=1e-12, **options)
    for t, alpha in enumerate(loose.alphas):
        reached = objective(X, y, loose.coefs[t], loose.intercepts[t], alpha, **options)
        best = objective(X, y, tight.coefs[t], tight.intercepts[t], alpha, **options)
        assert reached - best - 1e-11 <= loose.gaps[t] <= tol * reached + 1e-11


@given(problems())
def test_the_automatic_grid_starts_where_the_first_column_enters(problem):
    X, y, form, options = problem
    penalised = options.get("penalty_factor", np.ones(X.shape[1])) > 0
    options = {**options, "tol": 1e-12}
    top = rs.enet_path(form(X), y, alphas=1, **options).alphas[0]
    path = rs.enet_path(form(X), y, alphas=[top * 1.001, top * 0.999, top * 1e-3], **options)
    assert not path.coefs[0, penalised].any()
    assert path.coefs[1, penalised].any() or not path.coefs[2, penalised].any()


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
@pytest.mark.parametrize("shape", [(200, 20), (50, 300)])
def test_paths_agree_with_scikit_learn(form, l1_ratio, shape):
    X, y = regression(0, *shape, density=0.5)
    path = rs.enet_path(form(X), y, l1_ratio=l1_ratio, alphas=12, tol=1e-12)
    for t, alpha in enumerate(path.alphas):
        peer = linear_model.ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**6)
        peer.fit(X, y)
        assert_allclose(path.coefs[t], peer.coef_, atol=1e-6)
        assert_allclose(path.intercepts[t], peer.intercept_, atol=1e-6)


def test_diabetes_columns_enter_in_the_published_order():
    X, y = load_diabetes(return_X_y=True)
    path = rs.lasso_path(X, y, alphas=300)
    assert len(y) * path.alphas[0] == pytest.approx(949.43526, abs=1e-5)
    assert_array_equal(np.argsort((path.coefs != 0).argmax(axis=0))[:4] + 1, [3, 9, 4, 7])


@pytest.mark.parametrize("form", FORMS.values())
def test_collinear_smooth_columns_follow_the_exact_path(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 200)).cumsum(axis=1).cumsum(axis=1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, 50] - X[:, 60] + 0.01 * rng.normal(size=120)
    path = rs.lasso_path(form(X), y, alphas=np.geomspace(1e-1, 1e-6, 30), tol=1e-7)
    assert worst_violation(X, y, path) < 1e-9


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("shape", [(50, 20), (300, 350)])
def test_positive_without_a_penalty_is_non_negative_least_squares(form, shape):
    X, y = regression(1, *shape, density=0.3)
    path = rs.lasso_path(form(X), y, alphas=[0], positive=True, fit_intercept=False)
    assert_allclose(path.coefs[0], nnls(X, y)[0], atol=1e-7)


def test_a_large_sparse_support_is_solved_without_a_factor():
    X = sparse.random_array(
        (1500, 6000), density=0.004, format="csc", random_state=np.random.default_rng(0)
    )
    y = np.random.default_rng(0).normal(size=1500)
    path = rs.lasso_path(X, y, alphas=20, tol=1e-7)
    assert np.count_nonzero(path.coefs[-1]) > 1000
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        residual = y - X @ coef - intercept
        point = residual * min(1, alpha * len(y) / np.abs(X.T @ residual).max())
        primal = objective(X, y, coef, intercept, alpha)
        assert primal - np.mean(point * (y - y.mean() - point / 2)) <= 1e-7 * primal


@pytest.mark.parametrize("shape", [(80, 30), (200, 210)])
def test_a_solution_that_misses_tol_warns_and_reports_its_gap(shape):
    X, y = regression(0, *shape, shared=3)
    with pytest.warns(rs.ConvergenceWarning, match="missed tol=1e-12"):
        path = rs.lasso_path(X, y, alphas=[1e-3], tol=1e-12, max_iter=1)
    best = rs.lasso_path(X, y, alphas=[1e-3], tol=1e-10)
    reached, least = (objective(X, y, p.coefs[0], p.intercepts[0], 1e-3) for p in (path, best))
    assert path.gaps[0] >= reached - least > 1e-9


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(20_000, 100), (200, 20_000)])
def test_dense_input_is_not_copied(order, dtype, shape):
    X, y = regression(0, *shape)
    X = np.asarray(X, dtype=dtype, order=order)
    alphas = np.geomspace(1, 0.25, 5)
    assert peak_bytes(lambda: rs.lasso_path(X, y, alphas=alphas)) < X.nbytes / 2


def test_sparse_input_is_not_densified():
    X = sparse.random_array(
        (5000, 40_000), density=2e-4, format="csr", random_state=np.random.default_rng(0)
    )
    y = X[:, :50].sum(axis=1)
    assert peak_bytes(lambda: rs.lasso_path(X, y, alphas=5, standardize=True)) < 20e6


def test_the_result_describes_itself_and_keeps_column_names():
    X, y = regression(0, 30, 2)
    path = rs.lasso_path(pd.DataFrame(X, columns=["age", "dose"]), y, alphas=[0.1, 1, 0.5])
    assert_array_equal(path.alphas, [1, 0.5, 0.1])
    assert repr(path).startswith("Path(alphas=[1, 0.5, 0.1], columns=2")
    assert_array_equal(path.to_frame()[["age", "dose"]], path.coefs)
    assert any(np.array_equal(line.get_ydata(), path.coefs[:, 0]) for line in path.plot().lines)


@pytest.mark.parametrize(("lowest", "whole_gram"), [(0.3, False), (1e-4, True)])
def test_a_tall_path_forms_the_gram_matrix_only_if_most_columns_enter(
    lowest, whole_gram, monkeypatch
):
    X, y = regression(0, 2000, 500)
    calls, measure = [], Moments.of
    monkeypatch.setattr(Moments, "of", lambda data: calls.append(data) or measure(data))
    path = rs.lasso_path(X, y, alphas=np.geomspace(1, lowest, 20), tol=1e-10)
    assert worst_violation(X, y, path) < 1e-9
    assert bool(calls) == whole_gram
