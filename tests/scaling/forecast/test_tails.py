import numpy as np
import pytest

import regscale as rs
from regscale.data.source import check_source
from regscale.scaling.forecast import tails
from regscale.scaling.forecast.covariance import Spectrum
from regscale.scaling.forecast.pilot import Pilot, deal


def overhang(X, y=None, weights=None):
    rng = np.random.default_rng(0)
    source = check_source(X, y, weights)
    pilot = Pilot(source, deal(source, 5, rng))
    return tails.overhang(pilot, Spectrum.of(pilot.correlations[:-1, :-1], pilot.n_rows - 1), rng)


def heavy(n, p):
    rng = np.random.default_rng(1)
    return np.exp(rng.normal(size=(n, p)) + rng.normal(size=(n, 1))), rng.normal(size=n)


@pytest.mark.parametrize(("n", "p", "weighted"), [(60, 5, False), (60, 5, True), (25, 40, False)])
def test_surprises_are_those_of_leaving_each_row_out(n, p, weighted):
    X, y = heavy(n, p)
    weights = np.linspace(0.2, 1.8, n) if weighted else np.ones(n)
    Z = X - np.average(X, axis=0, weights=weights)
    Z /= np.sqrt(np.average(Z**2, axis=0, weights=weights))
    surprises = []
    for row in range(n):
        others = np.delete(Z * np.sqrt(weights)[:, None], row, axis=0)
        mix = np.linalg.solve(others @ others.T + 0.5 * n * np.eye(n - 1), others @ Z[row])
        surprises.append(Z[row] - mix @ others)
    second, fourth = (np.average(np.power(surprises, k), axis=0, weights=weights) for k in (2, 4))
    expected = (fourth / second**2 - 3) * second
    assert expected.max() > 1
    assert overhang(X, y, 7 * weights) == pytest.approx(expected.clip(0), rel=1e-9)


def test_only_columns_with_tails_overhang():
    rng = np.random.default_rng(0)
    n = 3000
    rare, normal, wild = rng.random(n) < 0.003, rng.normal(size=n), rng.standard_t(3, size=n)
    X = np.column_stack([rare, rng.random(n), normal, wild])
    found = overhang(X, rng.normal(size=n))
    assert found[:2].tolist() == [0, 0]
    assert found[2] < 0.05 < 1 < found[3]


def test_an_extreme_value_that_columns_share_counts_for_less():
    rng = np.random.default_rng(0)
    wild, other = rng.standard_t(5, size=(2, 2000, 1))
    X = np.hstack([wild + 0.01 * rng.normal(size=(2000, 8)), other])
    alone, together = (overhang(part, rng.normal(size=2000)) for part in (X[:, -2:], X))
    assert together[-2] < 0.1 * alone[0]
    assert together[-1] == pytest.approx(alone[1], rel=0.02)


def test_a_sample_stands_for_many_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(40_000, 30))
    X = X[np.argsort(np.abs(X).max(axis=1))]  # the first rows alone would show no tails
    whole = overhang(X, X[:, 0])
    monkeypatch.setattr(tails, "_MOST_ROWS", 5000)
    sampled = overhang(X, X[:, 0])
    assert not np.array_equal(sampled, whole)
    assert sampled.mean() == pytest.approx(whole.mean(), rel=0.15)


def test_a_summary_shows_no_tails():
    assert not overhang(rs.summarize(*heavy(2000, 4))).any()


def test_only_what_goes_beyond_the_validated_fit_is_charged():
    priced = tails.Tails(np.array([4.0, 4.0]), 100, 0.5, validated=np.array([1.0, -1.0]))
    coefs = np.array([[0, 0], [0.5, -1], [1.5, -1], [1, -1.5], [-0.5, 0]])
    charges = priced.charge(coefs, 2.0, 800)
    assert charges[:2].tolist() == [0, 0]
    assert charges[2] == charges[3] == charges[4] > 0
    assert priced.charge(coefs, 2.0, 10**9)[2] < 1e-5 * charges[2]
