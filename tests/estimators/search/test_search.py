import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from regscale import ExtrapolatedSearchCV, ForecastWarning, GridEdgeWarning, RegscaleWarning

ALPHAS = [0.01, 3.0, 1000.0]
ROWS = np.arange(1000)[:, None]
any_edge = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")


class Law(BaseEstimator):
    """Scores best at ``value = scale * rows ** slope``, and refuses values outside ``bounds``."""

    def __init__(self, value=1, scale=1.0, slope=0.5, bounds=(0, np.inf)):
        self.value, self.scale, self.slope, self.bounds = value, scale, slope, bounds

    def fit(self, X, y=None, **params):
        if not self.bounds[0] <= self.value <= self.bounds[1]:
            raise ValueError("value is out of bounds")
        self.rows_, self.params_ = np.ravel(X), params
        return self

    def score(self, X, y=None):
        return -(np.log(self.value / (self.scale * len(self.rows_) ** self.slope)) ** 2)


class LawClassifier(ClassifierMixin, Law):
    pass


def search(estimator, param, values, **options):
    return ExtrapolatedSearchCV(estimator, param, values, **{"random_state": 0, **options})


def watch(estimator=None, X=ROWS, y=None, fit_params=None, **options):
    """Return the model and the held-out rows of each trial, with X holding the row numbers."""
    seen = []

    def scorer(model, X, y=None):
        if not np.array_equal(model.rows_, np.ravel(X)):  # not the score of the training rows
            seen.append((model, np.ravel(X)))
        return 0.0

    fitted = search(estimator or Law(), "value", [1], scoring=scorer, **options)
    fitted.fit(X, y, **(fit_params or {}))
    return seen, fitted


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70, 20))
    return X, X @ rng.normal(size=20) + 2 * rng.normal(size=70)


@pytest.mark.parametrize("slope", [-1, 0, 0.6])
@pytest.mark.parametrize("n", [None, 50, 20_000])
def test_follows_a_planted_law(slope, n):
    law = Law(slope=slope, scale=200.0**-slope)
    fitted = search(law, "value", np.geomspace(0.05, 20, 7), search_rows=500, n=n, cv=2).fit(ROWS)
    found = np.log(fitted.best_params_["value"]) / np.log((n or 1000) / 200)
    assert found == pytest.approx(slope, abs=0.08)
    assert fitted.sweep_.exponent_interval[0] < slope < fitted.sweep_.exponent_interval[1]
    assert fitted.best_estimator_.value == fitted.best_params_["value"]
    assert len(fitted.best_estimator_.rows_) == 1000


def test_a_tree_beats_the_choice_made_on_the_sample():
    X, y = make_friedman1(12_000, 5, noise=1, random_state=0)
    tree, leaves = DecisionTreeRegressor(random_state=0), [4, 12, 36, 108, 324]
    ours = search(tree, "max_leaf_nodes", leaves, search_rows=500).fit(X[:8000], y[:8000])
    kept = GridSearchCV(tree, {"max_leaf_nodes": leaves}).fit(X[:500], y[:500]).best_estimator_
    kept.fit(X[:8000], y[:8000])
    assert type(ours.best_params_["max_leaf_nodes"]) is int
    assert 1 - ours.score(X[8000:], y[8000:]) < 0.85 * (1 - kept.score(X[8000:], y[8000:]))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_largest_size_is_plain_cross_validation(data, weighted):
    X, y = data
    w = np.arange(70) % 4 + 1.0 if weighted else np.ones(70)
    fitted = search(Ridge(), "alpha", ALPHAS, cv=KFold(5), scoring="neg_mean_squared_error")
    sweep = fitted.fit(X, y, **({"sample_weight": w} if weighted else {})).sweep_
    for column, alpha in enumerate(ALPHAS):
        losses = []
        for train, test in KFold(5).split(X):
            model = Ridge(alpha).fit(X[train], y[train], w[train])
            losses.append(np.average((model.predict(X[test]) - y[test]) ** 2, weights=w[test]))
        assert sweep.score[-1, column] == pytest.approx(-np.mean(losses))
        assert sweep.score_se[-1, column] == pytest.approx(np.std(losses, ddof=1) / np.sqrt(5))


