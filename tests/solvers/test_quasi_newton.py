import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

import regscale as rs
from regscale.solvers.newton import solver
from regscale.solvers.smooth.costs import Budget

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
FORMS = {
    "dense": np.ascontiguousarray,
    "by columns": np.asfortranarray,
    "float32": np.float32,
    "far from zero": lambda X: X + 1000,
    "sparse": sparse.csr_array,
}


@pytest.fixture(params=[0, 300], ids=["diagonal", "sampled"])
def only_quasi_newton(request, monkeypatch):
    def budget(design, *_):
        return Budget(1000, 0 if design.data.is_sparse else request.param)

    monkeypatch.setattr(solver, "quasi_newton_budget", budget)
    monkeypatch.setattr(solver.NewtonSolver, "_descend", None)


def rows(classes):
    rng = np.random.default_rng(classes)
    X = (rng.normal(size=(600, 12)).cumsum(axis=1) * (rng.random((600, 12)) < 0.7)).round(1) * 2
    X[:, 3] = 0
    eta = X @ rng.normal(size=(12, classes)) / 10
    return X.astype("f").astype("d"), (eta + rng.gumbel(size=eta.shape)).argmax(1), rng.random(600)


@pytest.mark.usefixtures("only_quasi_newton")
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", FORMS)
def test_logistic_fits_are_scikit_learns(form, classes):
    X, y, weights = rows(classes)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y, weights)
    ours = rs.LogisticRegression(tol=1e-10).fit(FORMS[form](X), y, weights)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=2e-6)
    assert ours.predict_proba(FORMS[form](X)) == pytest.approx(peer.predict_proba(X), abs=1e-4)


@pytest.mark.usefixtures("only_quasi_newton")
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_gap_bounds_the_error_along_a_poisson_path(fit_intercept):
    X, y, _ = rows(5)
    path = rs.ridge_path(X, y, family="poisson", alphas=[1e3, 30, 1], fit_intercept=fit_intercept)

    def objective(alpha, coef, intercept):
        eta = X @ coef + intercept
        return np.mean(np.exp(eta) - y * eta) + alpha * coef @ coef / 2

    solutions = zip(path.alphas / 600, path.coefs, path.intercepts, path.gaps, strict=True)
    for alpha, coef, intercept, gap in solutions:
        options = {"fit_intercept": fit_intercept, "solver": "newton-cholesky", "tol": 1e-12}
        best = linear_model.PoissonRegressor(alpha=alpha, **options).fit(X, y)
        excess = objective(alpha, coef, intercept) - objective(alpha, best.coef_, best.intercept_)
        assert -1e-12 <= excess <= gap + 1e-12 <= 1e-4


def test_newton_steps_take_over_past_the_budget(monkeypatch):
    X, y, _ = rows(2)
    expected = rs.LogisticRegression().fit(X, y).coef_
    monkeypatch.setattr(solver, "quasi_newton_budget", lambda *_: Budget(1, 0))
    assert np.array_equal(rs.LogisticRegression().fit(X, y).coef_, expected)
