import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from stream_data import assert_same_blocks, assert_stands_for, blocks, cut, table

import regscale as rs
from regscale.streaming import accumulator

FORMS = [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array, sparse.coo_matrix]


@given(
    st.lists(st.integers(0, 6000), max_size=6),
    st.lists(st.sampled_from(FORMS), min_size=7, max_size=7),
    st.sampled_from([0, 1e6]),
    st.booleans(),
)
def test_chunks_of_any_size_and_form_give_the_same_blocks(edges, forms, mean, weighted):
    X, y = table(6000, mean=mean)
    weights = np.random.default_rng(1).integers(0, 4, len(y)) * (np.arange(6000) > 1000)
    weights = weights if weighted else None
    chunks = cut(edges, X, y, weights) if weighted else cut(edges, X, y)
    chunks = [(form(X), *rest) for form, (X, *rest) in zip(forms, chunks, strict=False)]
    summary = rs.summarize(iter(chunks), random_state=0)
    assert_stands_for(summary, X, y, weights)
    assert_same_blocks(summary, rs.summarize(X, y, sample_weight=weights, random_state=0))


@pytest.mark.parametrize("path", [rs.lasso_path, rs.enet_path, rs.ridge_path])
def test_paths_agree_with_those_on_the_rows(path):
    X, y = table(mean=1e6)
    streamed = path(rs.summarize(cut([0, 1, 1, 2900], X, y), random_state=0), tol=1e-12)
    in_memory = path(X, y, tol=1e-12)
    assert_allclose(streamed.alphas, in_memory.alphas, 1e-8)
    assert_allclose(streamed.coefs, in_memory.coefs, 0, 1e-8)
    assert_allclose(streamed.intercepts, in_memory.intercepts, 0, 1e-8 * 1e6)


def test_sorted_rows_give_fair_folds_and_a_sweep_down_to_hundreds():
    X, y = table(200_000)
    order = np.argsort(y)
    summary = rs.summarize(cut(range(0, len(y), 30_000), X[order], y[order]), random_state=0)
    filled = [block for level in summary.blocks for block in level]
    scores = [(block.mean[-1] - y.mean()) / y.std() * block.n_rows**0.5 for block in filled]
    assert stats.kstest(scores, "norm").pvalue > 0.01
    assert rs.cv_path(summary, random_state=0).risk.min() == pytest.approx(1, abs=0.01)
    sweep = rs.sweep(summary, random_state=0)
    assert sweep.sizes[0] < 300
    assert sweep.sizes[-1] == pytest.approx(160_000, rel=0.01)


def test_levels_double_and_slots_are_even():
    summary = rs.summarize(*table(400_000, 1), random_state=0)
    counts = np.array([[block.n_rows for block in level] for level in summary.blocks])
    shares = np.r_[1, 2 ** np.arange(len(counts) - 1)]
    expected = np.repeat(shares / shares.sum() * 40_000, 10)
    assert stats.chisquare(counts.ravel(), expected).pvalue > 0.01
    assert 100 <= counts[0].sum() < 300


def test_the_seed_chooses_the_blocks_and_threads_do_not():
    X, y = table(10_000, 70)
    one = rs.summarize(X, y, random_state=0)
    assert_same_blocks(rs.summarize(X, y, random_state=0, n_jobs=3), one, 0)
    assert blocks(rs.summarize(X, y, random_state=1))[-1].n_rows != blocks(one)[-1].n_rows


def test_very_sparse_chunks_over_several_flushes(monkeypatch):
    monkeypatch.setattr(accumulator, "_SPARSE_ENTRIES", 0)
    monkeypatch.setattr(accumulator, "_SPARSE_ENTRIES_PER_PRODUCT", 1)
    X, y = table(3000, 40)
    X[np.abs(X) < 2.3] = 0
    X[:, 0] += 1e6
    summary = rs.summarize(cut([700, 1500, 1501], sparse.csc_array(X), y), random_state=0, n_jobs=2)
    assert_same_blocks(summary, rs.summarize(X, y, random_state=0))


def test_dense_rows_may_wait_while_sparse_ones_are_added(monkeypatch):
    monkeypatch.setattr(accumulator, "_SPARSE_ENTRIES", 0)
    X, y = table(mean=1e6)
    first, (middle_X, middle_y), last = cut([1000, 2000], X[:, ::-1], y)
    summary = rs.summarize([first, (sparse.csr_array(middle_X), middle_y), last], random_state=0)
    assert_stands_for(summary, X[:, ::-1], y)


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table])
def test_column_names_are_kept(form):
    X = form({"column_names": [1.0, 2.0], "columns": [3.0, 5.0]})
    assert rs.summarize(X, [1, 2]).columns == ("column_names", "columns")


def test_float32_is_summed_in_float64():
    X, y = table(mean=1e4)
    X = X.astype(np.float32)
    assert_stands_for(rs.summarize(X, y, random_state=0), X, y)


