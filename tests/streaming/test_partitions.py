import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from stream_data import assert_same_blocks, assert_stands_for, table

import regscale as rs

X, Y = table(mean=1e6)
WEIGHTS = np.arange(len(Y)) % 3
ROWS = (0, 1, 1499, 0, 500, 1000, 0)
NAMES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(X, columns=NAMES).assign(y=Y, w=WEIGHTS)


def check(lazy_X, lazy_y, lazy_weights, rows=slice(None)):
    summary = rs.summarize(lazy_X, lazy_y, sample_weight=lazy_weights, random_state=0)
    expected = rs.summarize(X[rows], Y[rows], sample_weight=WEIGHTS[rows], random_state=0)
    assert_same_blocks(summary, expected)
    return summary


def test_arrays_with_uneven_empty_and_unlike_chunks():
    check(da.from_array(X, (ROWS, 3)), da.from_array(Y[:, None], 700), WEIGHTS)


def test_sparse_blocks():
    lazy = da.from_array(X, (ROWS, -1)).map_blocks(sparse.csr_matrix)
    check(lazy, pd.Series(Y), da.from_array(WEIGHTS, (ROWS,)))


def test_arrays_of_unknown_length():
    lazy_X, lazy_y = da.from_array(X, (700, 3)), da.from_array(Y, 700)
    keep = lazy_y > 1e6
    check(lazy_X[keep], lazy_y[keep], WEIGHTS[Y > 1e6], Y > 1e6)


def test_a_filtered_frame_from_parquet(tmp_path):
    dd.from_pandas(FRAME, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame = frame[frame.w != 1]
    assert check(frame[NAMES], frame.y, frame.w, WEIGHTS != 1).columns == tuple(NAMES)


def test_a_frame_with_empty_partitions_and_y_in_memory():
    frame = dd.from_pandas(FRAME.assign(row=FRAME.index), npartitions=6)
    frame = frame[frame.row >= 1200]
    check(frame[NAMES], Y[1200:], frame.w, slice(1200, None))


def test_a_shuffled_frame_keeps_x_and_y_together():
    frame = dd.from_pandas(FRAME, npartitions=4).shuffle("w", ignore_index=True)
    assert_stands_for(rs.summarize(frame[NAMES], frame.y), X, Y)


def counted_array(reads, n_columns=5, declared=1000):
    def read(part):
        reads.append(part)
        return np.column_stack(table(1000, seed=part))

    parts = [dask.delayed(read)(part) for part in range(3)]
    return da.concatenate([da.from_delayed(part, (declared, n_columns), float) for part in parts])


def test_an_array_is_read_once(capsys):
    reads = []
    Z = counted_array(reads)
    assert rs.summarize(Z[:, :-1], Z[:, -1], progress=True).n_rows == 3000
    assert sorted(reads) == [0, 1, 2]
    assert "summarize" in capsys.readouterr().err


def test_too_many_columns_are_refused_before_anything_is_read():
    reads = []
    Z = counted_array(reads, 5001, np.nan)
    with pytest.raises(ValueError, match="5,000 columns needs"):
        rs.summarize(Z[:, :-1], Z[:, -1])
    assert not reads


def test_a_wrongly_declared_size_is_refused():
    Z = counted_array([], declared=900)
    with pytest.raises(ValueError, match="should have 900 rows and has 1,000"):
        rs.summarize(Z[:, :-1], Z[:, -1])


def test_rows_that_do_not_match_are_refused():
    frame = dd.from_pandas(FRAME, npartitions=3)
    reversed_y = dd.from_pandas(FRAME.y[::-1], npartitions=3, sort=False)
    for y, message in [
        (Y[1:], r"y must have one value for each row of X \(3000\)"),
        (1.0, "y must have one value for each row"),
        (frame.y.repartition(npartitions=2), "y has 2 partitions and X has 3"),
        (reversed_y, "their indexes differ"),
        (None, "y is required"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            rs.summarize(frame[NAMES], y)
    with pytest.raises(ValueError, match="X must be a Dask DataFrame, or"):
        rs.summarize(frame.a, frame.y)


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_a_frame_in_another_order_than_a_pandas_vector_is_refused(name, partitions):
    shuffled = FRAME.sample(frac=1, random_state=0)
    lazy = dd.from_pandas(FRAME, npartitions=partitions)
    for frame, vector in [
        (lazy.sort_values("a"), FRAME.w),
        (lazy.assign(key=lazy.a).set_index("key"), FRAME[["w"]]),
        (dd.from_pandas(shuffled, npartitions=partitions), shuffled.w),  # which Dask sorts
        (shuffled, dd.from_pandas(shuffled.w, npartitions=partitions)),
    ]:
        with pytest.raises(ValueError, match=f"{name} and X hold different rows"):
            rs.summarize(frame[NAMES], **{"y": frame.y, name: vector})


def test_pandas_vectors_in_the_order_of_the_frame():
    labelled = FRAME.set_axis(FRAME.index[::-1] * 2)
    lazy = dd.from_pandas(labelled, npartitions=3, sort=False)
    check(lazy[NAMES], labelled.y, labelled[["w"]])
    check(labelled[NAMES], lazy.y, lazy.w)
    check(lazy[NAMES].reset_index(drop=True), FRAME.y, FRAME.w)  # numbered as by read_csv
