"""Inputs that other libraries refuse or get silently wrong, at every entry point."""

import _thread
import threading
from functools import partial

import numpy as np
import pytest
from elastic_net_oracle import FORMS, H_TARGET, H, objective, regression, worst_violation
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")

ON_H = [
    (rs.lasso_path, 1, [2, -1, 0]),
    (rs.ridge_path, 8, [1.5, -1, 0.25]),
    (rs.enet_path, 2, [1, -0.5, 0]),
]
MODELS = ["lasso", "ridge", "elastic_net"]
PATHS = [rs.lasso_path, rs.ridge_path, rs.enet_path]
CROSS = [
    partial(function, model=model, random_state=0, **extra)
    for function, extra in [(rs.cv_path, {}), (rs.sweep, {"repeats": 2})]
    for model in MODELS
]


def answer(entry, X, y, **options):
    result = entry(X, y, **{"alphas": [0.3, 0.05], "tol": 1e-12, **options})
    return result.coefs if hasattr(result, "coefs") else result.risk


def padded(X):
    """Add empty columns, which send a small problem down the route for wide data."""
    return np.hstack([X, np.zeros((len(X), 200), dtype=X.dtype)])


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def with_int64_indices(X):
    X = sparse.csc_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_unsorted_indices(X):
    flipped = sparse.csc_array(X[::-1])
    return sparse.csc_array((flipped.data, len(X) - 1 - flipped.indices, flipped.indptr), X.shape)


def stored_as_halves(X):
    X = sparse.csc_array(X)
    halves = (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr)
    return sparse.csc_array(halves, X.shape)


def sparse_read_only(X):
    X = stored_as_halves(X)
    X.data, X.indices, X.indptr = map(read_only, (X.data, X.indices, X.indptr))
    return X


STORAGE = [
    *FORMS.values(),
    read_only,
    with_int64_indices,
    with_unsorted_indices,
    stored_as_halves,
    sparse_read_only,
    sparse.coo_array,
    sparse.lil_matrix,
    sparse.dok_array,
    sparse.bsr_array,
    np.ndarray.tolist,
    lambda X: X.astype(np.int8),
    lambda X: X.astype(np.float32),
    lambda X: X.astype(">f8"),
    lambda X: sparse.csr_array(X.astype(np.int16)),
    lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
]


@pytest.mark.parametrize("widen", [np.array, padded])
@pytest.mark.parametrize("store", STORAGE)
def test_every_storage_gives_the_known_answers(store, widen):
    for function, alpha, expected in ON_H:
        path = function(store(widen(H)), read_only(H_TARGET), alphas=[alpha])
        assert_allclose(path.coefs[0, :3], expected, atol=1e-12)
        assert_allclose(path.intercepts, 10)


@pytest.mark.parametrize("store", STORAGE)
def test_every_storage_cross_validates_alike(store):
    X, y = regression(0, 40, 4, density=0.6)
    X = np.round(3 * X)
    for entry in CROSS:
        assert_allclose(answer(entry, store(X), y), answer(entry, X, y), rtol=1e-7)


@pytest.mark.parametrize("entry", PATHS + CROSS)
def test_booleans_and_memory_maps(entry, tmp_path):
    X, y = regression(0, 40, 4)
    expected = answer(entry, (X > 0) * 1.0, y)
    np.save(tmp_path / "X.npy", (X > 0) * 1.0)
    for form in (X > 0, sparse.coo_array(X > 0), np.load(tmp_path / "X.npy", mmap_mode="r")):
        assert_allclose(answer(entry, form, y), expected, atol=1e-8)


@pytest.mark.parametrize("entry", PATHS + CROSS)
@pytest.mark.parametrize("store", [np.asfortranarray, stored_as_halves, sparse.csr_array])
@pytest.mark.parametrize("p", [4, 150])
def test_inputs_are_never_changed(entry, store, p):
    X, y = regression(0, 40, p)
    X, weights, factor = store(X + 50), np.arange(1.0, 41), np.arange(float(p))
    arrays = [y, weights, factor, *([X.data, X.indices] if sparse.issparse(X) else [X])]
    before = [array.copy() for array in arrays]
    answer(entry, X, y, sample_weight=weights, penalty_factor=factor, standardize=True)
    for array, original in zip(arrays, before, strict=True):
        assert_array_equal(array, original)


