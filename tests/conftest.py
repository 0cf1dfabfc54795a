import gc
import os
import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
# A run started in the background inherits an ignored Ctrl-C, and its tests would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# By default an idle cluster spends a fifth of a core on watching itself, to the end of the run.
os.environ |= {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
}


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the modules and tests again


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    """Make what is given no seed, here or in a library, draw the same numbers in every run."""
    seeds, default_rng = np.random.SeedSequence(0), np.random.default_rng
    monkeypatch.setattr(
        np.random,
        "default_rng",
        lambda seed=None: default_rng(seeds.spawn(1)[0] if seed is None else seed),
    )
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A Dask client of two worker processes on loopback. It is not made the default scheduler."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler serves a status page even without a dashboard.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client
