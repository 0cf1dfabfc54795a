import tracemalloc

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import regscale as rs
from regscale.data.dataset import check_dataset
from regscale.data.moments import Moments
from regscale.penalties import Penalty
from regscale.solvers.options import FitOptions
from regscale.solvers.ridge.problem import RidgeProblem, solve_ridge

FORMS = {
    "dense": check_dataset,
    "fortran": lambda X, *rest: check_dataset(np.asfortranarray(X), *rest),
    "sparse": lambda X, *rest: check_dataset(sparse.csc_array(X), *rest),
    "moments": lambda *arrays: Moments.of(check_dataset(*arrays)),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def exact(X, y, l2, factor=None, intercept=True):
    """Solve the normal equations in 120 digits. Returns the intercept, then the slopes."""
    n, p = X.shape
    factor = np.ones(p) if factor is None else factor
    with mpmath.workdps(120):
        Z = mpmath.matrix(np.column_stack([np.full(n, float(intercept)), X]).tolist())
        ridge = [int(not intercept), *(mpmath.mpf(l2 or 1e-70) * n * float(f) for f in factor)]
        solution = mpmath.lu_solve(Z.T * Z + mpmath.diag(ridge), Z.T * mpmath.matrix(y.tolist()))
        return np.array([float(value) for value in solution])


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + rng.normal(size=n) + 3


@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(20, 4), (7, 10), (8, 8), (9, 1)]),
    form=st.sampled_from(list(FORMS)),
    intercept=st.booleans(),
    standardize=st.booleans(),
    l2=st.sampled_from([[0.3], [10, 0.1, 1e-4], [1e9, 1, 1e-9, 0]]),
)
def test_every_option_matches_exact_arithmetic_on_repeated_rows(
    seed, shape, form, intercept, standardize, l2
):
    X, y = problem(*shape, seed)
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 4, len(y))
    counts[0] = 0
    factor = rng.uniform(0.5, 2, shape[1])
    factor[0] *= seed % 2
    options = FitOptions(intercept, Penalty(standardize=standardize, factor=factor))
    fit = solve_ridge(FORMS[form](X, y, counts), np.array(l2, dtype=float), options)
    X, y = X.repeat(counts, axis=0), y.repeat(counts)
    for i, penalty in enumerate(l2):
        expected = exact(X, y, penalty, factor * (X.var(axis=0) if standardize else 1), intercept)
        assert_allclose([fit.intercepts[i], *fit.coefs[i]], expected, rtol=1e-7, atol=1e-8)
    assert fit.converged.all()


@every_form
@pytest.mark.parametrize("shape", [(30, 6), (6, 9)])
def test_columns_of_very_different_scales(form, shape):
    X, y = problem(*shape)
    scales = np.random.default_rng(1).permutation(np.logspace(-8, 8, shape[1]))
    l2 = np.array([1e3, 1, 1e-3, 1e-12, 0])
    fit = solve_ridge(form(X * scales, y), l2, FitOptions())
    for coefs, penalty in zip(fit.coefs, l2, strict=True):
        assert_allclose(coefs * scales, exact(X * scales, y, penalty)[1:] * scales, atol=1e-7)


@every_form
@pytest.mark.parametrize("shape", [(40, 3), (6, 9)])
def test_large_means(form, shape):
    X, y = problem(*shape)
    l2 = np.array([1, 1e-3, 0])
    fit = solve_ridge(form(X + 1e8, y + 1e8), l2, FitOptions())
    for coefs, penalty in zip(fit.coefs, l2, strict=True):
        assert_allclose(coefs, exact(X + 1e8, y + 1e8, penalty)[1:], atol=1e-7)


@every_form
@pytest.mark.parametrize("shift", [0, 1e6])
def test_no_penalty_on_dependent_and_constant_columns_is_minimum_norm(form, shift):
    X, y = problem(50, 3)
    X = np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.full(50, 0.1)])
    fit = solve_ridge(form(X + shift, y), np.array([1e-20, 0]), FitOptions())
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(fit.coefs, [expected] * 2, atol=1e-8)
    assert not fit.coefs[:, -1].any()
    assert fit.converged.all()


@every_form
@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (1, 1)])
def test_nothing_varies(form, shape):
    fit = solve_ridge(
        form(np.full(shape, 0.3), np.full(shape[0], 7)), np.array([1.0, 0]), FitOptions()
    )
    assert not fit.coefs.any()
    assert_allclose(fit.intercepts, 7)


