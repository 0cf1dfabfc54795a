import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from elastic_net_oracle import regression
from threadpoolctl import threadpool_info, threadpool_limits

import regscale as rs
from regscale.runtime import blas_limit
from regscale.runtime.threads import map_threads, single_threaded_blas


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def three_threads():
    """Start from three threads, with no thread owning the limit."""
    if not counts():
        pytest.skip("this BLAS has no thread limit")
    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(threadpool_limits, 3, "blas").result()
    yield
    with limiter:
        pass


@pytest.fixture
def threads():
    """Two functions, each of which runs a call on a thread of its own that stays alive."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield [lambda *call, pool=pool: pool.submit(*call).result() for pool in (first, second)]


@pytest.mark.parametrize("first_out", [0, 1])
def test_the_limit_lasts_until_its_last_holder_leaves(three_threads, threads, first_out):
    holds = [single_threaded_blas(), single_threaded_blas()]
    for on, hold in zip(threads, holds, strict=True):
        on(hold.__enter__)
    threads[first_out](holds[first_out].__exit__, None, None, None)
    assert threads[1 - first_out](counts) == {1}
    threads[1 - first_out](holds[1 - first_out].__exit__, None, None, None)
    assert counts() == {3}


def test_a_limit_in_any_thread_is_obeyed_after_fits_in_two(three_threads, threads):
    def limited():
        with threadpool_limits(2):
            rs.LassoCV(cv=3, n_jobs=2).fit(X, y)
            return counts()

    X, y = regression(0, 40, 60)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: rs.lasso_path(X, y), range(6)))
        rs.lasso_path(X, y)
        assert counts() == {3}
        assert [threads[0](limited), limited(), threads[1](limited)] == [{2}] * 3
    assert counts() == {3}


def test_a_users_block_that_ends_first_is_not_brought_back(three_threads, threads):
    hold = single_threaded_blas()
    with threadpool_limits(2):
        threads[0](hold.__enter__)
    threads[0](hold.__exit__, None, None, None)
    assert counts() == {3}


def test_a_limit_kept_for_each_thread_is_set_in_each_worker(monkeypatch):
    class PerThread(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    library = PerThread()
    monkeypatch.setattr(blas_limit, "_libraries", lambda: ([], [library]))
    assert map_threads(lambda _: library.num_threads, range(4), 2) == [1] * 4
    assert library.num_threads == 4
