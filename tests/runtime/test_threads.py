import threading
import time

import pytest

from regscale.data.validation import check_jobs
from regscale.runtime import threads
from regscale.runtime.threads import map_threads, poll


def test_results_keep_their_order_and_no_more_cores_are_used_than_asked(monkeypatch):
    monkeypatch.setattr(threads, "count_cores", lambda: 8)
    running, counts = set(), []

    def task(item):
        for _ in range(4):
            running.add(item)
            time.sleep(0.012)
            counts.append(len(running))
            running.remove(item)
            poll()
        return item**2

    assert map_threads(task, range(5), 2) == [0, 1, 4, 9, 16]
    assert max(counts) == 2


def test_a_task_left_over_shares_the_cores_instead_of_waiting_for_the_end(monkeypatch):
    monkeypatch.setattr(threads, "count_cores", lambda: 2)
    started = set()

    def task(item):
        started.add(item)
        for _ in range(5000):
            if len(started) == 3:
                return True
            time.sleep(0.001)
            poll()
        return False

    assert all(map_threads(task, range(3), 2))


def test_a_failure_stops_the_other_tasks_and_their_threads():
    def task(item):
        if item == 1:
            raise ValueError("no good")
        while True:
            time.sleep(0.001)
            poll()

    before = set(threading.enumerate())
    with pytest.raises(ValueError, match="no good"):
        map_threads(task, range(7), 2)
    assert not [t for t in set(threading.enumerate()) - before if "ThreadPool" in t.name]


def test_a_failure_stops_the_tasks_of_a_nested_job():
    started = threading.Event()

    def spin(_):
        started.set()
        while True:
            time.sleep(0.001)
            poll()

    def task(item):
        if item:
            return map_threads(spin, range(2), 2)
        started.wait()
        raise ValueError("no good")

    with pytest.raises(ValueError, match="no good"):
        map_threads(task, range(2), 2)


def test_jobs_are_counted_as_joblib_counts_them():
    assert [check_jobs(jobs) for jobs in (None, 3, -1000)] == [1, 3, 1]
    assert check_jobs(-2) == max(check_jobs(-1) - 1, 1)