def test_subsamples_are_nested_shuffled_and_within_the_budget():
    seen, fitted = watch(search_rows=400)
    assert list(fitted.sweep_.sizes) == [40, 80, 160, 320]
    used = np.unique(np.concatenate([np.append(model.rows_, test) for model, test in seen]))
    assert len(used) == 400
    by_fold = {}
    for model, test in seen:
        assert not set(model.rows_) & set(test)
        assert np.ptp(model.rows_) > 700
        by_fold.setdefault(tuple(test), {})[len(model.rows_)] = set(model.rows_)
    assert len(by_fold) == 10
    assert all(fold[40] < fold[80] < fold[160] < fold[320] for fold in by_fold.values())


def test_subsamples_are_stratified_and_keep_a_rare_class():
    y = np.repeat(["common", "less", "rare"], [795, 200, 5])
    for model, test in watch(LawClassifier(), y=y, search_rows=400)[0]:
        assert np.sum(y[model.rows_] == "rare") >= 2
        assert np.sum(y[test] == "rare") == 1
        assert np.sum(y[model.rows_] == "less") == pytest.approx(0.2 * len(model.rows_), abs=2.5)


@pytest.mark.parametrize("cv", [4, GroupKFold(4)], ids=["count", "splitter"])
@pytest.mark.parametrize("group_size", [4, 125])
@pytest.mark.parametrize("estimator", [Law(), LawClassifier()])
def test_groups_stay_apart(cv, group_size, estimator):
    groups = np.array([f"g{row // group_size}" for row in range(1000)])
    y = np.arange(1000) % 2
    for model, test in watch(estimator, ROWS, y, {"groups": groups}, search_rows=400, cv=cv)[0]:
        assert not set(groups[model.rows_]) & set(groups[test])
        if group_size == 4:  # small groups stay whole, as they will be in the refit
            assert len(set(groups[model.rows_])) == np.ceil(len(model.rows_) / 4)


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(4, gap=30),
        PredefinedSplit(np.where(np.arange(1000) < 700, -1, 0)),
        [(np.arange(600), np.arange(700, 1000))],
        [(np.arange(1000) < 600, np.arange(1000) >= 700)],
    ],
)
def test_given_splits_refer_to_the_rows_of_x(cv):
    seen, fitted = watch(search_rows=400, cv=cv)
    assert all(model.rows_.max() < test.min() for model, test in seen)
    assert all(np.all(np.diff(model.rows_) > 0) for model, _ in seen)
    assert fitted.sweep_.sizes[-1] > 120
    assert not fitted.sweep_.n_failed.any()


def test_fit_parameters_follow_their_rows():
    params = {"offset": list(range(1000)), "tag": pd.Series(range(1000))[::-1], "note": [1, 2] * 50}
    for model, _ in watch(fit_params=params, search_rows=100)[0]:
        assert model.params_["offset"] == list(model.rows_)
        assert list(model.params_["tag"]) == list(999 - model.rows_)
        assert model.params_["note"] == [1, 2] * 50


def test_a_scorer_without_weights_warns(data):
    fitted = search(Ridge(), "alpha", [1.0], scoring=lambda model, X, y: model.score(X, y), cv=2)
    with pytest.warns(RegscaleWarning, match="scorer takes no sample_weight"):
        fitted.fit(*data, sample_weight=np.ones(70))


