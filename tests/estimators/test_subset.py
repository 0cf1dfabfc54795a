from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import regscale as rs


def table(n=60, p=5):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ [2, 1, 0.4] + rng.normal(size=n)


def predict_by_brute_force(X, y, size, new):
    def fit(columns):
        A, B = (np.column_stack([np.ones(len(rows)), rows[:, columns]]) for rows in (X, new))
        coef, rss, *_ = np.linalg.lstsq(A, y, rcond=None)
        return rss[0], B @ coef

    return min(map(fit, map(list, combinations(range(X.shape[1]), size))), key=lambda f: f[0])[1]


def test_cross_validation_equals_a_plain_loop():
    X, y = table()
    errors = np.array(
        [
            [y[b] - predict_by_brute_force(X[a], y[a], size, X[b]) for a, b in KFold(5).split(X)]
            for size in range(6)
        ]
    )
    expected = (errors**2).mean(axis=2)
    risk, best = expected.mean(axis=1), expected.mean(axis=1).argmin()
    cautious = np.argmax(risk <= risk[best] + expected[best].std(ddof=1) / 5**0.5)
    assert cautious < best

    fitted = rs.BestSubsetCV().fit(X, y)
    assert_allclose(fitted.mse_path_, expected)
    assert_allclose(fitted.predict(X), predict_by_brute_force(X, y, best, X))
    assert (fitted.size_, rs.BestSubsetCV(rule="1se").fit(X, y).size_) == (best, cautious)
    absolute = rs.BestSubsetCV(scoring="neg_median_absolute_error").fit(X, y)
    assert absolute.size_ == np.median(abs(errors), axis=2).mean(axis=1).argmin()

    curve = rs.cv_path(X, y, model="subset", cv=KFold(5), n_jobs=2)
    assert_array_equal(curve.alphas, range(6))
    assert (curve.alpha, curve.alpha_1se) == (best, cautious)
    assert_allclose(curve.risk, risk)
    assert_allclose(rs.sweep(X, y, model="subset", cv=KFold(5), repeats=1).risk[-1], risk)


def test_more_rows_support_more_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12))
    y = X @ np.arange(1, 13) ** -1.5 + rng.normal(size=2000)
    sweep = rs.sweep(X, y, model="subset", sizes=[8, 50, 300, 1600], repeats=2, random_state=0)
    assert sweep.best_alpha[1] < 4 < sweep.best_alpha[-1]
    assert sweep.exponent > 0


def test_automatic_sizes_grow_past_the_best_and_given_ones_warn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 45))
    y = X[:, :36].sum(axis=1) + 0.1 * rng.normal(size=300)
    assert rs.BestSubsetCV(cv=2, rule="1se").fit(X, y).support_.tolist() == [1] * 36 + [0] * 9
    with pytest.warns(rs.GridEdgeWarning, match="beyond the largest tried, 4"):
        rs.BestSubsetCV(cv=2, max_size=4).fit(X, y)


def test_forced_columns_a_summary_and_a_size_above_the_rank():
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcde")).assign(f=X[:, 0])
    for data in ((frame, y), (rs.summarize(frame, y, random_state=0),)):
        fitted = rs.BestSubset(2, include=["e"]).fit(*data)
        assert np.flatnonzero(fitted.support_).tolist() == [0, 4]
        assert rs.BestSubsetCV(include=["e"]).fit(*data).support_[4]
        full = rs.BestSubset(10**30).fit(*data)
        assert full.exact_
        assert_allclose(full.coef_, [*LinearRegression().fit(X, y).coef_, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alphas": [1.5]}, "sizes must be whole numbers"),
        ({"alphas": [1], "penalty_factor": [0, 0, 1, 1, 1]}, "the 2 columns that are forced in"),
        ({"penalty_factor": [1, 2, 1, 1, 1]}, "equal for the others"),
        ({"family": "poisson"}, "cannot take family='poisson'"),
        ({"positive": True}, "positive=True and bounds are not available"),
    ],
)
def test_what_a_subset_cannot_take_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.cv_path(*table(), model="subset", **arguments)


def test_a_size_is_not_forecast():
    with pytest.raises(ValueError, match="no alpha to forecast"):
        rs.forecast(*table(), n=1000, model="subset")