def test_a_constant_column_has_no_variance_at_all():
    X, y = table(9000)
    X[:, 1] = 0.1
    summary = rs.summarize(X, y, sample_weight=np.abs(y), random_state=0)
    assert not any(block.scatter[1].any() for block in blocks(summary))
    assert not rs.ridge_path(summary, standardize=True).coefs[:, 1].any()


def test_light_rows_far_away_cost_no_digits():
    X, y = table(20_000)
    X[:9000] += 1e12
    weights = np.where(np.arange(len(y)) < 9000, 1e-40, 1)
    assert_stands_for(rs.summarize(X, y, sample_weight=weights, random_state=0), X, y, weights)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_reader_may_reuse_its_arrays(form):
    X, y = table()

    def chunks():
        for chunk in cut([1000], X, y, np.abs(y)):
            matrix, target, weights = form(chunk[0]), chunk[1].copy(), chunk[2].copy()
            yield matrix, target, weights
            (matrix.data if sparse.issparse(matrix) else matrix)[:] = target[:] = weights[:] = 7

    assert_stands_for(rs.summarize(chunks(), random_state=0), X, y, np.abs(y))


@pytest.mark.parametrize("progress", [False, True])
def test_a_chunk_is_released_before_the_next_is_read(progress, capsys):
    held = []

    def chunks():
        for _ in range(3):
            X, y = table(10)
            reference = weakref.ref(X)
            yield X, y
            del X
            held.append(reference() is not None)

    rs.summarize(chunks(), progress=progress)
    assert held == [False] * 3
    assert ("summarize" in capsys.readouterr().err) == progress


def test_too_many_columns_are_refused_at_the_first_chunk():
    chunks = iter([table(2, 5000), "unread"])
    with pytest.raises(ValueError, match=r"5,000 columns needs up to 60.02 GB.* 4 GB allows 1,290"):
        rs.summarize(chunks)
    assert next(chunks) == "unread"
    assert rs.summarize(*table(2, 10), max_memory=8 * 240 * 11 * 75).n_columns == 10
    with pytest.raises(ValueError, match="allows 9 columns"):
        rs.summarize(*table(2, 10), max_memory=8 * 240 * 11 * 75 - 1)


ONES, ONE = np.ones((2, 2)), np.ones(2)


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (([[1, 1], [1, np.nan]], ONE), r"X contains NaN, first at \[1, 1\]"),
        (([[1, 1], [np.inf, 1]], ONE, [1, 0]), "X contains infinity"),
        ((sparse.csr_array(ONES * np.nan), ONE), "X contains NaN"),
        (([[1, 1], [np.inf, 1]], ONE, [1, 1e9]), "X contains infinity"),
        ((np.r_[[[1, np.nan]], np.ones((9999, 2))], np.ones(10_000)), "X contains NaN"),
        ((ONES, [1, np.nan]), "y contains NaN"),
        ((ONES, []), "y must have one value for each row"),
        ((ONES[:0], ONE), "X has no rows"),
        ((ONES, ONE, -ONE), "sample_weight must not be negative"),
        ((np.ones((2, 3)), ONE), "X has 3 columns, but the other rows have 2"),
        ((pd.DataFrame(ONES, columns=["b", "a"]), ONE), "column 0 of X is 'b', but 'a'"),
        (ONES, "each chunk must be a tuple"),
        ((ONES,), "each chunk must be a tuple"),
    ],
)
def test_a_bad_chunk_is_located(chunk, message):
    first = (pd.DataFrame(np.ones((1200, 2)), columns=["a", "b"]), np.ones(1200))
    with pytest.raises((TypeError, ValueError), match=f"starts at row 1,200: {message}"):
        rs.summarize([first, chunk])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[]], {}, "no rows in the chunks"),
        ([[([], [])]], {}, "no rows in the chunks"),
        ([ONES], {}, "y is required"),
        (["rows.csv"], {}, "X must be an iterable of"),
        ([[(ONES, ONE)]], {"sample_weight": ONE}, "sample_weight must be left out"),
        ([ONES, ONE], {"sample_weight": 0 * ONE}, "sample_weight is zero for every row"),
        ([ONES, ONE], {"sample_weight": 1e308 * ONE}, "sample_weight is too large"),
        ([np.eye(2) * [1, -1e200], ONE], {}, "column 1 of X has values too large"),
        ([ONES, [0, 1e200]], {}, "y has values too large"),
        ([np.eye(2) * [1, 1e-200], ONE], {}, "column 1 of X has values too small"),
        ([ONES, ONE], {"max_memory": "4 GB"}, "max_memory must be a number"),
        ([ONES, ONE], {"random_state": -1}, "random_state"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rs.summarize(*arguments, **options)


@pytest.mark.parametrize("n_columns", [10, 11, 12, 13, 14, 23, 30])
def test_every_way_that_the_columns_divide_into_tiles(n_columns):
    (X, y), weights = table(3000, n_columns, mean=100), np.arange(3000) % 3
    assert_stands_for(rs.summarize(X, y, sample_weight=weights, random_state=0), X, y, weights)
