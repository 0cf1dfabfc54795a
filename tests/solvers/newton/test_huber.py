import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special, stats

import regscale as rs
from regscale.data.dataset import check_dataset
from regscale.data.medians import weighted_median
from regscale.losses.huber import HuberLoss
from regscale.penalties import Penalty
from regscale.solvers.newton.solver import NewtonSolver
from regscale.solvers.options import FitOptions

TIGHT = FitOptions(tol=1e-10)


def heavy_tailed(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 5 + X[:, :3] @ [3, -2, 1] + rng.standard_t(2, n)


def signs(X, positive):
    return np.tile([[0], [np.inf]], X.shape[1]) if positive else None


def solve(X, y, l1=0.0, l2=0.0, delta=None, options=TIGHT, weights=None):
    solver = NewtonSolver(check_dataset(X, y, weights), HuberLoss(delta), options, 1)
    return solver.solve(np.array([l1], dtype=float), np.array([l2], dtype=float))


def objective(X, y, fit, l1, l2, delta):
    coef = fit.coefs[0]
    loss = special.huber(delta, y - X @ coef - fit.intercepts[0]).mean()
    return loss + l1 * np.abs(coef).sum() + l2 * coef @ coef / 2


@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(25, 3), (120, 12), (25, 140)]),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    penalty=st.sampled_from([(0.1, 0), (0.02, 0.05), (0, 0.1)]),
    delta=st.sampled_from([None, 1.0, 0.02]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_optimality_conditions_hold_on_repeated_rows(seed, shape, form, penalty, delta, flags):
    intercept, standardize, positive = flags
    X, y = heavy_tailed(*shape, seed)
    rng = np.random.default_rng(seed)
    X *= rng.uniform(0.3, 3, shape[1])
    counts, factor = rng.integers(0, 4, len(y)), rng.uniform(0.5, 2, shape[1])
    factor[0] *= seed % 2
    l1, l2 = np.multiply(penalty, delta or 1)
    options = FitOptions(
        intercept,
        Penalty(standardize=standardize, factor=factor, bounds=signs(X, positive)),
        tol=1e-10,
    )
    fit = solve(form(X), y, l1, l2, delta, options, counts)

    X, y, coef = X.repeat(counts, axis=0), y.repeat(counts), fit.coefs[0]
    residuals = y - X @ coef - fit.intercepts[0]
    if delta is None:
        delta = 1.345 * np.median(np.abs(residuals)) / stats.norm.ppf(0.75)
        assert_allclose(fit.scales, delta, rtol=1e-5)
    score = residuals.clip(-delta, delta)
    scale = X.std(axis=0) if standardize else 1
    pull = X.T @ score / len(y) - l2 * factor * scale**2 * coef
    bound = l1 * factor * scale
    assert_allclose(pull[coef != 0], (bound * np.sign(coef))[coef != 0], atol=1e-5 * delta)
    assert ((pull if positive else np.abs(pull)) <= bound + 1e-5 * delta).all()
    assert abs(score.mean() if intercept else fit.intercepts[0]) < 1e-5 * delta
    assert coef.min() >= 0 or not positive
    assert fit.converged.all()


@pytest.mark.parametrize("penalty", [(0, 0), (0.05, 0), (0, 0.1), (0.05, 0.1)])
@pytest.mark.parametrize("max_iter", [1, 2, 3, 100])
def test_the_gap_bounds_the_excess_objective(penalty, max_iter):
    X, y = heavy_tailed(80, 6)
    best = objective(X, y, solve(X, y, *penalty, 0.5), *penalty, 0.5)
    fit = solve(X, y, *penalty, 0.5, FitOptions(max_iter=max_iter))
    assert objective(X, y, fit, *penalty, 0.5) - best <= fit.gaps[0] + 1e-14
    assert fit.converged[0] == (fit.gaps[0] <= 1e-4 * objective(X, y, fit, *penalty, 0.5))
    assert fit.converged[0] == {1: False, 100: True}.get(max_iter, fit.converged[0])


def test_a_tiny_delta_gives_least_absolute_deviations():
    X, y = heavy_tailed(200, 5)
    Z = np.column_stack([X, np.ones(200), np.eye(200), -np.eye(200)])
    bounds = [(None, None)] * 6 + [(0, None)] * 400
    exact = optimize.linprog([0] * 6 + [1] * 400, A_eq=Z, b_eq=y, bounds=bounds).x
    fit = solve(X, y, delta=1e-8, options=FitOptions(tol=1e-6))
    assert_allclose([*fit.coefs[0], *fit.intercepts], exact[:6], atol=1e-6)
    assert fit.converged.all()


@pytest.mark.parametrize("l1", [0, 0.05])
@pytest.mark.parametrize("delta", [None, 1.0])
def test_how_far_an_outlier_lies_does_not_matter_at_the_default_tol(l1, delta):
    X, y = heavy_tailed(100, 4)
    outlier = np.arange(100) < 10
    near = solve(X, y + 1e3 * outlier, l1, delta=delta)
    far = solve(X, y + 1e15 * outlier, l1, delta=delta, options=FitOptions())
    assert_allclose(far.coefs, near.coefs, atol=1e-3)
    assert far.converged.all()


def test_an_exact_fit_with_outliers_has_zero_scale():
    X, _ = heavy_tailed(50, 3)
    fit = solve(X, X @ [1, 2, 3] + 40 * (np.arange(50) < 8), options=FitOptions())
    assert_allclose(fit.coefs[0], [1, 2, 3], atol=1e-7)
    assert fit.converged.all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("l1", [0, 0.05])
def test_offsets_and_units_change_nothing(form, l1):
    X, y = heavy_tailed(40, 3)
    plain = solve(X, y, l1)
    assert_allclose(solve(form(X + 1e8), y + 1e8, l1).coefs, plain.coefs, atol=1e-6)
    assert_allclose(solve(form(X), y * 1e-20, l1 * 1e-20).coefs * 1e20, plain.coefs, atol=1e-8)


def test_ill_conditioned_columns():
    x = np.linspace(0, 1, 200)
    X = x[:, None] ** np.arange(1, 11)
    fit = solve(X, X @ np.arange(1.0, 11), delta=1.0)
    assert_allclose(fit.coefs[0], np.arange(1, 11), atol=1e-5)


@pytest.mark.parametrize("delta", [None, 0.7])
@pytest.mark.parametrize("factor", [None, [0, 1, 1, 2]])
def test_the_automatic_grid_starts_where_the_first_column_enters(delta, factor):
    X, y = heavy_tailed(60, 4)
    options = {"l1_ratio": 1, "delta": delta, "penalty_factor": factor, "tol": 1e-10}
    top = rs.huber_path(X, y, alphas=3, **options).alphas[0]
    coefs = rs.huber_path(X, y, alphas=[top, 0.99 * top], **options).coefs[:, bool(factor) :]
    assert np.abs(coefs[0]).max() < 1e-9
    assert np.abs(coefs[1]).max() > 1e-4


def test_cv_path_takes_huber():
    X, y = heavy_tailed(90, 4)
    splits = [(np.arange(60), np.arange(60, 90))]
    cv = rs.cv_path(X, y, model="huber", alphas=8, cv=splits, tol=1e-9)
    fit = solve(X[:60], y[:60], l2=cv.alpha)
    assert_allclose(cv.risk.min(), np.mean((y - X @ fit.coefs[0] - fit.intercepts)[60:] ** 2))


@pytest.mark.parametrize("delta", [None, 0.7])
def test_the_path_returns_its_deltas(delta):
    X, y = heavy_tailed(200, 6)
    path = rs.huber_path(X, y, l1_ratio=1, delta=delta, alphas=30)
    spreads = np.median(np.abs(y - path.predict(X)), axis=1) / stats.norm.ppf(0.75)
    assert_allclose(path.deltas, delta or 1.345 * spreads, rtol=2e-4)


@pytest.mark.parametrize("alphas", [5, [0.1]])
def test_a_summary_is_refused_with_the_reason(alphas):
    with pytest.raises(TypeError, match="each row's residual"):
        rs.huber_path(rs.summarize([heavy_tailed(60, 3)]), alphas=alphas)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 3)), max_size=9))