@pytest.mark.parametrize("shape", [(30, 4), (5, 9)])
def test_float32_is_solved_in_float64(shape):
    X, y = problem(*shape)
    X = (X + 1e4).astype(np.float32)
    fit = solve_ridge(check_dataset(X, y), np.array([0.1]), FitOptions())
    assert_allclose(fit.coefs[0], exact(X.astype(float), y, 0.1)[1:], rtol=1e-9)


@pytest.mark.parametrize("method", ["cholesky", "qr", "svd"])
@pytest.mark.parametrize("shape", [(30, 4), (5, 9)])
def test_each_method_solves_several_targets(method, shape):
    X, y = problem(*shape)
    Y = np.column_stack([y, y**2])
    fits = RidgeProblem(check_dataset(X, y), Y, FitOptions()).solve(np.array([2, 0.1]), method)
    for fit, target in zip(fits, Y.T, strict=True):
        assert_allclose([fit.intercepts[1], *fit.coefs[1]], exact(X, target, 0.1), rtol=1e-9)


def test_moments_that_have_lost_the_answer_say_so():
    X, y = problem(50, 2)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    fit = solve_ridge(Moments.of(check_dataset(X, y)), np.array([1e-3, 0]), FitOptions())
    assert fit.converged.tolist() == [True, False]


@pytest.mark.parametrize("shape", [(3000, 2500), (2500, 6000), (300, 30_000)])
def test_large_sparse_input_is_optimal_and_stays_sparse(shape):
    rng = np.random.default_rng(0)
    entries = rng.normal(size=20_000), tuple(rng.integers(size, size=20_000) for size in shape)
    X, y = sparse.csr_array(entries, shape=shape), rng.normal(size=shape[0])
    l2 = np.array([1e-2, 1e-3])
    tracemalloc.start()
    fit = solve_ridge(check_dataset(X, y), l2, FitOptions())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < shape[0] * shape[1] * 8 / 5
    residuals = y[:, None] - X @ fit.coefs.T - fit.intercepts
    assert_allclose(X.T @ residuals / len(y), fit.coefs.T * l2, atol=1e-11)
    assert_allclose(residuals.mean(axis=0), 0, atol=1e-12)
    assert fit.converged.all()


def test_a_path_on_one_column():
    x, y, alphas = np.array([-1.0, 0, 1]), np.array([0.0, 1, 4]), np.array([6.0, 2])
    assert_allclose(rs.ridge_path(x[:, None], y, alphas=alphas).coefs[:, 0], [0.5, 1])


@pytest.mark.parametrize("shape", [(20_000, 20_000), (30_000, 20_000)])
def test_leave_one_out_past_the_limit_is_refused(shape):
    with pytest.raises(ValueError, match=r"dense 20,000 x 20,000 array.*pass cv=5"):
        rs.RidgeCV().fit(sparse.eye_array(*shape), np.arange(shape[0]))


@pytest.mark.parametrize("shape", [(400, 300), (270, 400)])
@pytest.mark.parametrize("l2", [np.geomspace(1e3, 1e-5, 7), np.ones(2)])
def test_a_path_on_hundreds_of_columns_takes_little_memory(shape, l2):
    X, y = problem(*shape)
    Y, factor = np.column_stack([y, y**2]), np.arange(shape[1]) % 50
    data, options = check_dataset(X, y), FitOptions(False, Penalty(factor=factor * 1.0))
    tracemalloc.start()
    fits = RidgeProblem(data, Y, options).solve(l2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * X.nbytes
    for i, penalty in enumerate(l2):
        expected = np.linalg.solve(X.T @ X + np.diag(len(y) * penalty * factor), X.T @ Y)
        assert_allclose([fit.coefs[i] for fit in fits], expected.T, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("shape", [(420, 400), (400, 420)])
@pytest.mark.parametrize(("l2", "method"), [([1.0], "lsmr"), ([1, 1e-2, 1e-6], "cholesky")])
def test_sparse_rows_are_factored_where_lsmr_is_slow(monkeypatch, shape, l2, method):
    monkeypatch.setattr("regscale.solvers.ridge.problem._DENSE_ENTRIES", 0)
    X, y = problem(*shape)
    X[np.abs(X) < 2.5] = 0
    ridge = RidgeProblem(check_dataset(sparse.csr_array(X), y), None, FitOptions(False))
    (fit,) = ridge.solve(np.array(l2))
    assert ridge.method == method
    assert_allclose(X.T @ (y[:, None] - X @ fit.coefs.T) / len(y), fit.coefs.T * l2, atol=1e-9)
