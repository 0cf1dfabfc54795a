import os

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from regscale import ExtrapolatedSearchCV

X, Y = make_friedman1(1000, 5, noise=2, random_state=0)


def run(X=X, **options):
    tree = DecisionTreeRegressor(random_state=0)
    options |= {"search_rows": 300, "cv": 3, "random_state": 0}
    return ExtrapolatedSearchCV(tree, "max_leaf_nodes", [2, 12, 150], **options).fit(X, Y)


def assert_same(first, second):
    np.testing.assert_array_equal(first.sweep_.score, second.sweep_.score)
    assert first.best_params_ == second.best_params_


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_result(backend):
    with joblib.parallel_config(backend=backend):
        assert_same(run(n_jobs=2), run())


def test_runs_on_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")

    shipments = []

    class CountedRows(np.ndarray):
        def __reduce_ex__(self, protocol):
            shipments.append(self.shape)
            return np.asarray(self).__reduce_ex__(protocol)

    def scorer(model, X, y):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return model.score(X, y)

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves a status page even without a dashboard: keep it on loopback too.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path / "dask"),
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        workers = set(client.run(os.getpid).values())
        remote = run(X.view(CountedRows), n_jobs=-1, scoring=scorer)
    assert len(workers) == 2
    assert workers <= {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert_same(remote, run())
    # Only the searched rows travel, and not with each of the 72 fits.
    assert set(shipments) == {(300, 5)}
    assert len(shipments) < 5
