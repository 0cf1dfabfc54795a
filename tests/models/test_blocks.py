"""The group lasso, against its optimality conditions recomputed in NumPy."""

from types import SimpleNamespace

import glm_oracle
import numpy as np
import pytest
from elastic_net_oracle import FORMS, regression
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special

import regscale as rs
from regscale.solvers.newton import subproblem

each_family = pytest.mark.parametrize("family", ["gaussian", *glm_oracle.FAMILIES])


def problem(seed, family, n, p, density=1.0):
    if family == "gaussian":
        return regression(seed, n, p, density=density, shared=0.5)
    return glm_oracle.glm_problem(seed, family, n, p, density=density)[:2]


def assess(X, y, path, family, blocks, l1_ratio=1.0, weights=None, factor=None):
    """Return the objectives, and the largest breach of the optimality conditions."""
    shares = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    factor = np.ones(X.shape[1]) if factor is None else factor
    objectives, worst = [], 0.0
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        eta = X @ coef.T + intercept
        if family == "gaussian":
            residual, loss = y - eta, (y - eta) ** 2 / 2
        else:
            residual = glm_oracle.residuals(family, y, eta)
            loss = glm_oracle.half_deviances(family, y, eta)
        ridge = alpha * (1 - l1_ratio) * factor
        pull, total = (residual.T * shares) @ X - ridge * coef, shares @ loss
        for label in set(blocks):
            inside = np.equal(blocks, label)
            bound = alpha * l1_ratio * np.sqrt(inside.sum()) * factor[inside][0]
            g, w = pull[..., inside], coef[..., inside]
            size = np.linalg.norm(w)
            breach = np.linalg.norm(g - bound * w / size) if size else np.linalg.norm(g) - bound
            worst, total = max(worst, breach, np.abs(shares @ residual).max()), total + bound * size
        objectives.append(total + np.sum(ridge * coef**2) / 2)
    return np.array(objectives), worst