@pytest.mark.parametrize("widen", [np.array, padded])
@pytest.mark.parametrize("unit", [1e-6, 1e-60, 1e60])
def test_units_of_y_do_not_matter(unit, widen):
    path = rs.lasso_path(widen(H), H_TARGET * unit, alphas=[unit])
    assert_allclose(path.coefs[0, :3] / unit, [2, -1, 0], atol=1e-12)
    X, y = regression(0, 40, 4)
    for entry in (CROSS[0], CROSS[1], CROSS[3], CROSS[4]):
        assert_allclose(
            entry(widen(X), y * unit).risk / unit**2, entry(widen(X), y).risk, rtol=1e-3
        )


@pytest.mark.parametrize("entry", PATHS + CROSS)
@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("p", [3, 150])
def test_large_means_do_not_change_the_slopes(entry, form, p):
    X, y = regression(0, 40, p)
    shifted = X + 1e8
    expected = answer(entry, shifted - 1e8, y, standardize=True)
    assert_allclose(answer(entry, form(shifted), y, standardize=True), expected, atol=2e-6)


@pytest.mark.parametrize("widen", [np.array, padded])
@pytest.mark.parametrize(("function", "alpha", "expected"), ON_H)
def test_float32_with_an_offset(function, alpha, expected, widen):
    path = function((widen(H) + 1e4).astype(np.float32), H_TARGET, alphas=[alpha])
    assert_allclose(path.coefs[0, :3], expected, atol=1e-10)


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("p", [60, 200])
def test_a_tiny_alpha_does_not_converge_falsely(form, p):
    X = np.random.default_rng(0).normal(size=(30, p))
    truth = np.append([1.0, -2, 3], np.zeros(p - 3))
    path = rs.lasso_path(form(X), X @ truth, alphas=[1e-4])
    assert worst_violation(X, X @ truth, path) < 1e-12
    assert p > 60 or np.count_nonzero(path.coefs) == 3
    reached = objective(X, X @ truth, path.coefs[0], path.intercepts[0], 1e-4)
    assert reached <= objective(X, X @ truth, truth, 0, 1e-4)


@pytest.mark.parametrize("widen", [np.array, padded])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_near_duplicate_columns_in_either_order(order, widen):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    near = x + 0.01 * rng.normal(size=100)
    X = np.column_stack([x, near * x.std() / near.std()])
    coef = rs.lasso_path(widen(X[:, order]), x, alphas=[1e-3]).coefs[0, order]
    assert_allclose(coef, [1 - 1e-3 / x.var(), 0], atol=1e-9)


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("copies", [2, 60])
def test_exact_duplicates_share_one_coefficient(form, copies):
    path = rs.lasso_path(form(np.tile(H, copies)), H_TARGET, alphas=[1, 0.1], tol=1e-12)
    totals = path.coefs.reshape(2, copies, 3).sum(axis=1)
    assert_allclose(totals, [[2, -1, 0], [2.9, -1.9, 0.4]], atol=1e-9)


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("widen", [np.array, padded])
def test_absent_penalties(form, widen):
    X = form(widen(H))
    for function in PATHS:
        assert_allclose(function(X, H_TARGET, alphas=[1, 0]).coefs[1, :3], [3, -2, 0.5])
    ridge = rs.enet_path(X, H_TARGET, alphas=[1], l1_ratio=0)
    assert_allclose(ridge.coefs[0, :3], [1.5, -1, 0.25])
    factor = np.arange(X.shape[1]) != 2
    free = rs.lasso_path(X, H_TARGET, alphas=[1], penalty_factor=factor)
    assert_allclose(free.coefs[0, :3], [2, -1, 0.5])


@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("widen", [np.array, padded])
@pytest.mark.parametrize("standardize", [False, True])
def test_constants_give_zeros_and_a_usable_grid(form, widen, standardize):
    for X, y, mean in [(H, np.full(8, 7.0), 7), (np.full((8, 3), 0.1), H_TARGET, 10)]:
        for function in PATHS:
            path = function(form(widen(X)), y, standardize=standardize)
            assert_array_equal(path.coefs, 0)
            assert_allclose(path.intercepts, mean)
            assert np.all(np.diff(path.alphas) < 0)
            assert path.alphas[-1] > 0
    for entry in CROSS:
        assert_array_equal(entry(form(widen(H)), np.full(8, 7.0), cv=2, alphas=5).risk, 0)


@pytest.mark.parametrize("function", PATHS)
@pytest.mark.parametrize("form", FORMS.values())
@pytest.mark.parametrize("p", [4, 150])
def test_integer_weights_repeat_rows(function, form, p):
    X, y = regression(0, 40, p, density=0.5)
    weights = np.arange(40) % 4
    rows = np.repeat(np.arange(40), weights)
    weighted = answer(function, form(X), y, sample_weight=weights, standardize=True)
    assert_allclose(weighted, answer(function, X[rows], y[rows], standardize=True), atol=1e-6)


