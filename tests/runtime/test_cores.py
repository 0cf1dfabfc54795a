import io
import os
import threading

import pyarrow as pa
import pytest

from regscale.data.validation import check_jobs
from regscale.readers.ahead import map_ahead, read_ahead


@pytest.fixture
def limit(monkeypatch):
    """Pretend to be on a host of 64 cores, in a container that allows fewer."""

    def limit(quota, mask):
        files = {"/sys/fs/cgroup/cpu.max": f"{quota} 100000"}
        exists, real_open = os.path.exists, open
        monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        monkeypatch.setattr(os, "cpu_count", lambda: 64)
        monkeypatch.setattr(pa, "cpu_count", lambda: 64)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(mask)), raising=False)
        monkeypatch.setattr(os.path, "exists", lambda path: path in files or exists(path))
        monkeypatch.setattr(
            "builtins.open",
            lambda path, *a, **k: (
                io.StringIO(files[path]) if path in files else real_open(path, *a, **k)
            ),
        )

    return limit


@pytest.mark.parametrize(
    ("quota", "mask", "cores"), [(300_000, 64, 3), ("max", 5, 5), (800_000, 4, 4), (150_000, 8, 2)]
)
def test_every_core_means_those_allowed(limit, quota, mask, cores):
    limit(quota, mask)
    assert [check_jobs(jobs) for jobs in (-1, -2, 9)] == [cores, cores - 1, 9]


def test_the_reader_starts_no_thread_under_a_quota_of_one_core(limit):
    def where(_):
        return threading.get_ident()

    limit(100_000, 64)
    used = {*map_ahead(where, range(9)), *read_ahead(map(where, range(9)))}
    assert used == {threading.get_ident()}
