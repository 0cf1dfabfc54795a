"""Efron's partial likelihood and Harrell's concordance, by plain loops over their definitions."""

import numpy as np


def survival_problem(seed, n=120, p=5, late=False, ties=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 3
    times = 10 * rng.exponential(np.exp(3 - X[:, 0] + (X[:, 1] - X[:, 2]) / 2))
    stop = np.minimum(times, rng.exponential(20, n))
    event, stop = stop == times, np.ceil(stop) if ties else stop
    start = np.floor(stop * rng.random(n)) * (rng.random(n) < 0.5)
    return X, np.column_stack([start, stop, event][not late :])


def _at_risk(y, time):
    return (y[:, -2] >= time) & ((y[:, 0] < time) | (y.shape[1] == 2))


def partial_likelihood(X, y, coef, weights=None, strata=None):
    """Return minus its logarithm over the total weight, and the gradient of that."""
    w = np.ones(len(y)) if weights is None else weights
    strata = np.zeros(len(y)) if strata is None else strata
    risk, value, gradient = w * np.exp(X @ coef), 0.0, np.zeros(len(coef))
    dies = (y[:, -1] == 1) & (w > 0)
    for stratum, time in set(zip(strata[dies], y[dies, -2], strict=True)):
        tied = dies & (strata == stratum) & (y[:, -2] == time)
        value, gradient = value - w[tied] @ X[tied] @ coef, gradient - w[tied] @ X[tied]
        for k in range(tied.sum()):
            seen = risk * ((_at_risk(y, time) & (strata == stratum)) - tied * k / tied.sum())
            value += w[tied].mean() * np.log(seen.sum())
            gradient += w[tied].mean() * (seen @ X) / seen.sum()
    return value / w.sum(), gradient / w.sum()


def concordance(y, eta, weights, strata):
    right = pairs = 0.0
    for i in np.flatnonzero(y[:, -1]):
        later = _at_risk(y, y[i, -2]) & (strata == strata[i])
        later &= (y[:, -2] > y[i, -2]) | (y[:, -1] == 0)
        pairs += weights[i] * weights[later].sum()
        right += weights[i] * weights[later] @ (np.sign(eta[i] - eta[later]) + 1) / 2
    return right / pairs
