"""On a real cluster of two worker processes. Nested functions travel to it by value."""

import os
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from stream_data import assert_same_blocks, assert_stands_for, blocks, cut, table

import regscale as rs
from regscale.streaming.cluster import summarize_parts

X, Y = table(6000, mean=1e6)


def test_a_frame_gives_the_paths_of_its_rows(cluster, capsys):
    frame = dd.from_pandas(pd.DataFrame(X).assign(y=Y), npartitions=7)
    with cluster.as_current():
        summary = rs.summarize(frame.drop(columns="y"), frame.y, random_state=0, progress=True)
    assert "summarize" in capsys.readouterr().err
    assert_same_blocks(summary, rs.summarize(X, Y, random_state=0))
    expected = rs.lasso_path(X, Y, tol=1e-12).coefs
    assert_allclose(rs.lasso_path(summary, tol=1e-12).coefs, expected, 0, 1e-8)


def test_readers_with_and_without_lengths(cluster):
    chunks = cut([0, 1000, 2000, 2000, 3000], X, Y)
    readers = [partial(iter, [chunk]) for chunk in chunks]
    lengths = [len(y) for _, y in chunks]
    counted = summarize_parts(readers, 4, client=cluster, lengths=lengths, random_state=0)
    assert_same_blocks(counted, rs.summarize(chunks, random_state=0))
    uncounted = summarize_parts(readers, 4, client=cluster, random_state=0)
    assert_stands_for(uncounted, X, Y)
    # Parts dealt alike would put the same number of rows from each in every block.
    twins = summarize_parts(readers[1:3], 4, client=cluster, random_state=0)
    assert any(block.n_rows % 2 for block in blocks(twins))


def test_an_error_on_a_worker_reaches_the_caller(cluster):
    broken = X.copy()
    broken[5003, 2] = np.nan
    message = r"starts at row 5,000: X contains NaN, first at \[3, 2\]"
    with cluster.as_current(), pytest.raises(ValueError, match=message):
        rs.summarize(da.from_array(broken, (1000, -1)), Y)


def test_killing_a_worker_midway_changes_nothing(cluster, tmp_path):
    caller = os.getpid()

    def read(part, block_id=None):
        """Kill the first worker to start its fifth part, along with the results that it holds."""
        assert os.getpid() != caller
        (tmp_path / f"{os.getpid()}-{block_id[0]}.read").touch()
        if len(list(tmp_path.glob(f"{os.getpid()}-*"))) == 5:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return part
            os.kill(os.getpid(), 9)
        return part

    before = set(cluster.run(os.getpid).values())
    lazy = da.from_array(X, (300, -1)).map_blocks(read, meta=X[:0])
    with cluster.as_current():
        summary = rs.summarize(lazy, Y, random_state=0)
    cluster.wait_for_workers(2, timeout=60)
    assert len(before - set(cluster.run(os.getpid).values())) == 1
    assert len(list(tmp_path.glob("*.read"))) > 20
    assert_same_blocks(summary, rs.summarize(X, Y, random_state=0))
