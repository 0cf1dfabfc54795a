import numpy as np
import pytest
from elastic_net_oracle import FORMS, plain_risk, regression
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import regscale as rs
from regscale.data.dataset import check_dataset
from regscale.selection.cross_validation import one_standard_error
from regscale.selection.folds import make_folds, union

any_grid = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
ALPHAS = np.array([1, 0.3, 0.1])


def bootstrap(X):
    draws = np.random.default_rng(0).integers(len(X), size=(3, len(X)))
    return [(rows, np.setdiff1d(np.arange(len(X)), rows)) for rows in draws]


SPLITTERS = [
    KFold(3).split,
    TimeSeriesSplit(3, gap=2).split,
    ShuffleSplit(4, test_size=0.3, train_size=0.5, random_state=0).split,
    bootstrap,
]


@any_grid
@given(
    st.integers(0, 1000),
    st.sampled_from([(90, 6), (50, 140)]),
    st.sampled_from(["lasso", "ridge", "elastic_net"]),
    st.sampled_from(list(FORMS.values())),
    st.sampled_from(SPLITTERS),
    st.booleans(),
    st.booleans(),
)
def test_risks_agree_with_a_plain_loop(seed, shape, model, form, splitter, weighted, standardize):
    X, y = regression(seed, *shape)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(y)) if weighted else None
    splits = list(splitter(X))
    options = {"sample_weight": weights, "standardize": standardize, "tol": 1e-12}
    cv = rs.cv_path(form(X), y, model=model, cv=splits, alphas=ALPHAS, **options)
    loop = np.array([plain_risk(X, y, *s, ALPHAS, model, weights, standardize) for s in splits])
    assert_allclose(cv.risk, loop.mean(axis=0), rtol=1e-5)
    assert_allclose(cv.risk_se, loop.std(axis=0, ddof=1) / np.sqrt(len(splits)), rtol=1e-3)
    assert cv.alpha == ALPHAS[loop.mean(axis=0).argmin()]