def spoil(array, value):
    array = np.array(array, dtype=float)
    array.flat[4] = value
    return array


BAD = [
    ({"X": spoil(H, np.nan)}, r"X contains NaN, first at \[1, 1\]"),
    ({"X": padded(spoil(H, np.inf))}, r"X contains infinity, first at \[1, 1\]"),
    ({"X": sparse.csr_array(spoil(H, np.nan))}, r"X contains NaN, first at \[1, 1\]"),
    ({"X": np.ma.masked_equal(H, 1)}, "X has masked values"),
    ({"X": H[:0], "y": []}, "X has no rows"),
    ({"X": H[:, :0]}, "X has no columns"),
    ({"X": H[:, 0]}, "X must have two dimensions"),
    ({"X": H * 1j}, "X must hold real numbers"),
    ({"X": H.astype(str)}, "X must hold real numbers"),
    ({"X": sparse.csc_array(([1.0], [99], [0, 1, 1, 1]), (8, 3))}, "X is not a valid sparse"),
    ({"y": None}, "y is required"),
    ({"y": spoil(H_TARGET, np.nan)}, "y contains NaN"),
    ({"y": H_TARGET[1:]}, r"y must have one value for each row of X \(8\)"),
    ({"alphas": [1, -1]}, "alphas must not be negative"),
    ({"alphas": [np.nan]}, "alphas contains NaN"),
    ({"alphas": []}, "alphas must be a count or a list"),
    ({"alphas": 0}, "alphas must be at least 1"),
    ({"sample_weight": spoil(np.ones(8), -1)}, "sample_weight must not be negative"),
    ({"sample_weight": np.zeros(8)}, "sample_weight is zero for every row"),
    ({"penalty_factor": [1, 1]}, "penalty_factor must have one value for each column"),
    ({"penalty_factor": [1, 1, -1]}, "penalty_factor must not be negative"),
    ({"tol": -1}, "tol must be at least 0"),
    ({"max_iter": 0}, "max_iter must be at least 1"),
    ({"positive": "no"}, "positive must be True or False"),
]


@pytest.mark.parametrize(("arguments", "message"), BAD)
@pytest.mark.parametrize("alphas", [3, [1.0]])
def test_bad_input_names_the_argument(arguments, message, alphas):
    for entry in PATHS + CROSS:
        with pytest.raises((ValueError, TypeError), match=message):
            entry(**{"X": H, "y": H_TARGET, "alphas": alphas, **arguments})


@pytest.mark.parametrize("entry", [rs.lasso_path, partial(rs.cv_path, n_jobs=2), rs.sweep])
def test_ctrl_c_stops_a_solve_that_would_run_for_hours(entry):
    # Too many non-zeros for a factor, and too ill-conditioned for passes to reach tol = 0.
    steps = sparse.diags_array([1.0, -1.0], offsets=[0, 1], shape=(20_000, 20_001), format="csc")
    X = steps[:, :-1] @ steps
    y = np.random.default_rng(0).normal(size=20_000)
    threads = threading.active_count()
    timer = threading.Timer(0.4, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        entry(X, y, alphas=[1e-14], tol=0, max_iter=10**9)
    timer.join()
    assert threading.active_count() <= threads


@pytest.mark.parametrize("entry", [rs.lasso_path, partial(rs.cv_path, n_jobs=2)])
def test_ctrl_c_stops_the_newton_loop(entry):
    X, y = regression(0, 600, 400)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):  # left alone, this would take minutes
        entry(X, np.argsort(y) % 12, family="multinomial", alphas=3000, tol=0)
    timer.join()


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("model", ["lasso", "ridge", "relaxed_lasso", "huber"])
def test_empty_sparse_columns_change_nothing(layout, model):
    X, y = regression(0, 40, 6, density=0.5)
    used, wide = np.arange(6) * 50 + 7, np.zeros((40, 300))
    wide[:, used], factor = X, np.linspace(0.5, 2, 300)
    options = {
        "model": model,
        "alphas": 6,
        "penalty_factor": factor,
        "random_state": 0,
        "tol": 1e-10,
    }
    cv, dense = (rs.cv_path(stored, y, **options) for stored in (layout(wide), wide))
    assert_allclose(cv.fold_risk[:, :6], dense.fold_risk[:, :6], rtol=1e-6)
    path = rs.lasso_path(layout(wide), y, alphas=[0.1], penalty_factor=factor)
    narrow = rs.lasso_path(X, y, alphas=[0.1], penalty_factor=factor[used])
    assert_allclose(path.coefs[:, used], narrow.coefs)
    assert np.count_nonzero(path.coefs) == np.count_nonzero(narrow.coefs)
