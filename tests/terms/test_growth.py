import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

from regscale.data.dataset import Dataset
from regscale.models.arguments import FitSettings, ModelSpec
from regscale.penalties import Penalty
from regscale.terms.candidates import Candidates
from regscale.terms.growth import TermPath
from regscale.terms.ramps import ALONE


def rows(n=300, classes=False):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(size=(n, 3)), 2000 + rng.integers(9, size=n), rng.random(n) < 0.3]
    )
    y = np.abs(X[:, 0]) + X[:, 1] * X[:, 4] + rng.normal(size=n) / 3
    labels = np.array([0, 1]) if classes else None
    return Dataset(X, 1.0 * (y > 0.8) if classes else y, rng.uniform(0.5, 2, n), classes=labels)


def by_hand(terms, X):
    def ramp(k):
        r = terms.ramps
        return 1 if k == ALONE else X[:, r.column[k]].clip(r.low[k], r.high[k]) - r.centre[k]

    return np.column_stack(
        [ramp(a) * ramp(b) for a, b in zip(terms.first, terms.second, strict=True)]
    )


def test_entry_levels_are_the_gradients_of_the_formed_terms():
    data = rows()
    gradient = (data.y - np.average(data.y, weights=data.weights))[None] * data.shares()
    candidates = Candidates(data, np.array([0, 1, 2, 2, 3]), gradient, True, Penalty())
    terms = candidates.terms
    formed = by_hand(terms, data.X)
    assert_allclose(
        candidates.entry_levels(gradient), abs(gradient[0] @ formed) / terms.weight, atol=1e-5
    )
    deviations = np.sqrt(np.cov(formed.T, aweights=data.weights, bias=True).diagonal())
    assert_allclose(terms.weight[~terms.is_pair], deviations[~terms.is_pair])
    assert (terms.weight[terms.is_pair] > deviations[terms.is_pair]).all()
    assert {2, 3} not in map(set, terms.columns.tolist())  # they have one source


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("empty_columns", [0, 600])
def test_the_path_reaches_the_lasso_over_every_candidate(family, empty_columns):
    data = rows(classes=family == "binomial")
    X = np.pad(data.X, [(0, 0), (0, empty_columns)])
    data = Dataset(sparse.csr_array(X), data.y, data.weights, classes=data.classes)
    lasso = ModelSpec("lasso", family, settings=FitSettings(standardize=True)).check(X.shape[1])
    path = TermPath(data, lasso, np.arange(X.shape[1]), True, 75)
    for alpha in 0.2, 0.1, 0.05, 0.02, 0.02, 0.02:
        path.step(alpha)
    eta = np.column_stack([X, by_hand(path.terms, X)]) @ path.fit.coefs[0] + path.fit.intercepts[0]
    gradient = ((expit(eta) if family == "binomial" else eta) - data.y) * data.shares()
    assert abs(gradient.sum()) < 1e-4
    assert_allclose(abs(gradient @ by_hand(path.terms, X)) / path.terms.weight, 0.02, rtol=0.03)
    every = path._candidates.terms
    assert (abs(gradient @ by_hand(every, X)) / every.weight).max() < 0.0206