@each_family
@settings(max_examples=10)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(150, 12), (30, 70), (100, 540)]),
    form=st.sampled_from(sorted(FORMS)),
    l1_ratio=st.sampled_from([1.0, 0.5]),
    flags=st.tuples(st.booleans(), st.booleans()),
)
def test_optimality_conditions_hold(family, seed, shape, form, l1_ratio, flags):
    X, y = problem(seed, family, *shape, density=0.6)
    rng = np.random.default_rng(seed)
    blocks = rng.integers(shape[1] // 3, size=shape[1])
    X[:, 5], X[:, 6], blocks[6] = 2.0, X[:, 7], blocks[7]
    weights = np.append(np.ones(20), rng.integers(0, 4, len(y) - 20)) if flags[0] else None
    factor = rng.uniform(0.5, 2, shape[1])[blocks] if flags[1] else None
    options = {"sample_weight": weights, "penalty_factor": factor, "l1_ratio": l1_ratio}
    alphas = [0.3, 0.1, 0.05, 0.02]
    path = rs.enet_path(
        FORMS[form](X), y, family=family, blocks=blocks, alphas=alphas, tol=1e-11, **options
    )
    assert assess(X, y, path, family, blocks, l1_ratio, weights, factor)[1] < 2e-6
    assert not path.coefs[..., 5].any()


@each_family
@pytest.mark.parametrize("on_rows", [False, True])
def test_defaults_have_true_gaps_and_right_coefficients(family, on_rows, monkeypatch):
    if on_rows:
        monkeypatch.setattr(subproblem.NewtonSubproblem, "_largest_gram", lambda self: 0)
        monkeypatch.setattr(subproblem, "_SMALL_GRAM", 0)
    X, y = problem(1, family, 300, 24)
    blocks, factor = np.arange(24) // 4, 1.0 * (np.arange(24) < 20)
    options = {"family": family, "blocks": blocks, "penalty_factor": factor}
    path = rs.lasso_path(X, y, alphas=30, **options)
    tight = rs.lasso_path(X, y, alphas=path.alphas, tol=1e-13, **options)
    best, breach = assess(X, y, tight, family, blocks, factor=factor)
    assert breach < 1e-6
    assert (assess(X, y, path, family, blocks, factor=factor)[0] - best <= path.gaps + 1e-13).all()
    assert_allclose(path.coefs, tight.coefs, atol=0.003 * np.abs(tight.coefs[0]).max())
    assert_allclose(tight.coefs[0, ..., :20], 0, atol=1e-12)
    assert tight.coefs[1, ..., :20].any()


@each_family
def test_standardize_is_a_fit_to_standardised_columns(family):
    X, y = problem(2, family, 80, 9)
    X *= np.geomspace(0.01, 100, 9)
    options = {"family": family, "blocks": list("aabbbccca"), "alphas": 8, "tol": 1e-12}
    inside, outside = (
        rs.enet_path(X, y, standardize=True, **options),
        rs.enet_path(X / X.std(axis=0), y, **options),
    )
    assert_allclose(inside.alphas, outside.alphas)
    assert_allclose(inside.coefs * X.std(axis=0), outside.coefs, atol=1e-6)


def drawn(family, X, rng):
    """Return a target whose signal is in the first nine columns."""
    eta = X[:, :9] @ rng.normal(size=9)
    if family == "gaussian":
        return eta + rng.normal(size=len(X))
    if family == "binomial":
        return 1.0 * (eta > rng.logistic(size=len(X)))
    return 1.0 * rng.poisson(np.exp(eta / eta.std() / 2))


@pytest.mark.parametrize(
    ("family", "shape", "form"),
    [
        ("gaussian", (100, 60), np.asarray),
        ("gaussian", (60, 240), sparse.csc_array),
        ("binomial", (100, 60), np.asarray),
        ("poisson", (100, 60), np.asarray),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_one_large_row_takes_few_passes(family, shape, form, seed):
    rng = np.random.default_rng(seed)
    X, blocks = rng.normal(size=shape), np.arange(shape[1]) // 3
    y = drawn(family, X, rng)
    X[0] *= 1000
    # Too few passes would raise a ConvergenceWarning, which is an error here.
    path = rs.lasso_path(form(X), y, family=family, blocks=blocks, max_iter=300)
    tight = rs.lasso_path(X, y, family=family, blocks=blocks, alphas=path.alphas, tol=1e-10)
    assert assess(X, y, tight, family, blocks)[1] < 1e-6 * path.alphas[0]
    assert_allclose(path.coefs, tight.coefs, atol=0.003 * np.abs(tight.coefs).max())


def polished(X, y, family, blocks, alpha, coef, intercept):
    """Solve the optimality conditions on the blocks in use, by plain Newton steps."""
    used = np.flatnonzero(coef)
    Z, point = np.column_stack([X[:, used], np.ones(len(y))]), np.append(coef[used], intercept)
    together, bound = blocks[used, None] == blocks[used], alpha * np.sqrt(np.bincount(blocks))
    for _ in range(8):
        mean = Z @ point if family == "gaussian" else special.expit(Z @ point)
        weights = np.ones(len(y)) if family == "gaussian" else mean * (1 - mean)
        lengths = np.sqrt(together @ point[:-1] ** 2)
        unit, strength = point[:-1] / lengths, bound[blocks[used]]
        bend = (strength / lengths)[:, None] * (np.eye(len(used)) - together * np.outer(unit, unit))
        hessian = Z.T * weights @ Z / len(y) + np.pad(bend, (0, 1))
        point -= np.linalg.solve(hessian, Z.T @ (mean - y) / len(y) + np.append(strength * unit, 0))
    exact = np.zeros(len(coef))
    exact[used] = point[:-1]
    return exact, point[-1]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    ("shape", "distinct", "gap"),
    [((100, 60), 1, 0.01), ((100, 60), 30, 0.01), ((100, 60), 6, 0.001), ((600, 360), 180, 0.01)],
)
def test_collinear_blocks_have_right_coefficients(family, shape, distinct, gap):
    rng, blocks = np.random.default_rng(0), np.arange(shape[1]) // 3
    X = np.tile(rng.normal(size=(shape[0], distinct)), shape[1] // distinct)
    X += gap * rng.normal(size=shape)
    y = drawn(family, X, rng)
    path = rs.lasso_path(X, y, family=family, blocks=blocks)
    alphas = path.alphas[9::10]
    tight = rs.lasso_path(X, y, family=family, blocks=blocks, alphas=alphas, tol=1e-10)
    starts = zip(alphas, tight.coefs, tight.intercepts, strict=True)
    coefs, intercepts = zip(*(polished(X, y, family, blocks, *one) for one in starts), strict=True)
    exact = SimpleNamespace(alphas=alphas, coefs=np.array(coefs), intercepts=intercepts)
    assert assess(X, y, exact, family, blocks)[1] < 1e-10
    errors = np.abs(path.coefs[9::10] - exact.coefs).max(axis=1)
    assert (errors < 0.01 * np.abs(exact.coefs).max(axis=1)).all()


def test_blocks_of_one_column_are_the_lasso_and_a_summary_will_do():
    X, y = regression(0, 200, 8)
    lasso = rs.lasso_path(X, y, tol=1e-12)
    assert_allclose(rs.lasso_path(X, y, blocks=range(8), tol=1e-12).coefs, lasso.coefs, atol=1e-7)
    path = rs.lasso_path(rs.summarize(X, y), blocks=np.arange(8) // 3, tol=1e-12)
    assert assess(X, y, path, "gaussian", np.arange(8) // 3)[1] < 1e-7


def test_cross_validation_fits_the_same_blocks():
    X, y = regression(0, 90, 9)
    blocks, train, test = np.arange(9) // 3, np.arange(60), np.arange(60, 90)
    cv = rs.cv_path(X, y, model="group_lasso", blocks=blocks, cv=[(train, test)], tol=1e-10)
    path = rs.lasso_path(X[train], y[train], blocks=blocks, alphas=cv.alphas, tol=1e-10)
    assert_allclose(cv.risk, np.mean((path.predict(X[test]) - y[test]) ** 2, axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": [0, 1]}, r"one label for each column of X \(3\)"),
        ({"blocks": [0, np.nan, 1]}, "blocks contains NaN"),
        ({"blocks": [0, 0, 1], "penalty_factor": [1, 0, 1]}, "same for all the columns of a block"),
        ({"blocks": [0, 0, 1], "model": "ridge"}, "need an L1 penalty"),
        ({"model": "group_lasso"}, "needs blocks"),
    ],
)
def test_bad_blocks_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rs.cv_path(*regression(0, 30, 3), **options)