def test_metadata_routing(data):
    w, groups = np.arange(70) % 4 + 1.0, np.arange(70) // 5
    scorer = make_scorer(mean_squared_error, greater_is_better=False)
    plain = search(Ridge(), "alpha", ALPHAS, scoring=scorer)
    plain.fit(*data, sample_weight=w, groups=groups)
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="w")
        routed = search(ridge, "alpha", ALPHAS, scoring=scorer.set_score_request(sample_weight="w"))
        routed.fit(*data, w=w, groups=groups)
        score = routed.score(*data, w=w)
    np.testing.assert_array_equal(routed.sweep_.score, plain.sweep_.score)
    assert score == plain.score(*data, sample_weight=w)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        sparse.coo_matrix,
        sparse.csc_array,
        lambda X: pd.DataFrame(X, index=range(70, 0, -1)).add_prefix("x"),
    ],
    ids=["list", "coo", "csc", "frame"],
)
def test_every_container_gives_the_same_answer(data, convert):
    X, y = data
    dense = search(KernelRidge(), "alpha", ALPHAS, cv=3).fit(X, y)
    other = clone(dense).fit(convert(X), pd.Series(y, index=range(70, 0, -1)))
    assert other.best_params_ == pytest.approx(dense.best_params_)
    np.testing.assert_allclose(other.predict(convert(X)), dense.predict(X))


@any_edge
def test_a_precomputed_kernel_gives_the_answer_of_its_rows(data):
    X, y = data
    rows = search(KernelRidge(), "alpha", ALPHAS, search_rows=60, cv=3).fit(X, y)
    kernel = clone(rows).set_params(estimator__kernel="precomputed").fit(X @ X.T, y)
    np.testing.assert_allclose(kernel.sweep_.score, rows.sweep_.score)
    np.testing.assert_allclose(kernel.predict(X[:5] @ X.T), rows.predict(X[:5]))
    with pytest.raises(ValueError, match="precomputed X must be square"):
        kernel.fit(X, y)


@any_edge
def test_text_through_a_pipeline():
    texts, labels = ["good fine day", "bad poor day"] * 20, ["yes", "no"] * 20
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    fitted = search(pipeline, "multinomialnb__alpha", [0.1, 10.0], cv=2, scoring="neg_log_loss")
    assert list(fitted.fit(texts, labels).predict(["poor", "fine"])) == ["no", "yes"]
    assert list(fitted.classes_) == ["no", "yes"]


def test_no_target():
    X = np.random.default_rng(0).normal(size=(300, 1))
    fitted = search(KernelDensity(), "bandwidth", np.geomspace(0.05, 3, 5), cv=2).fit(X)
    assert fitted.best_params_["bandwidth"] == pytest.approx(1.06 * 300**-0.2, rel=0.5)
    assert fitted.score(X) == pytest.approx(fitted.score_samples(X).sum())


def test_the_search_leaves_its_input_alone(data):
    X, y = data
    before, ridge = X.copy(), make_pipeline(StandardScaler(copy=False), Ridge(copy_X=False))
    search(ridge, "ridge__alpha", ALPHAS, refit=False, cv=3).fit(X, y)
    np.testing.assert_array_equal(X, before)
    assert ridge[-1].alpha == 1
    assert not hasattr(ridge[-1], "coef_")


def test_a_far_target_warns_and_an_integer_never_falls_to_zero():
    law = Law(scale=2000, slope=-1)
    with pytest.warns(ForecastWarning, match="2000 times the largest size"):
        fitted = search(law, "value", [1, 3, 9, 27, 81], n=10**6, cv=2).fit(ROWS)
    assert fitted.best_params_ == {"value": 1}


@pytest.mark.parametrize(
    ("law", "values", "expected"),
    [
        (Law(scale=0.001, slope=1, bounds=(0, 1)), [0.02, 0.06, 0.2, 0.5, 0.95], 0.95),
        (Law(scale=2000, slope=-1, bounds=(2, 99)), [2, 4, 8, 16, 64], 2),
    ],
)
def test_a_value_beyond_the_valid_range_falls_back(law, values, expected):
    with pytest.warns(FitFailedWarning, match="nearest of values.*out of bounds"):
        fitted = search(law, "value", values, n=40_000, cv=2).fit(ROWS)
    assert fitted.best_estimator_.value == expected


def test_failed_fits_are_reported_and_the_rest_kept():
    X, y = make_friedman1(200, 5, random_state=0)
    fitted = search(KNeighborsRegressor(), "n_neighbors", [1, 4, 30, 500], cv=2)
    with pytest.warns(RegscaleWarning, match="16 of 48 fits failed.*n_neighbors=500 on 100 rows"):
        sweep = fitted.fit(X, y).sweep_
    np.testing.assert_array_equal(sweep.n_failed, 4 * (sweep.values > sweep.sizes[:, None]))
    np.testing.assert_array_equal(np.isnan(sweep.score), sweep.n_failed > 0)
    assert 2 <= fitted.best_params_["n_neighbors"] <= 10


