import itertools

import numpy as np
import pytest
from scipy import sparse, special

from regscale.data.dataset import Dataset
from regscale.losses.noise.base import polya_gamma
from regscale.scaling.forecast.rows import posterior
from regscale.scaling.forecast.rows.categories import Indicators
from regscale.scaling.forecast.rows.design import Standardised

LADDER = np.array([0.01, 1.0])


@pytest.mark.parametrize(("shape", "tilt"), [(1, 0), (1, 3), (0.3, -1), (40, 8)])
def test_polya_gamma_has_the_known_laplace_transform(shape, tilt):
    drawn = polya_gamma(np.full(100_000, shape), np.full(100_000, tilt), np.random.default_rng(0))
    for t in np.array([1, 5]) / shape:
        exact = (np.cosh(tilt / 2) / np.cosh(np.sqrt(tilt**2 / 4 + t / 2))) ** shape
        assert np.exp(-t * drawn).mean() == pytest.approx(exact, abs=0.002)


def exact_mean(Z, y, precisions, backgrounds, ratios):
    """Sum over every labelling, background and diffuse ratio, with a flat intercept."""
    centred = Z - precisions @ Z / precisions.sum()
    diffuse = np.linalg.pinv(centred.T @ (precisions[:, None] * centred))
    total, sums = 0.0, np.zeros(Z.shape[1])
    labellings = itertools.product((0, 1), repeat=Z.shape[1])
    for labels, background, ratio in itertools.product(labellings, backgrounds, ratios):
        prior = np.diag(LADDER[list(labels)] + background) + ratio * diffuse
        covariance = Z @ prior @ Z.T + np.diag(1 / precisions) + 1e6
        solved = np.linalg.solve(covariance, y)
        urn = special.gammaln(0.2 + np.bincount(labels, minlength=2)).sum()
        density = np.exp(urn - (np.linalg.slogdet(covariance)[1] + solved @ y) / 2)
        density /= np.sqrt(1 + background) * (1 + ratio * Z.shape[1] / len(Z) / 0.1001)
        total += density
        sums += density * prior @ Z.T @ solved
    return sums / total


@pytest.mark.parametrize(("n", "p", "steps"), [(16, 3, 2000), (4, 5, 27_000)])
def test_the_chain_samples_the_exact_posterior(n, p, steps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    y, precisions = X[:, 0] + rng.normal(size=n), rng.uniform(1, 4, n)
    design = Standardised(Dataset(X, y), Indicators.of(X))
    chain = posterior.RowChain(design, LADDER, 1.0, design.Z.shape[0], rng)
    chain._backgrounds = np.array([0.003, 0.03, 0.3])
    residuals, drawn = y.copy(), []
    for _ in range(steps):
        for step in (chain.draw_each, chain.draw_together):
            step(residuals, precisions)
            total = precisions.sum()
            residuals -= precisions @ residuals / total + rng.normal() / np.sqrt(total)
        drawn.append(chain.coef + chain.diffuse)
    ratios = np.geomspace(1e-4, 1, 25) * n / p if p < n else [0]
    exact = exact_mean(design.Z, y, precisions, chain._backgrounds, ratios)
    assert np.mean(drawn, axis=0) == pytest.approx(exact, abs=0.035)


def test_sparse_columns_take_the_steps_of_dense_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6)) * (rng.random((40, 6)) < [1, 0.1, 0.2, 0.6, 0.1, 0.15])
    y, precisions = X[:, 1] + rng.normal(size=40), rng.uniform(1, 4, 40)
    matrix = sparse.csc_array(X)
    thin = Standardised(Dataset(matrix, y), Indicators.of(matrix))
    full = Standardised(Dataset(X, y), Indicators.of(X))
    full.Z[:] = thin.Z.toarray()
    found = []
    for design in (thin, full):
        chain = posterior.RowChain(design, LADDER, 1.0, design.Z.shape[0], np.random.default_rng(1))
        residuals = y.copy()
        for _ in range(5):
            chain.draw_each(residuals, precisions)
        assert residuals == pytest.approx(y - design.Z @ chain.coef)
        found.append(np.append(chain.coef, design.gram(precisions)))
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize("shape", [(30, 5), (10, 20)])
@pytest.mark.parametrize("change", ["signs of the eigenvectors", "nothing remembered"])
def test_draws_do_not_depend_on_how_the_spectrum_was_found(shape, change, monkeypatch):
    def draws():
        rng = np.random.default_rng(0)
        X, residuals = rng.normal(size=shape), rng.normal(size=shape[0])
        patterns = rng.uniform(1, 4, (2, shape[0]))
        design = Standardised(Dataset(X, residuals), Indicators.of(X))
        chain = posterior.RowChain(design, LADDER, 1.0, design.Z.shape[0], rng)
        for step in range(6):
            chain.draw_together(residuals, patterns[step % 2] * (1 + step))
        return np.append(chain.coef, chain.diffuse)

    def flipped(matrix):
        values, vectors = np.linalg.eigh(matrix)
        return values, vectors * (-1) ** np.arange(len(values))

    usual = draws()
    if change == "nothing remembered":
        monkeypatch.setattr(posterior, "_KEPT_SPECTRA", 0)
    else:
        monkeypatch.setattr(posterior, "symmetric_eigen", flipped)
    assert draws() == pytest.approx(usual, abs=1e-9)
