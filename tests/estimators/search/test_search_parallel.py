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


def test_runs_on_a_dask_cluster(cluster, tmp_path):
    shipments = []

    class CountedRows(np.ndarray):
        def __reduce_ex__(self, protocol):
            shipments.append(self.shape)
            return np.asarray(self).__reduce_ex__(protocol)

    def scorer(model, X, y):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return model.score(X, y)

    workers = set(cluster.run(os.getpid).values())
    with cluster.as_current(), joblib.parallel_config(backend="dask", client=cluster):
        remote = run(X.view(CountedRows), n_jobs=-1, scoring=scorer)
    assert len(workers) == 2
    assert workers <= {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert_same(remote, run())
    # Only the searched rows travel, and not with each of the 72 fits.
    assert set(shipments) == {(300, 5)}
    assert len(shipments) < 5
