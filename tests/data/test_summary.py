import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from stream_data import assert_same_blocks, assert_stands_for, cut, table

import regscale as rs

# Written by release 0.1.0, which every later release must go on reading: design H twenty times
# over, with random_state=0. Never regenerate it.
FORMAT_1 = Path(__file__).with_name("summary_format_1.npz")


def test_summaries_of_any_sizes_merge():
    X, y = table(mean=1e6)
    first, *rest = (
        rs.summarize([chunk], random_state=seed) for seed, chunk in enumerate(cut([1, 40], X, y))
    )
    merged = first.merge(*rest)
    assert_stands_for(merged, X, y)
    assert first.n_rows == 1
    assert repr(merged) == "Summary(n_rows=3000, n_columns=4)"


def test_merging_many_parts_still_reaches_small_subsamples():
    first, *rest = (rs.summarize(*table(500, 1, seed=k), random_state=k) for k in range(40))
    assert 100 <= sum(block.n_rows for block in first.merge(*rest).blocks[0]) < 300


def test_a_merged_summary_does_not_keep_its_parts_alive():
    rs.summarize(*table(20, 30))  # so that no import is counted
    tracemalloc.start()
    try:
        merged = rs.summarize(*table(20, 30), random_state=0)
        for seed in range(1, 10):
            merged = merged.merge(rs.summarize(*table(20, 30), random_state=seed))
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 240 * 8 * 31**2


def test_a_shared_seed_warns_even_after_saving(tmp_path):
    X, y = table()
    first, second = (rs.summarize([chunk], random_state=0) for chunk in cut([900], X, y))
    first.save(tmp_path / "first")
    with pytest.warns(rs.RegscaleWarning, match="share a random_state"):
        assert_stands_for(rs.Summary.load(tmp_path / "first").merge(second), X, y)


def test_unlike_summaries_do_not_merge():
    X, y = table(10, 2)
    summary = rs.summarize(pd.DataFrame(X, columns=["a", "b"]), y)
    assert rs.summarize(X, y).merge(summary).columns == ("a", "b")
    with pytest.raises(ValueError, match="column 1 of X is 'c', but 'b'"):
        summary.merge(rs.summarize(pd.DataFrame(X, columns=["a", "c"]), y))
    with pytest.raises(ValueError, match="3 columns, but the other rows have 2"):
        summary.merge(rs.summarize(*table(10, 3)))
    with pytest.raises(TypeError, match="others must be summaries"):
        summary.merge([summary])


def test_a_saved_summary_comes_back_exactly(tmp_path):
    X, y = table(300, 2, mean=1e6)
    frame = pd.DataFrame(X, columns=["größe", 7])
    summary = rs.summarize(frame, y, sample_weight=np.arange(300) % 2, random_state=0)
    summary.save(tmp_path / "rows")
    for copy in (rs.Summary.load(tmp_path / "rows"), pickle.loads(pickle.dumps(summary))):
        assert_same_blocks(copy, summary, 0)
        assert copy.columns == ("größe", "7")


def test_format_1_is_still_read():
    summary = rs.Summary.load(FORMAT_1)
    assert (summary.n_rows, summary.columns) == (160, ("x1", "x2", "x3"))
    path = rs.lasso_path(summary, alphas=[1.0], tol=1e-12)
    assert_allclose([*path.coefs[0], *path.intercepts], [2, -1, 0, 10], atol=1e-9)


def test_damage_is_refused_or_harmless(tmp_path):
    good, path = FORMAT_1.read_bytes(), tmp_path / "damaged"
    for contents in (b"", b"x,y\n1,2\n", pickle.dumps({}), good[:-1], good[: len(good) // 2]):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="is damaged, or is not a regscale summary"):
            rs.Summary.load(path)
    original, refused = rs.Summary.load(FORMAT_1), 0
    for place in [*range(0, len(good), 97), *range(len(good) - 400, len(good), 7)]:
        path.write_bytes(good[:place] + bytes([good[place] ^ 0x55]) + good[place + 1 :])
        try:
            loaded = rs.Summary.load(path)
        except ValueError:
            refused += 1
        else:
            assert_same_blocks(loaded, original, 0)
            assert (loaded.columns, loaded.keys) == (original.columns, original.keys)
    assert refused > 100


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("regscale_summary_format", lambda x: x + 1, "format 2.*upgrade regscale"),
        ("regscale_summary_format", None, "no format number"),
        ("scatter", None, "scatter is missing"),
        ("scatter", lambda x: x[1:], "scatter has the wrong type or shape"),
        ("scatter", np.negative, "impossible"),
        ("weight", np.negative, "impossible"),
        ("n_rows", np.zeros_like, "impossible"),
        ("mean", lambda x: x * np.nan, "mean is not finite"),
        ("columns", lambda x: x[1:], "wrong number of columns"),
        ("columns", lambda x: x.astype(object), "allow_pickle"),
    ],
)
def test_a_sound_archive_with_wrong_contents_is_refused(tmp_path, name, change, message):
    with np.load(FORMAT_1) as stored:
        arrays = dict(stored)
    old = arrays.pop(name)
    np.savez(tmp_path / "changed.npz", **arrays, **({name: change(old)} if change else {}))
    with pytest.raises(ValueError, match=message):
        rs.Summary.load(tmp_path / "changed.npz")
