"""Classes and counts from Dask collections, against the optimality conditions on the rows."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from glm_oracle import FAMILIES, glm_problem, objectives, worst_violation
from numpy.testing import assert_allclose
from scipy import sparse

import regscale as rs
from regscale._ext import blocks


def lazy(array, rows=250):
    return da.from_array(array, (rows, *array.shape[1:]))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("plain", [True, False])
def test_a_path_is_that_of_the_rows_in_memory(family, l1_ratio, plain):
    X, y, offset = glm_problem(0, family, 700, 7)
    X, order = X + 100, np.argsort(y)  # so that a chunk may hold one class alone
    X[:, 3] = 2.0
    options = {"family": family, "l1_ratio": l1_ratio}
    if not plain:
        weights = np.random.default_rng(0).integers(0, 3, 700)
        options |= {"offset": offset[order], "sample_weight": weights, "standardize": True}
        options |= {"penalty_factor": np.arange(7) > 0}
    X, y = X[order], y[order]
    path = rs.enet_path(lazy(X), lazy(y), alphas=12, **options)
    tight = rs.enet_path(X, y, alphas=12, tol=1e-13, **options)
    assert worst_violation(X, y, tight, **options) < 1e-5
    assert_allclose(path.alphas, tight.alphas, rtol=1e-6)
    assert_allclose(path.coefs, tight.coefs, atol=3e-3 * np.abs(tight.coefs).max())
    reached = objectives(X, y, path, **options)
    best = objectives(X, y, rs.enet_path(X, y, alphas=path.alphas, tol=1e-13, **options), **options)
    assert (reached - best <= path.gaps + 1e-12).all()
    assert (path.gaps <= 1e-4 * reached).all()


@pytest.mark.parametrize(
    "options", [{"blocks": [0, 0, 1, 1]}, {"positive": True}, {"fit_intercept": False}]
)
def test_a_frame_with_text_labels_and_other_options(options):
    X, y, _ = glm_problem(1, "binomial", 600, 4)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=np.where(y, "yes", "no"))
    parts, shared = (
        dd.from_pandas(frame, 3),
        {"family": "binomial", "alphas": [0.05, 0.01, 0], **options},
    )
    path, loaded = (rs.lasso_path(f.drop(columns="y"), f.y, **shared) for f in (parts, frame))
    assert path.classes.tolist() == ["no", "yes"]
    assert_allclose(path.predict(frame.drop(columns="y")), loaded.predict(X), atol=2e-3)


def test_counts_that_a_full_step_overshoots():
    X = np.repeat([[0.0], [1.0]], [499, 1], axis=0)
    y = np.append(np.ones(499), 1e4)
    path = rs.lasso_path(lazy(X), y, family="poisson", alphas=[0])
    assert_allclose([*path.intercepts, *path.coefs[0]], [0, np.log(1e4)], atol=0.01)


def test_separation_warns():
    X = np.linspace(-1, 1, 20)[:, None]
    with pytest.warns(rs.ConvergenceWarning, match="separated"):
        rs.lasso_path(lazy(X), X[:, 0] > 0, family="binomial", alphas=[0])


@pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
@pytest.mark.parametrize(("family", "model"), [("multinomial", "lasso"), ("poisson", "ridge")])
def test_cross_validation_is_that_of_the_same_folds_in_memory(family, model):
    X, y, offset = glm_problem(2, family, 600, 5)
    folds = np.empty(600, dtype=np.intp)
    blocks.deal(np.random.default_rng(0).integers(2**63), 0, 1, 3, folds)
    options = {"family": family, "model": model, "offset": offset, "standardize": True}
    streamed = rs.cv_path(lazy(X), y, cv=3, random_state=0, alphas=6, tol=1e-8, **options)
    splits = [(folds != k, folds == k) for k in range(3)]
    loaded = rs.cv_path(X, y, cv=splits, alphas=streamed.alphas, tol=1e-10, **options)
    assert_allclose(streamed.fold_risk, loaded.fold_risk, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
def test_sparse_rare_levels_and_a_class_that_a_fold_lacks():
    rng, folds = np.random.default_rng(0), np.empty(600, dtype=np.intp)
    blocks.deal(np.random.default_rng(0).integers(2**63), 0, 1, 3, folds)
    levels, year = np.minimum(rng.zipf(1.7, 600), 30), rng.normal(2000, 1, 600)
    X = np.column_stack([year, levels[:, None] == np.arange(1, 31)])
    y = (rng.logistic(size=600) < year - 2000 + (levels == 2)).astype(int)
    y[[7, 503]] = 2
    assert len(set(folds[[7, 503]])) == 1
    options = {"family": "multinomial", "model": "ridge", "alphas": [10, 0.01], "standardize": True}
    parts = lazy(X, 400).map_blocks(sparse.csr_array)
    streamed = rs.cv_path(parts, y, cv=3, random_state=0, tol=1e-8, **options)
    loaded = rs.cv_path(X, y, cv=[(folds != k, folds == k) for k in range(3)], tol=1e-10, **options)
    assert_allclose(streamed.fold_risk, loaded.fold_risk, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "auc"}, "needs the rows in memory"),
        ({"groups": np.arange(600)}, "need the rows in memory"),
        ({"relax": 1}, "needs the rows in memory"),
        ({"y": np.ones(600)}, "only one class"),
        ({"y": 399 - np.arange(600), "family": "poisson"}, "starts at row (250|500).*negative"),
    ],
)
def test_what_passes_cannot_do_is_refused(options, message):
    X, y, _ = glm_problem(0, "binomial", 600, 3)
    with pytest.raises(ValueError, match=message):
        rs.cv_path(lazy(X), **{"y": y, "family": "binomial", **options})


def test_few_passes_on_a_cluster_that_loses_a_worker(cluster, tmp_path):
    X, y, _ = glm_problem(3, "binomial", 3000, 6, strength=2)

    def read(part, block_id=None):
        """Kill a worker during the third pass."""
        reads = len(list(tmp_path.glob(f"{block_id[0]}-*")))
        (tmp_path / f"{block_id[0]}-{reads}").touch()
        if (block_id[0], reads) == (4, 2):
            os.kill(os.getpid(), 9)
        return part

    before = set(cluster.run(os.getpid).values())
    with cluster.as_current():
        path = rs.lasso_path(lazy(X, 500).map_blocks(read, meta=X[:0]), y, family="binomial")
    cluster.wait_for_workers(2, timeout=60)
    assert len(before - set(cluster.run(os.getpid).values())) == 1
    assert len(list(tmp_path.glob("4-*"))) <= 12
    assert_allclose(path.coefs, rs.lasso_path(lazy(X, 500), y, family="binomial").coefs, atol=1e-9)
    assert_allclose(path.coefs, rs.lasso_path(X, y, family="binomial").coefs, atol=5e-3)
