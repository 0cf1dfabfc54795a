"""Every thread of the cluster runs a task that itself needs the cluster."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regscale as rs


@pytest.mark.parametrize("kind", ["array", "frame", "passes", "loaded", "target"])
def test_a_task_may_fit_a_collection(cluster, kind):
    def fit(seed):
        X = np.random.default_rng(seed).normal(size=(200, 2))
        lazy, y, exact = da.from_array(X, (100, -1)), X @ [0.5, -1], {"alphas": [0], "tol": 1e-12}
        if kind == "passes":
            return rs.lasso_path(lazy, np.exp(y), family="poisson", **exact).coefs[0]
        if kind == "loaded":
            return rs.Ridge(alpha=1e-9).fit(lazy, y).coef_
        if kind == "frame":
            lazy = dd.from_pandas(pd.DataFrame(X), npartitions=2).persist()
        summary = rs.summarize(*((X, da.from_array(y)) if kind == "target" else (lazy, y)))
        return rs.lasso_path(summary, **exact).coefs[0]

    workers = cluster.nthreads()
    futures = [cluster.submit(fit, k, workers=[w], pure=False) for k, w in enumerate(workers)]
    try:
        for future in futures:
            assert_allclose(future.result(timeout=120), [0.5, -1], atol=1e-5)
    finally:
        cluster.cancel(futures)
