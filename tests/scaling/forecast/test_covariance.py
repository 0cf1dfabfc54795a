import numpy as np
import pytest

from regscale.scaling.forecast.moments.covariance import Eigenbasis, noise_inflation, noise_shape


def spectrum_of(X):
    return Eigenbasis.of(np.cov(X.T), len(X) - 1)


@pytest.mark.parametrize("n", [60, 110, 300])
@pytest.mark.parametrize("truth", [np.ones(100), np.geomspace(0.05, 4, 100)], ids=["flat", "wide"])
def test_the_population_spectrum_is_nearer_the_truth_than_the_samples(n, truth):
    found = spectrum_of(np.random.default_rng(0).normal(size=(n, 100)) * np.sqrt(truth))
    assert np.abs(found.population - truth).mean() < 0.8 * np.abs(found.sample - truth).mean()
    assert found.population.min() > 0


def test_many_rows_leave_the_spectrum_alone_and_duplicates_stay_duplicates():
    X = np.random.default_rng(0).normal(size=(20_000, 6)) * np.geomspace(0.01, 3, 6)
    found = spectrum_of(np.column_stack([X, X[:, 0]]))
    assert found.population == pytest.approx(found.sample, rel=0.01)
    assert found.population[0] == 0


def test_the_sandwich_finds_noise_that_follows_one_column():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(20_000, 4)), rng.normal(size=(20_000, 1))
    scores = X * noise * X[:, :1] / np.sqrt(len(X))
    # E[x⁴] = 3 in the first direction, and 1 in the others.
    shape, inflation = noise_shape(scores, np.ones(4)), noise_inflation(scores, np.ones(4))
    assert inflation * shape @ shape.T == pytest.approx(np.diag([3.0, 1, 1, 1]), abs=0.25)


def test_constant_noise_is_left_spherical():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(300, 40)) * rng.normal(size=(300, 1)) / np.sqrt(300)
    shape = noise_shape(scores, np.ones(40))
    assert shape is None or np.abs(shape - np.eye(40)).max() < 0.05