@any_grid
@pytest.mark.parametrize("groups", [None, np.arange(103) // 4, [f"g{i % 7}" for i in range(103)]])
def test_counted_folds_partition_the_rows_and_keep_groups_whole(groups):
    X, y = regression(0, 103, 5)
    folds = make_folds(check_dataset(X, y), 5, groups, np.random.default_rng(3))
    splits = [(folds.rows(union(s.stripes)), folds.rows(s.test)) for s in folds.splits]
    assert_array_equal(np.sort(np.concatenate([test for _, test in splits])), np.arange(103))
    labels = np.arange(103) if groups is None else np.asarray(groups)
    for train, test in splits:
        assert len(train) + len(test) == 103
        assert not set(labels[train]) & set(labels[test])
    cv = rs.cv_path(X, y, groups=groups, alphas=ALPHAS, random_state=3, tol=1e-12)
    assert_allclose(
        cv.fold_risk, [plain_risk(X, y, *s, ALPHAS, "lasso") for s in splits], rtol=1e-8
    )


@any_grid
@pytest.mark.parametrize("p", [4, 150])
def test_every_option_reaches_each_fold(p):
    X, y = regression(0, 60, p)
    options = {"positive": True, "penalty_factor": np.arange(p) % 40, "fit_intercept": False}
    options |= {"alphas": ALPHAS, "l1_ratio": 0.8, "tol": 1e-12}
    groups = np.arange(60) % 6
    cv = rs.cv_path(X, y, model="elastic_net", cv=GroupKFold(3), groups=groups, **options)
    for risk, (train, test) in zip(cv.fold_risk, GroupKFold(3).split(X, y, groups), strict=True):
        coefs = rs.enet_path(X[train], y[train], **options).coefs
        assert_allclose(risk, np.mean((y[test, None] - X[test] @ coefs.T) ** 2, axis=0), rtol=1e-6)


@any_grid
def test_absolute_error_on_a_single_split():
    X, y = regression(0, 60, 4)
    split = np.arange(40), np.arange(40, 60)
    cv = rs.cv_path(X, y, alphas=ALPHAS, cv=[split], metric="mae", tol=1e-12)
    assert_allclose(cv.risk, plain_risk(X, y, *split, ALPHAS, "lasso", power=1))
    assert np.isnan(cv.risk_se).all()
    assert cv.alpha_1se == cv.alpha


def test_the_grid_and_the_choice_are_scikit_learns():
    X, y = regression(0, 100, 20)
    cv, peer = rs.cv_path(X, y, cv=KFold(5)), LassoCV(cv=5, tol=1e-10).fit(X, y)
    assert_allclose(cv.alphas, peer.alphas_)
    assert cv.alpha == pytest.approx(peer.alpha_)
    assert list(cv.to_frame()) == ["alpha", "risk", "risk_se"]
    assert f"alpha={cv.alpha:.4g}" in repr(cv)
    assert cv.plot().get_xscale() == "log"


@pytest.mark.parametrize("step", [1, -1])
def test_one_standard_error_rule_in_either_order(step):
    alphas, risk = np.arange(1.0, 5)[::step], np.array([1.05, 1, 1.08, 1.5])[::step]
    assert one_standard_error(alphas, risk, np.full(4, 0.1)) == 3


def two_scales(seed):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(200, 2))
    return Z * [1e4, 1], Z.sum(axis=1) + 0.1 * rng.normal(size=200)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic_net"])
@pytest.mark.parametrize("entry", [rs.cv_path, rs.sweep])
def test_the_automatic_grid_reaches_a_column_of_small_scale(entry, model, seed):
    result = entry(*two_scales(seed), model=model, random_state=0)
    assert np.all(result.risk.min(axis=-1) < 0.02)  # the noise is 0.01; without the column, 1
    assert np.all(np.diff(result.alphas) < 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic_net"])
@pytest.mark.parametrize("entry", [rs.cv_path, rs.sweep])
def test_the_automatic_grid_reaches_the_difference_of_near_duplicates(entry, model, seed):
    X, y = regression(seed, 300, 12, noise=0.5)
    hidden = np.random.default_rng(seed + 9).normal(size=300)
    X[:, -1] = X[:, 0] + 1e-4 * hidden
    result = entry(X, y + hidden, model=model, alphas=40, random_state=0)
    assert result.risk.min() < 0.4  # the noise is 0.25; without the difference, 1.25


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("entry", [rs.cv_path, rs.sweep])
def test_a_given_grid_that_stops_short_warns(entry, seed):
    with pytest.warns(rs.GridEdgeWarning, match="smallest alpha, 10;"):
        entry(*two_scales(seed), alphas=np.geomspace(1e4, 10, 30), random_state=0)


def test_the_top_of_a_grid_warns_only_while_columns_remain():
    X, y = regression(0, 40, 30, noise=1e3)
    with pytest.warns(rs.GridEdgeWarning, match="largest alpha"):
        rs.cv_path(X, y, alphas=[1e-2, 1, 10], random_state=0)
    assert rs.cv_path(X, y, alphas=[1e-2, 1, 1e4], random_state=0).alpha == 1e4


@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_an_exact_fit_ends_the_extension_quietly(model):
    X, y = regression(0, 50, 4, noise=0)
    assert rs.cv_path(X, y, model=model, random_state=0).risk.min() < 1e-11


ROWS = np.arange(20)


@pytest.mark.parametrize("entry", [rs.cv_path, rs.sweep])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": 21}, "cv=21 is more folds than the 20 rows"),
        ({"cv": KFold(21)}, "cv could not split"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": "five"}, "cv must be a count, a splitter"),
        ({"cv": []}, "cv has no splits"),
        ({"cv": [(ROWS, ROWS[:3])]}, "held-out rows are among its training rows"),
        ({"cv": [(ROWS[:9], [20])]}, "cv must give rows as integers from 0 to 19"),
        ({"cv": [(ROWS, [])]}, "no held-out rows"),
        ({"groups": ROWS[1:]}, "groups must have one label for each row"),
        ({"groups": ROWS % 3}, "more folds than the 3 distinct groups"),
        ({"groups": np.where(ROWS, ROWS, np.nan)}, "groups contains NaN"),
        (
            {"cv": KFold(4), "sample_weight": ROWS >= 5},
            "sample_weight is all zero on the 5 held-out",
        ),
        ({"cv": [(ROWS[:9], ROWS[9:])], "sample_weight": ROWS > 8}, "all zero on the . training"),
        ({"model": "lars"}, "model must be one of"),
        ({"model": "elastic_net", "l1_ratio": 2}, "l1_ratio must be at least 0 and at most 1"),
        ({"n_jobs": 0}, "n_jobs must not be 0"),
        ({"random_state": -1}, "random_state must be at least 0"),
    ],
)
def test_bad_folds_and_options_are_named(entry, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        entry(*regression(0, 20, 3), **arguments)


def test_an_option_of_another_model_is_not_dropped_silently():
    with pytest.warns(rs.RegscaleWarning, match="l1_ratio has no effect on model='lasso'"):
        rs.cv_path(*regression(0, 50, 8), l1_ratio=0.5, random_state=0)
