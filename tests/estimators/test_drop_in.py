"""Programs written for scikit-learn, with the import changed."""

import pickle
import warnings

import numpy as np
import pytest
import sklearn
from elastic_net_oracle import regression
from estimator_table import each_of, every_estimator
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import exceptions, linear_model
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline

import regscale as rs

X, noisy = regression(0, 60, 4, noise=0.5)
y = np.round(np.abs(noisy)) % 3 + 1  # a number, a count and a class at once
SHARED_CLASSES = [name for name in rs.__all__ if name[0].isupper() and hasattr(linear_model, name)]
GROUPS = np.arange(60) % 7
each_cv = each_of(
    "LassoCV",
    "ElasticNetCV",
    "RidgeCV by folds",
    "HuberCV",
    "LogisticRegressionCV",
    "PoissonRegressorCV",
)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


class Recording(GroupKFold):
    """Keeps the metadata that it was last given."""

    def split(self, X, y=None, groups=None, season=None):
        type(self).seen = groups, season
        return super().split(X, y, groups)


@each_cv
@pytest.mark.usefixtures("routing")
def test_groups_are_routed_to_the_splitter(estimator):
    routed = clone(estimator).set_params(cv=GroupKFold(3))
    make_pipeline(routed).fit(X, y, groups=GROUPS)
    listed = clone(estimator).set_params(cv=list(GroupKFold(3).split(X, y, GROUPS))).fit(X, y)
    assert_array_equal(routed.coef_, listed.coef_)


@each_cv
@pytest.mark.usefixtures("routing")
def test_aliases_and_other_metadata_are_routed(estimator):
    cv = Recording(3).set_split_request(groups="site", season=True)
    make_pipeline(clone(estimator).set_params(cv=cv)).fit(X, y, site=GROUPS, season=y)
    assert_array_equal(Recording.seen, [GROUPS, y])


@each_cv
@pytest.mark.usefixtures("routing")
def test_groups_come_unasked_only_when_passed_to_fit(estimator):
    with pytest.raises(TypeError, match="groups"):
        make_pipeline(clone(estimator)).fit(X, y, groups=GROUPS)
    direct = clone(estimator).fit(X, y, groups=GROUPS)
    asking = clone(estimator).set_fit_request(groups=True, sample_weight=True)
    make_pipeline(asking).fit(X, y, groups=GROUPS, sample_weight=np.ones(60))
    assert_allclose(asking.coef_, direct.coef_, atol=1e-5)


@pytest.mark.usefixtures("routing")
def test_a_scorer_may_decline_weights():
    weights, (train, test) = 1.0 + GROUPS, np.split(np.arange(60), [40])
    scorer = get_scorer("r2").set_score_request(sample_weight=False)
    fitted = rs.RidgeCV([1], cv=[(train, test)], scoring=scorer).fit(X, noisy, weights)
    plain = linear_model.Ridge().fit(X[train], noisy[train], weights[train])
    assert fitted.best_score_ == pytest.approx(plain.score(X[test], noisy[test]))


@each_cv
def test_unknown_metadata_is_refused_without_routing(estimator):
    with pytest.raises(ValueError, match=r"season.*enable_metadata_routing"):
        clone(estimator).fit(X, y, season=y)


@pytest.mark.parametrize(
    ("silenced", "left"),
    [(exceptions.ConvergenceWarning, 0), (rs.ConvergenceWarning, 0), (DeprecationWarning, 1)],
)
def test_either_filter_silences_a_convergence_warning(silenced, left):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", silenced)
        rs.EarlyStoppingRegressor(max_iter=1).fit(X, y)
    assert [warning.category for warning in caught] == [rs.ConvergenceWarning] * left


@every_estimator
def test_fitted_numbers_are_numpy_scalars(estimator):
    fitted = clone(estimator).fit(X, y)
    for name in {"intercept_", "alpha_", "l1_ratio_", "best_score_", "dual_gap_"} & set(
        dir(fitted)
    ):
        assert np.isfinite(getattr(fitted, name).round()).all()


@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV"])
def test_a_grid_of_no_length(name):
    ours, theirs = (getattr(home, name)(eps=1).fit(X, noisy) for home in (rs, linear_model))
    assert_allclose(ours.alphas_, theirs.alphas_)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-12)


@pytest.mark.parametrize("alphas", [None, 100])
def test_the_count_of_alphas_under_its_older_name(alphas):
    older, newer = rs.LassoCV(n_alphas=7, alphas=alphas), rs.LassoCV(alphas=7)
    assert_array_equal(older.fit(X, noisy).alphas_, newer.fit(X, noisy).alphas_)


@pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
@pytest.mark.parametrize("alphas", [[0.1, 1, 10], [10, 1, 0.1], [1, 10, 0.1]])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "r2"])
@pytest.mark.parametrize("cv", [None, 3])
def test_tied_ridge_scores_go_to_the_first_alpha(alphas, scoring, cv):
    fitted = rs.RidgeCV(alphas, scoring=scoring, cv=cv).fit(np.zeros((60, 2)), noisy)
    assert fitted.alpha_ == alphas[0]


def test_any_scorer_chooses_alpha():
    weights = 1.0 + GROUPS
    fitted = rs.LassoCV(alphas=4, cv=3, scoring="r2", tol=1e-10).fit(X, noisy, weights)
    assert_array_equal(fitted.alphas_, rs.LassoCV(alphas=4, cv=3).fit(X, noisy, weights).alphas_)
    scores = [
        [
            linear_model.Lasso(alpha, tol=1e-12)
            .fit(X[a], noisy[a], weights[a])
            .score(X[b], noisy[b], weights[b])
            for a, b in KFold(3).split(X)
        ]
        for alpha in fitted.alphas_
    ]
    assert_allclose(-fitted.risk_path_, scores, atol=1e-7)
    assert fitted.alpha_ == fitted.alphas_[np.mean(scores, axis=1).argmax()]
    assert clone(fitted).set_params(rule="1se").fit(X, noisy, weights).alpha_ >= fitted.alpha_


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "LassoCV", "ElasticNetCV"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize(
    "options", [{}, {"eps": 0.1, "positive": True}, {"alphas": [0.1, 1.0], "coef_init": [1.0] * 4}]
)
def test_the_path_method(name, form, options):
    ours = getattr(rs, name)().path(form(X), noisy, tol=1e-12, return_n_iter=True, **options)
    given = options | {"alphas": ours[0]} if "positive" in options else options  # 1.6 ignores it
    theirs = getattr(linear_model, name).path(form(X), noisy, tol=1e-12, **given)
    for pair in zip(ours[:3], theirs, strict=True):
        assert_allclose(*pair, atol=1e-7)
    assert len(ours[3]) == len(ours[0])


def test_the_path_method_has_one_target():
    assert rs.Lasso.path(X, noisy[:, None], n_alphas=5)[1].shape == (1, 4, 5)
    with pytest.raises(ValueError, match="MultiTask"):
        rs.Lasso.path(X, X)


def test_huber_takes_the_place_of_huber_regressor():
    theirs = linear_model.HuberRegressor(alpha=5, tol=1e-10).fit(X, noisy)
    ours = rs.Huber(5 * theirs.scale_ / len(X), delta=theirs.epsilon * theirs.scale_)
    assert_allclose(ours.fit(X, noisy).coef_, theirs.coef_, atol=1e-4)


@every_estimator
def test_a_pickle_from_before_a_parameter_existed(estimator):
    old = clone(estimator).fit(X, y)
    del old.fit_intercept
    loaded = pickle.loads(pickle.dumps(old))
    assert loaded.get_params() == estimator.get_params()
    assert repr(loaded) == repr(estimator)
    assert_array_equal(clone(loaded).fit(X, y).coef_, old.coef_)
    assert_array_equal(loaded.fit(X, y).coef_, old.coef_)


@pytest.mark.parametrize("name", SHARED_CLASSES)
def test_every_default_of_the_installed_scikit_learn_is_accepted(name):
    defaults = getattr(linear_model, name)().get_params()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.GridEdgeWarning)
        assert getattr(rs, name)(**defaults).fit(X, y).predict(X).shape == y.shape


def test_a_logistic_alpha_is_the_inverse_of_C():
    peer = linear_model.LogisticRegression(tol=1e-12, max_iter=10_000)
    peer.set_params(**({"alpha": 4} if "alpha" in peer.get_params() else {"C": 0.25})).fit(X, y)
    ours = rs.LogisticRegression(alpha=4, C="deprecated", solver="auto", tol=1e-12).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6)
    by_alpha = rs.LogisticRegressionCV(alphas=[8, 2, 0.5]).fit(X, y)
    by_C = rs.LogisticRegressionCV(Cs=[0.125, 0.5, 2]).fit(X, y)
    assert_array_equal(by_alpha.coef_, by_C.coef_)
    assert by_alpha.alpha_ == 1 / by_C.C_[0]
    for model in rs.LogisticRegression(alpha=2, C=2), rs.LogisticRegressionCV(alphas=3, Cs=[1]):
        with pytest.raises(ValueError, match="not both"):
            model.fit(X, y)
