"""Penalised generalised linear models, written out in plain NumPy."""

import numpy as np
from elastic_net_oracle import penalties
from scipy import special

FAMILIES = ["binomial", "multinomial", "poisson", "gamma"]


def glm_problem(seed, family, n, p, *, density=1.0, n_classes=3, strength=1.0):
    """Return X, y and an offset that suits the family."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))) * (rng.random((n, p)) < density)
    outputs = (n_classes,) if family == "multinomial" else ()
    offset = 0.3 * rng.normal(size=(n, *outputs))
    eta = strength * X[:, :4] @ rng.normal(size=(min(p, 4), *outputs)) / 2 + offset
    if family == "multinomial":
        y = (eta + rng.gumbel(size=eta.shape)).argmax(axis=1)
        y[:n_classes] = np.arange(n_classes)
    elif family == "binomial":
        y = (eta + rng.logistic(size=n) > 0.3).astype(int)
        y[:2] = 0, 1
    else:
        y = rng.poisson(np.exp(eta + 1)) if family == "poisson" else rng.gamma(2, np.exp(eta + 1))
    return X * rng.uniform(0.5, 2, p), y, offset


def linear_predictor(X, coef, intercept, offset=None):
    return X @ coef.T + intercept + (0 if offset is None else offset)


def half_deviances(family, y, eta):
    if family == "multinomial":
        return special.logsumexp(eta, axis=1) - eta[np.arange(len(y)), y]
    if family == "binomial":
        return np.logaddexp(0, eta) - y * eta
    if family == "poisson":
        return special.kl_div(y, np.exp(eta))
    return y / np.exp(eta) - np.log(y / np.exp(eta)) - 1


def residuals(family, y, eta):
    """Minus the derivative of the half deviance."""
    if family == "multinomial":
        return np.eye(eta.shape[1])[y] - special.softmax(eta, axis=1)
    if family == "binomial":
        return y - special.expit(eta)
    return y - np.exp(eta) if family == "poisson" else y / np.exp(eta) - 1


def objectives(X, y, path, l1_ratio=1.0, *, family, offset=None, **options):
    found = []
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        l1, l2 = penalties(X, alpha, l1_ratio, **options)
        losses = half_deviances(family, y, linear_predictor(X, coef, intercept, offset))
        loss = np.average(losses, weights=options.get("sample_weight"))
        found.append(loss + np.sum(l1 * np.abs(coef) + l2 * coef**2 / 2))
    return np.array(found)


def worst_violation(X, y, path, l1_ratio=1.0, *, family, offset=None, **options):
    """The largest breach of the optimality conditions, anywhere on the path."""
    weights = options.get("sample_weight")
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    worst = 0.0
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        l1, l2 = penalties(X, alpha, l1_ratio, **options)
        residual = residuals(family, y, linear_predictor(X, coef, intercept, offset)).T * shares
        pull = residual @ X - l2 * coef
        outward = pull if options.get("positive") else np.abs(pull)
        breach = np.where(coef == 0, outward - l1, np.abs(pull - l1 * np.sign(coef)))
        level = residual.sum(axis=-1) if options.get("fit_intercept", True) else intercept
        worst = max(worst, breach.max(), np.abs(level).max())
    return worst