def test_weighted_median_is_the_median_of_repeated_values(pairs):
    values, counts = np.array([(0, 1), *pairs]).T
    assert weighted_median(values * 1.0, counts * 0.1) == np.median(values.repeat(counts))


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("penalty", [(0, 0), (1e-9, 0), (0, 1e-12)])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_gap_at_the_level_of_rounding_counts_as_converged(positive, penalty, noise):
    X, y = heavy_tailed(30, 4)
    y = X @ [1, 2, 3, 4] + noise * (y - X[:, :3] @ [3, -2, 1])
    fit = solve(
        X, y, *penalty, 1.0, FitOptions(penalty=Penalty(bounds=signs(X, positive)), tol=1e-10)
    )
    assert_allclose(fit.coefs, solve(X, y, delta=1.0).coefs, atol=1e-7)
    assert fit.converged.all()


def mostly_constant(kind, share, value=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    y = 3 * X[:, 0] + rng.normal(size=400)
    if kind == "censored":
        return X, value + np.maximum(y - np.quantile(y, share), 0)
    return X, value + y * (rng.permutation(400) >= 400 * share)


@pytest.mark.parametrize("kind", ["censored", "masked"])
@pytest.mark.parametrize(("share", "value"), [(0.8, 0.0), (0.49, 0.0), (0.6, 7.3)])
def test_a_mostly_constant_target_gets_a_fit_that_uses_the_columns(kind, share, value):
    X, y = mostly_constant(kind, share, value)
    slope, level = np.polyfit(X[:, 0], y, 1)
    for model in (rs.Huber(), rs.HuberCV(), rs.HuberCV(l1_ratio=1, alphas=30)):
        assert model.fit(X, y).coef_[0] == pytest.approx(slope, rel=0.25)
    assert rs.huber_path(X, y, alphas=10).coefs[-1, 0] == pytest.approx(slope, rel=0.25)
    cv = rs.cv_path(X, y, model="huber", alphas=20, random_state=0)
    assert cv.risk.min() < 1.1 * np.mean((y - level - slope * X[:, 0]) ** 2)


def test_a_mostly_constant_target_takes_its_scale_from_the_other_rows():
    X, y = mostly_constant("censored", 0.8)
    counts = np.arange(400) % 3
    model = rs.Huber().fit(X, y, counts)
    X, y = X.repeat(counts, axis=0), y.repeat(counts)
    residuals = y - model.predict(X)
    delta = 1.345 * np.median(np.abs(residuals[y > 0])) / stats.norm.ppf(0.75)
    assert_allclose(model.delta_, delta, rtol=1e-6)
    assert_allclose(residuals.clip(-delta, delta) @ X / len(y), 0, atol=1e-6)


def test_outliers_in_a_mostly_constant_target_still_have_little_pull():
    X, y = mostly_constant("censored", 0.8)
    spoilt = np.where(np.arange(400) % 100, y, 1e6)
    assert_allclose(rs.HuberCV().fit(X, spoilt).coef_, rs.HuberCV().fit(X, y).coef_, atol=0.08)
