import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from regscale.data.centring import column_statistics
from regscale.data.dataset import check_dataset
from regscale.data.moments import Moments, measure_sets, merge

FORMS = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]


def table(seed, n, p, density):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < density)
    weights = rng.integers(0, 4, n).astype(float)
    weights[0] = 1
    return X, rng.normal(size=n), weights


@given(
    st.integers(0, 1000),
    st.integers(2, 700),
    st.integers(1, 90),
    st.sampled_from([0.01, 0.3, 1]),
    st.sampled_from(FORMS),
)
def test_merged_blocks_match_numpy(seed, n, p, density, form):
    X, y, weights = table(seed, n, p, density)
    data = check_dataset(form(X), y, weights)
    labels = np.random.default_rng(seed).integers(0, 5, n)
    merged = merge(Moments.of(data, np.flatnonzero(labels == k)) for k in range(6))
    Z = np.column_stack([X, y])
    covariance = np.cov(Z.T, aweights=weights, ddof=0)
    for moments in (merged, Moments.of(data)):
        assert (moments.n_rows, moments.weight) == (n, weights.sum())
        assert_allclose(moments.mean, np.average(Z, axis=0, weights=weights), atol=1e-13)
        assert_allclose(moments.second_moments(centred=True), covariance, atol=1e-13)
    assert_allclose(column_statistics(data).variance, covariance.diagonal()[:-1], atol=1e-13)


@pytest.mark.parametrize("form", FORMS)
def test_sets_measured_together_match_numpy_on_any_number_of_threads(form):
    X, y, weights = table(0, 3000, 70, 1)
    labels = np.random.default_rng(0).choice(6, 3000, p=[0.5, 0.3, 0.19, 0.005, 0.005, 0])
    X[labels == 1] += 1e6
    weights[labels == 4] = 0
    data = check_dataset(form(X), y, weights)
    sets = [np.flatnonzero(labels == k) for k in range(6)]
    found = measure_sets(data, sets)
    assert [(each.n_rows, each.weight) for each in found] == [
        (len(rows), weights[rows].sum()) for rows in sets
    ]
    for moments, rows in zip(found[:4], sets, strict=False):
        covariance = np.cov(X[rows].T, y[rows], aweights=weights[rows], ddof=0)
        assert_allclose(moments.second_moments(centred=True), covariance, atol=1e-12)
    for one, other in zip(found, measure_sets(data, sets, threads=4), strict=True):
        assert_array_equal(one.scatter, other.scatter)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("density", [0.01, 1])
def test_offsets_cost_no_accuracy_and_constants_have_no_variance(form, density):
    X, y, weights = table(0, 500, 80, density)
    X[:, 0] = np.round(y * 1024) / 1024
    X[:, 1] = np.where(weights > 0, 0.1, 5.0)
    expected = np.cov(np.column_stack([X, y]).T, aweights=weights, ddof=0)
    X[:, 0] += 1e9
    data = check_dataset(form(X), y, weights)
    moments = Moments.of(data)
    assert_allclose(moments.second_moments(centred=True), expected, atol=1e-12)
    assert_array_equal(moments.scatter[1], 0)
    variance = column_statistics(data).variance
    assert_allclose(variance, expected.diagonal()[:-1], atol=1e-12)
    assert variance[1] == 0


def test_held_out_error_matches_the_residuals():
    X, y, weights = table(1, 50, 4, 1)
    coefs, intercepts = np.random.default_rng(2).normal(size=(3, 4)), np.array([0.0, 1, -2])
    expected = np.average((y[:, None] - X @ coefs.T - intercepts) ** 2, axis=0, weights=weights)
    moments = Moments.of(check_dataset(X, y, weights))
    assert_allclose(moments.mean_squared_error(coefs, intercepts), expected)


@pytest.mark.parametrize("measure", [Moments.of, column_statistics])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("scale", "size"), [(1e170, "large"), (1e-170, "small")])
def test_values_that_cannot_be_squared_are_refused(measure, form, scale, size):
    X, y, _ = table(3, 20, 3, 1)
    with pytest.raises(ValueError, match=f"^y has values too {size}"):
        measure(check_dataset(form(X), y * scale))
    X[:, 2] *= scale
    with pytest.raises(ValueError, match=f"column 2 of X has values too {size}"):
        measure(check_dataset(form(X), y))


@pytest.mark.parametrize("p", [1, 9, 10, 43, 515])
@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, lambda X: np.asfortranarray(X[::-1, ::-1], np.float32)[::-1, ::-1]],
    ids=["columns", "reversed float32"],
)
def test_sets_in_any_order_and_with_repeats_are_read_from_columns(p, form):
    X, y, _ = table(p, 900, p, 1)
    X, rng = form(X), np.random.default_rng(p)
    sets = [rng.integers(900, size=700), np.arange(899, 600, -1), np.arange(70, 200), np.array([5])]
    for moments, rows in zip(measure_sets(check_dataset(X, y), sets), sets, strict=True):
        Z = np.column_stack([X[rows], y[rows]])
        assert_allclose(moments.mean, Z.mean(axis=0), atol=1e-13)
        assert_allclose(moments.scatter / len(rows), np.cov(Z.T, ddof=0), atol=1e-13)


def test_rows_are_taken_out_only_where_that_keeps_the_digits():
    X, y, weights = table(0, 200, 4, 1)
    X[:, 0], X[7, 1], weights[[7, 8, 9]] = 0.1, 1e9, [1, 1e9, 0]
    X[:, 2] = np.arange(200) == 6
    weights[6] = 1

    def without(whole, part):
        data = check_dataset(X, y, weights)
        return Moments.of(data, np.array(whole)).without(Moments.of(data, np.array(part)))

    kept = list(range(20, 200))
    for part in [9], [10, 11, 12, 13]:
        found = without(kept + part, part)
        covariance = np.cov(X[kept].T, y[kept], aweights=weights[kept], ddof=0)
        assert (found.n_rows, found.weight) == (180, weights[kept].sum())
        assert_allclose(found.second_moments(centred=True), covariance, atol=1e-14)
        assert not found.scatter[0].any()
    assert [without([row, *kept], [row]) for row in (6, 7, 8)] == [None] * 3