def test_the_cause_is_given_if_every_fit_fails(data):
    with pytest.raises(ValueError, match=r"all \d+ fits failed.*max_depth.*must be an int"):
        search(DecisionTreeRegressor(), "max_depth", [2.0, 4.0]).fit(*data)
    with pytest.raises(ValueError, match="the score is nan"):
        search(Law(), "value", [1], scoring=lambda *_: np.nan).fit(ROWS)


def test_a_best_value_on_the_edge_warns():
    with pytest.warns(GridEdgeWarning, match="is 4, an end of values"):
        fitted = search(Law(scale=100), "value", [1, 2, 4], cv=2).fit(ROWS)
    assert fitted.best_params_ == {"value": 4}


@any_edge
def test_delegation_pickling_and_nesting(data):
    X, y = pd.DataFrame(data[0]).add_prefix("x"), data[1] > 0
    fitted = search(LogisticRegression(), "C", [0.1, 1.0], cv=2, scoring="neg_log_loss")
    with pytest.raises(NotFittedError):
        fitted.predict(X)
    assert cross_val_score(fitted, X, y, cv=2, scoring="roc_auc").min() > 0.6
    fitted = pickle.loads(pickle.dumps(fitted.fit(X, y)))
    direct = LogisticRegression(**fitted.best_params_).fit(X, y)
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        np.testing.assert_array_equal(getattr(fitted, name)(X), getattr(direct, name)(X))
    assert fitted.score(X, y) == pytest.approx(direct.predict_log_proba(X)[range(70), 1 * y].mean())
    assert list(fitted.feature_names_in_) == list(X)
    assert not hasattr(fitted, "transform")
    fitted.set_params(refit=False).fit(X, y)
    assert not any(hasattr(fitted, name) for name in ("best_estimator_", "predict", "score"))


def test_the_sweep_as_a_table_and_a_picture(data):
    from matplotlib.figure import Figure

    sweep = search(Ridge(), "alpha", ALPHAS[::-1]).fit(*data).sweep_
    table = sweep.to_frame().pivot(index="size", columns="value", values="score")
    assert (list(table.index), list(table.columns)) == ([28, 56], ALPHAS)
    np.testing.assert_array_equal(table, sweep.score)
    ax = sweep.plot(Figure().add_subplot())
    assert ax.get_xlabel() == "alpha"
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], -sweep.score)
    assert repr(sweep).startswith("SearchSweep(param='alpha', sizes=[28, 56]")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("values", v) for v in ([], 3, "12", [1, None], [-1, 1], [np.nan], [True], [[1]])],
        *[("cv", v) for v in (1, 71, "five", [], [([0, 1], [900])])],
        *[("search_rows", v) for v in (0, 3, 0.5)],
        *[("estimator", v) for v in (Ridge, None)],
        *[("param", v) for v in ("alpah", "alpha__x", ["alpha"])],
        *[("scoring", v) for v in ("best", ["r2"])],
        ("n", 0),
        ("n_jobs", 0),
        ("refit", "False"),
        ("random_state", -1),
    ],
)
def test_a_bad_argument_is_named(data, name, value):
    with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
        ExtrapolatedSearchCV(
            **{"estimator": Ridge(), "param": "alpha", "values": ALPHAS, name: value}
        ).fit(*data)


def test_bad_data_is_named(data):
    X, y = data
    fitted = search(Ridge(), "alpha", ALPHAS, search_rows=50)
    with pytest.raises(ValueError, match="y must have one entry"):
        fitted.fit(X, y[1:])
    for name in ("groups", "sample_weight"):
        with pytest.raises(ValueError, match=f"{name} must have one entry"):
            fitted.fit(X, y, **{name: np.ones(50)})
    with pytest.raises(ValueError, match="X must be"):
        fitted.fit(X[:0], y[:0])
