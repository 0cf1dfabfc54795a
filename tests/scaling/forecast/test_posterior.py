import itertools

import numpy as np
import pytest
from scipy.special import gammaln

from regscale._ext import gibbs
from regscale.scaling.forecast.moments import posterior
from regscale.scaling.forecast.moments.covariance import Eigenbasis

VARIANCES = np.array([0.003, 0.3])


def rows(n, p, correlation):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    Z = np.column_stack([X, X[:, 0] + rng.normal(size=n)])
    Z /= np.sqrt(np.mean(Z**2, axis=0))
    return Z[:, :-1], Z[:, -1], Z.T @ Z / n


def exact_means(X, y, noise_power, shares=(0.0,)):
    """Sum over every labelling and diffuse share, and over a fine grid of log noise variance."""
    n, p = X.shape
    total, sums = 0.0, np.zeros(p + 1)
    noise = np.geomspace(0.01, 20, 200)[:, None, None]
    for labels, share in itertools.product(itertools.product((0, 1), repeat=p), shares):
        prior = np.diag(VARIANCES[list(labels)]) + noise * share * n / p * np.linalg.inv(X.T @ X)
        covariance = X @ prior @ X.T + noise * np.eye(n)
        solved = np.linalg.inv(covariance) @ y
        urn = gammaln(0.5 + np.bincount(labels, minlength=2)).sum()
        density = np.exp(urn - (np.linalg.slogdet(covariance)[1] + solved @ y) / 2)
        density *= noise.ravel() ** noise_power
        total += density.sum()
        coefs = np.einsum("kij,kj->ki", prior, solved @ X)
        sums += density @ np.column_stack([coefs, noise.ravel()])
    return sums / total


def test_kernel_samples_the_exact_posterior():
    X, y, moments = rows(20, 3, 0.5)
    rng, w, labels = np.random.default_rng(1), np.zeros(3), np.zeros(3, dtype=np.intp)
    draws = []
    for _ in range(8000):
        randoms = rng.random((3, 3)), rng.normal(size=(3, 3)), rng.chisquare(20, 3)
        noise = gibbs.run_passes(moments, 20, VARIANCES, 0.5, 1e-12, *randoms, w, labels)
        draws.append([*w, noise])
    assert np.mean(draws, axis=0) == pytest.approx(exact_means(X, y, 0), abs=0.012)


@pytest.mark.parametrize(("n", "p"), [(24, 3), (9, 5)])
def test_chain_samples_the_exact_posterior(n, p):
    X, y, moments = rows(n, p, 0.8)
    values, vectors = np.linalg.eigh(moments[:-1, :-1])
    chain = posterior.MomentChain(
        moments, Eigenbasis(vectors, values, values), n, np.random.default_rng(2)
    )
    chain._variances, chain._labels = VARIANCES, np.zeros(p, dtype=np.intp)
    drawn = np.column_stack(chain.draw(5000, n)).mean(axis=0)
    assert drawn == pytest.approx(exact_means(X, y, 1, posterior._DIFFUSE_SHARES), abs=0.025)
