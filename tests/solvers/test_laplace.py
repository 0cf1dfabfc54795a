from itertools import combinations

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import QuantileRegressor

import regscale as rs

PLACES = {"row": np.s_[0], "rows": np.s_[:2], "cell": np.s_[0, 0], "most cells": np.s_[:6, 0]}


def table(n, p):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(n, p))
    return X, X @ np.arange(1, p + 1) + 1 + rng.normal(size=n)


def best_vertex(X, y):
    """Some best fit passes through p + 1 rows: try them all in 100 digits."""
    Z = np.column_stack([X, np.ones(len(y))])
    with mpmath.workdps(100):
        fits = [
            mpmath.lu_solve(Z[list(rows)].tolist(), y[list(rows)].tolist())
            for rows in combinations(range(len(y)), Z.shape[1])
        ]
        rows, target = mpmath.matrix(Z.tolist()), mpmath.matrix(y.tolist())
        return [float(v) for v in min(fits, key=lambda w: mpmath.norm(rows * w - target, 1))]


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("size", [1e10, 1e13])
def test_huge_values_do_not_hide_the_other_rows(place, size):
    X, y = table(9, 2)
    X[place] *= size
    expected = best_vertex(X, y)
    for form in (np.asarray, sparse.csr_array):
        ours = rs.LaplaceRegressor().fit(form(X), y)
        assert_allclose([*ours.coef_, ours.intercept_], expected, rtol=1e-7)


@pytest.mark.parametrize("place", ["row", "cell"])
def test_values_past_the_digits_of_float64_warn_unless_they_have_no_weight(place):
    X, y = table(10, 2)
    X[PLACES[place]] *= 1e30
    with pytest.warns(rs.ConvergenceWarning, match="typical spread"):
        ours = rs.LaplaceRegressor().fit(X, y)
    assert_allclose([*ours.coef_, ours.intercept_], best_vertex(X, y), rtol=1e-7)
    ours = rs.LaplaceRegressor().fit(X, y, np.arange(10) > 0)
    assert_allclose([*ours.coef_, ours.intercept_], best_vertex(X[1:], y[1:]))


@pytest.mark.parametrize("alpha", [0, 0.05])
def test_one_huge_row_gives_the_fit_of_scikit_learn(alpha):
    X, y = table(201, 5)
    X[7] = 1e10
    ours, peer = rs.LaplaceRegressor(alpha).fit(X, y), QuantileRegressor(alpha=alpha / 2).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6)
