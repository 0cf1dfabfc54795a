"""The elastic net written out in plain NumPy, and inputs that several test files share."""

from itertools import product

import numpy as np
from scipy import optimize, sparse
from sklearn.linear_model import ElasticNet, Ridge

H = np.array(list(product([-1.0, 1.0], repeat=3)))
H_TARGET = 10 + H @ [3, -2, 0.5]

FORMS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csc": sparse.csc_array,
    "csr": sparse.csr_matrix,
}


def regression(seed, n, p, *, density=1.0, shared=0.0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + shared * rng.normal(size=(n, 1))) * (
        rng.random((n, p)) < density
    )
    return X, 2 + X[:, :5] @ rng.normal(size=min(p, 5)) + noise * rng.normal(size=n)


def penalties(X, alpha, l1_ratio, sample_weight=None, standardize=False, penalty_factor=None, **_):
    """Each column's l1 and l2, for coefficients in the units of X."""
    factor = np.ones(X.shape[1]) if penalty_factor is None else np.asarray(penalty_factor)
    scale = 1.0
    if standardize:
        mean = np.average(X, axis=0, weights=sample_weight)
        scale = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=sample_weight))
        scale = np.where(scale > 1e-12, scale, 1)
    return alpha * l1_ratio * factor * scale, alpha * (1 - l1_ratio) * factor * scale**2


def objective(X, y, coef, intercept, alpha, l1_ratio=1.0, **options):
    l1, l2 = penalties(X, alpha, l1_ratio, **options)
    loss = np.average((y - X @ coef - intercept) ** 2, weights=options.get("sample_weight")) / 2
    return loss + l1 @ np.abs(coef) + l2 @ coef**2 / 2


def worst_violation(X, y, path, l1_ratio=1.0, **options):
    """The largest breach of the optimality conditions, anywhere on the path."""
    weights = options.get("sample_weight")
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    worst = 0.0
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        l1, l2 = penalties(X, alpha, l1_ratio, **options)
        residual = shares * (y - X @ coef - intercept)
        pull = X.T @ residual - l2 * coef
        outward = pull if options.get("positive") else np.abs(pull)
        breach = np.where(coef == 0, outward - l1, np.abs(pull - l1 * np.sign(coef)))
        offset = residual.sum() if options.get("fit_intercept", True) else intercept
        worst = max(worst, breach.max(), abs(offset))
    return worst


def exact_solution(X, y, alpha, l1_ratio):
    """Solve by Lawson and Hanson's active sets, as non-negative least squares in (w₊, w₋)."""
    (n, p), scale = X.shape, np.std(y)
    A = np.vstack([(X - X.mean(axis=0)) / np.sqrt(n), np.sqrt(alpha * (1 - l1_ratio)) * np.eye(p)])
    norms = np.linalg.norm(A, axis=0)
    cross = A[:n].T @ (y - y.mean()) / np.sqrt(n)
    pull = (np.append(cross, -cross) - alpha * l1_ratio) / np.tile(norms, 2) / scale
    A = np.linalg.qr(A / norms, mode="r")
    u = optimize.nnls(np.vstack([np.hstack([A, -A]), pull]), np.eye(len(A) + 1)[-1], maxiter=10**5)[
        0
    ]
    return scale * (u[:p] - u[p:]) / (1 - pull @ u) / norms


def plain_risk(X, y, train, test, alphas, model, weights=None, standardize=False, power=2):
    """Held-out error of scikit-learn's fits on the given rows."""
    weights = np.ones(len(y)) if weights is None else weights
    if standardize:
        mean = np.average(X[train], axis=0, weights=weights[train])
        X = X / np.sqrt(np.average((X[train] - mean) ** 2, axis=0, weights=weights[train]))
    risks = []
    for alpha in alphas:
        ratio = 1.0 if model == "lasso" else 0.5
        fit = ElasticNet(alpha, l1_ratio=ratio, tol=1e-12, max_iter=10**6)
        fit = Ridge(alpha, solver="svd") if model == "ridge" else fit
        fit.fit(X[train], y[train], sample_weight=weights[train])
        errors = np.abs(y[test] - fit.predict(X[test])) ** power
        risks.append(np.average(errors, weights=weights[test]))
    return np.array(risks)
