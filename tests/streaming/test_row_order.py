"""Rows that Dask reorders: the fit of the rows in memory, or a refusal that says "order"."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")

RNG, NAMES = np.random.default_rng(0), ["a", "b"]
FRAME = pd.DataFrame(RNG.normal(size=(600, 2)), columns=NAMES).assign(key=np.arange(600) % 12)
FRAME["y"] = 2 * FRAME.a - FRAME.b
FRAME["label"] = (FRAME.y > RNG.logistic(size=600)).astype(int)
LAZY = dd.from_pandas(FRAME, npartitions=3)
KEYS = dd.from_pandas(pd.DataFrame({"key": range(12), "z": 1.0}), npartitions=2)
SHUFFLES = {
    "shuffle": lambda: LAZY.shuffle("key", ignore_index=True),
    "merge": lambda: LAZY.merge(KEYS, on="key", broadcast=False),
    "ties": lambda: LAZY.set_index("key"),
}
FITS = {
    "summary": lambda X, y: rs.lasso_path(rs.summarize(X, y), alphas=[0], tol=1e-12).coefs[0],
    "path": lambda X, y: rs.lasso_path(X, y, alphas=[0], tol=1e-12).coefs[0],
    "estimator": lambda X, y: rs.Ridge(alpha=1e-9).fit(X, y).coef_,
}


def classify(X, y):
    return rs.cv_path(X, y, family="binomial", alphas=[0.1, 0.01], cv=3, random_state=0)


def permuted(frame):
    """Give every partition a new order each time, with nothing in the graph or index to show it."""
    seeds = iter(range(10**6))

    def permute(part):
        return part.sample(frac=1, random_state=next(seeds)).reset_index(drop=True)

    return frame.map_partitions(permute, meta=frame._meta)


@pytest.mark.parametrize("shuffle", [*SHUFFLES.values(), lambda: permuted(LAZY)])
@pytest.mark.parametrize("fit", [*FITS.values(), classify])
def test_a_target_computed_beforehand_is_refused(shuffle, fit):
    frame = shuffle()
    with pytest.raises(ValueError, match="order"):
        fit(frame[NAMES], frame.label.compute().to_numpy())


@pytest.mark.parametrize("fit", [*FITS.values(), classify])
def test_collections_that_are_shuffled_apart_are_refused(fit):
    frame = SHUFFLES["merge"]()
    for X, y in [
        (frame[NAMES].to_dask_array(lengths=True), frame.label.to_dask_array(lengths=True)),
        (frame[NAMES].persist(), frame.label),
        (frame[NAMES].compute(), frame.label),
        (frame[NAMES], frame.label.compute()),
    ]:
        with pytest.raises(ValueError, match="order"):
            fit(X, y)


@pytest.mark.parametrize("method", ["p2p", "tasks"])
@pytest.mark.parametrize("shuffle", ["shuffle", "merge"])
def test_the_shuffles_of_a_cluster(cluster, method, shuffle):
    with cluster.as_current(), dask.config.set({"dataframe.shuffle.method": method}):
        frame = SHUFFLES[shuffle]()
        assert_allclose(FITS["summary"](frame[NAMES], frame.y), [2, -1])
        with pytest.raises(ValueError, match="order"):
            rs.summarize(frame[NAMES], frame.y.compute().to_numpy())
        frame = frame.persist()
        assert_allclose(FITS["summary"](frame[NAMES], frame.y.compute().to_numpy()), [2, -1])


def test_scores_and_groups_of_shuffled_rows_are_refused():
    frame, model = SHUFFLES["shuffle"](), rs.Ridge().fit(FRAME[NAMES], FRAME.y)
    with pytest.raises(ValueError, match="order"):
        model.score(frame[NAMES], frame.y)
    with pytest.raises(ValueError, match="order"):
        rs.cv_path(FRAME[NAMES], FRAME.y, groups=frame.key.to_dask_array(lengths=True))


@pytest.mark.parametrize("shuffle", ["shuffle", "merge"])
def test_passes_over_one_shuffled_frame_keep_their_folds(shuffle):
    frame = SHUFFLES[shuffle]()
    path = rs.lasso_path(frame[NAMES], frame.label, family="binomial", alphas=[0], tol=1e-10)
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(FRAME[NAMES], FRAME.label).coef_
    assert_allclose(path.coefs, expected, rtol=1e-4)
    other = permuted(frame)
    risks = [classify(rows[NAMES], rows.label).fold_risk for rows in (frame, other)]
    assert_allclose(*risks, rtol=1e-9)


def test_an_array_that_changes_order_between_passes_is_refused():
    rows = permuted(LAZY)[[*NAMES, "label"]].to_dask_array(lengths=True)
    with pytest.raises(ValueError, match="order"):
        classify(rows[:, :2], rows[:, 2])


@pytest.mark.parametrize("fit", FITS.values())
def test_an_array_beside_rows_that_from_pandas_sorted_is_refused(fit):
    mixed = FRAME.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"order.*sort=False"):
        fit(dd.from_pandas(mixed, npartitions=3)[NAMES], mixed.y.to_numpy())
    kept = dd.from_pandas(mixed, npartitions=3, sort=False)
    assert_allclose(fit(kept[NAMES], mixed.y.to_numpy()), [2, -1])


@pytest.mark.parametrize("fit", FITS.values())
def test_rows_in_a_fixed_order_take_any_target(fit, tmp_path):
    LAZY.to_parquet(tmp_path)
    by_distinct_index = LAZY.assign(time=LAZY.a).set_index("time")
    persisted = [shuffle().persist() for shuffle in SHUFFLES.values()]
    for frame in LAZY, dd.read_parquet(tmp_path), by_distinct_index, *persisted:
        assert_allclose(fit(frame[NAMES], frame.y.compute().to_numpy()), [2, -1])
        assert_allclose(fit(frame[NAMES], frame.y), [2, -1])


def test_a_search_refuses_a_target_computed_before_a_shuffle():
    frame = SHUFFLES["shuffle"]()
    search = rs.ExtrapolatedSearchCV(rs.Ridge(), "alpha", [0.1, 1.0, 10.0], n=2000)
    with pytest.raises(ValueError, match="order"):
        search.fit(frame[NAMES], frame.y.compute().to_numpy())
