import numpy as np
import pytest
from glm_oracle import glm_problem
from scipy import sparse
from scipy.optimize import lsq_linear
from scipy.special import expit, softmax

import regscale as rs


def minus_gradient(family, X, y, coef, intercept):
    eta = X @ coef.T + intercept
    if family == "multinomial":
        return (np.eye(eta.shape[1])[y.astype(int)] - softmax(eta, axis=1)).T @ X / len(y)
    return (
        (y - {"gaussian": eta, "binomial": expit(eta), "poisson": np.exp(eta)}[family]) @ X / len(y)
    )


def random_bounds(rng, p, holds_zero):
    choices = [(-np.inf, np.inf), (0, np.inf), (-np.inf, 0), (-0.1, 0.05), (0, 0.1), (0, 0)]
    choices += [] if holds_zero else [(0.05, 0.3), (-np.inf, -0.02), (0.1, 0.1)]
    return np.array(choices)[rng.integers(len(choices), size=p)].T


def problem(seed, family, n, p):
    if family != "gaussian":
        return glm_problem(seed, family, n, p)[:2]
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X, X[:, :6] @ rng.normal(size=6) + rng.normal(size=n)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("seed", range(9))
def test_solutions_are_fixed_points_of_the_proximal_step(family, seed):
    X, y = problem(seed, family, *((60, 900) if seed % 4 == 3 else (150, 12)))
    X[:, -1], rng, ratio = 1.0, np.random.default_rng(seed), (1, 0.5, 0)[seed % 3]
    bounds, factor = random_bounds(rng, X.shape[1], seed % 2), 1.0 * (np.arange(X.shape[1]) != seed)
    options = {"family": family, "bounds": bounds, "l1_ratio": ratio, "penalty_factor": factor}
    path = rs.enet_path(sparse.csc_array(X) if seed > 5 else X, y, alphas=6, tol=1e-12, **options)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        moved = coef + minus_gradient(family, X, y, coef, intercept)
        shrunk = np.sign(moved) * np.maximum(np.abs(moved) - alpha * ratio * factor, 0)
        fixed = np.clip(shrunk / (1 + alpha * (1 - ratio) * factor), *bounds)
        assert coef == pytest.approx(fixed, abs=1e-6)
        assert np.array_equal(coef, np.clip(coef, *bounds))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("seed", range(6))
def test_blocks_keep_their_bounds(family, seed):
    X, y = problem(seed, family, *((50, 300) if seed == 5 else (150, 12)))
    p = X.shape[1]
    bounds = random_bounds(np.random.default_rng(seed), p, True) if seed else np.array([0, np.inf])
    given = {"bounds": bounds} if seed else {"positive": True}
    path = rs.lasso_path(
        X, y, family=family, blocks=np.arange(p) // 3, alphas=6, tol=1e-11, **given
    )
    lower, upper = (np.broadcast_to(side, p).reshape(-1, 3) for side in bounds)
    assert not path.coefs[0].any()
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        pulls = minus_gradient(family, X, y, coef, intercept).reshape(-1, 3)
        for w, pull, low, high in zip(coef.reshape(-1, 3), pulls, lower, upper, strict=True):
            if w.any():
                step = pull - alpha * np.sqrt(3) * w / np.linalg.norm(w)
                assert w == pytest.approx(np.clip(w + step, low, high), abs=1e-5)
            else:
                allowed = pull * np.where(pull > 0, high > 0, low < 0)
                assert np.linalg.norm(allowed) <= alpha * np.sqrt(3) + 1e-6


def test_a_relaxed_fit_is_bounded_least_squares():
    X, y = problem(0, "gaussian", 80, 6)
    path = rs.lasso_path(X, y, alphas=[1e-4], bounds=(-0.3, 0.5), relax=1, fit_intercept=False)
    assert path.coefs[0] == pytest.approx(lsq_linear(X, y, (-0.3, 0.5), "bvls").x, abs=1e-8)


@pytest.mark.parametrize("bounds", [(1, 0), 3, (0, [1, 2]), (np.nan, 1), (np.inf, None)])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds"):
        rs.lasso_path(*problem(0, "gaussian", 30, 6), bounds=bounds)
