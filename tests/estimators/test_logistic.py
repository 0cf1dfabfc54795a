"""The logistic classifiers, against scikit-learn's tight solutions and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import datasets, linear_model
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Inconsistent values")

RAW_CANCER, RAW_WINE = (
    load(return_X_y=True) for load in (datasets.load_breast_cancer, datasets.load_wine)
)
CANCER, WINE = ((scale(X), y) for X, y in (RAW_CANCER, RAW_WINE))
each_table = pytest.mark.parametrize(("X", "y"), [CANCER, WINE], ids=["two classes", "three"])
TIGHT = {"solver": "newton-cg", "tol": 1e-10, "max_iter": 1000}
SIGNS, SEPARATED = np.array([[-1.0], [-1], [1], [1]]), np.array([0, 0, 1, 1])


def their_penalty(options):
    """Spell a penalty as the installed scikit-learn does: 1.10 has only the ratio."""
    if "penalty" in linear_model.LogisticRegression().get_params():
        return options
    ratio = {"l1": 1, "l2": 0}.get(options["penalty"], options.get("l1_ratio"))
    return {name: options[name] for name in options if name != "penalty"} | {"l1_ratio": ratio}


def assert_same_model(ours, theirs, X, tolerance=1e-3):
    assert_allclose(ours.coef_, theirs.coef_, atol=tolerance * np.abs(theirs.coef_).max())
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=tolerance)
    assert ours.intercept_.shape == theirs.intercept_.shape
    assert_array_equal(ours.classes_, theirs.classes_)


@pytest.mark.parametrize(("X", "y"), [CANCER, WINE, RAW_CANCER, RAW_WINE])
@pytest.mark.parametrize(
    "options", [{}, {"C": 100}, {"C": 0.01, "fit_intercept": False}, {"class_weight": {0: 3}}]
)
def test_the_default_tolerance_gives_the_tight_solution(X, y, options):
    weights = 1.0 + np.arange(len(y)) % 3
    theirs = linear_model.LogisticRegression(**TIGHT, **options).fit(X, y, weights)
    for form in (np.asarray, sparse.csr_array):
        assert_same_model(rs.LogisticRegression(**options).fit(form(X), y, weights), theirs, X)


@each_table
@pytest.mark.parametrize(
    "options", [{"penalty": "l1"}, {"penalty": "elasticnet", "l1_ratio": 0.3}], ids=str
)
def test_sparse_penalties(X, y, options):
    options = options | {"C": 0.05, "solver": "saga"}
    tight = {"tol": 1e-8, "max_iter": 10**5, "random_state": 0}
    theirs = linear_model.LogisticRegression(**tight, **their_penalty(options))
    ours = rs.LogisticRegression(**options).fit(X[::2], y[::2])
    assert_same_model(ours, theirs.fit(X[::2], y[::2]), X)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize("options", [{"penalty": None}, {"C": np.inf}])
@pytest.mark.parametrize(("X", "y"), [CANCER, WINE])
def test_no_penalty(X, y, options):
    theirs = linear_model.LogisticRegression(C=1e12, **TIGHT).fit(X[:, :2], y)
    assert_same_model(rs.LogisticRegression(**options).fit(X[:, :2], y), theirs, X[:, :2])


@each_table
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_liblinear_penalises_the_intercept_and_fits_each_class_alone(X, y, penalty):
    options = {"solver": "liblinear", "C": 0.05, "intercept_scaling": 2, "penalty": penalty}
    tight = {"tol": 1e-9, "max_iter": 10**4, "random_state": 0}
    single = linear_model.LogisticRegression(**tight, **their_penalty(options))
    theirs = OneVsRestClassifier(single).fit(X + 1, y)
    for form in (np.asarray, sparse.csr_array):
        ours = rs.LogisticRegression(**options).fit(form(X + 1), y)
        assert_allclose(ours.predict_proba(X + 1), theirs.predict_proba(X + 1), atol=1e-3)


def test_a_softmax_over_two_classes_halves_the_l2_term():
    ours = rs.LogisticRegression(multi_class="multinomial").fit(*CANCER)
    theirs = linear_model.LogisticRegression(C=2, **TIGHT).fit(*CANCER)
    assert_same_model(ours, theirs, CANCER[0])


def test_added_options_are_rescaled_columns():
    X, y = RAW_CANCER
    factor = 1.0 + np.arange(30) % 4
    ours = rs.LogisticRegression(standardize=True, penalty_factor=factor).fit(X, y)
    rescaled = scale(X) / np.sqrt(factor)
    theirs = linear_model.LogisticRegression(**TIGHT).fit(rescaled, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(rescaled), atol=1e-3)


@each_table
@pytest.mark.parametrize("solver", ["lbfgs", "liblinear"])
def test_a_warm_start_saves_steps(X, y, solver):
    model = rs.LogisticRegression(warm_start=True, solver=solver).fit(X, y)
    coef, steps = model.coef_, model.n_iter_
    assert (model.sparsify().fit(X, y).n_iter_ < steps).all()
    assert_allclose(model.coef_, coef, atol=1e-3)
    assert model.fit(X[:, :3], y).coef_.shape == (len(coef), 3)


@pytest.mark.parametrize(("copies", "odds"), [(1, 9), (5, 49)])
def test_c_is_set_against_the_summed_loss(copies, odds):
    X, y = np.tile(SIGNS, (copies, 1)), np.tile(SEPARATED, copies)
    fitted = rs.LogisticRegression(C=2.5, l1_ratio=1).fit(X, y)
    assert fitted.coef_.item() == pytest.approx(np.log(odds), rel=1e-4)


@pytest.mark.parametrize("options", [{"C": np.inf}, {"penalty": None}, {"penalty_factor": [0]}])
def test_separation_is_named(options):
    with pytest.warns(rs.ConvergenceWarning, match="separated"):
        fitted = rs.LogisticRegression(**options).fit(SIGNS, SEPARATED)
    assert_array_equal(fitted.predict(SIGNS), SEPARATED)


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], ["no", "yes"], [0.0, 1.0]])
@pytest.mark.parametrize("form", [np.array, list])
def test_labels_come_back(labels, form):
    y = form([labels[k] for k in SEPARATED])
    for model in (
        rs.LogisticRegression(C=2.5, l1_ratio=1),
        rs.LogisticRegressionCV(Cs=[2.5], l1_ratios=[1], cv=2),
    ):
        predicted = model.fit(SIGNS, y).predict(SIGNS).tolist()
        assert list(map(repr, predicted)) == [repr(labels[k]) for k in SEPARATED]
        assert model.coef_.item() == pytest.approx(np.log(9), rel=1e-4)


@pytest.mark.parametrize(
    ("class_weight", "chance"), [(None, 2 / 3), ("balanced", 1 / 2), ({0: 4}, 1 / 3)]
)
def test_class_and_row_weights_multiply(class_weight, chance):
    model = rs.LogisticRegression(class_weight=class_weight)
    model.fit(np.zeros((4, 1)), [0, 0, 0, 1], [1, 1, 1, 6])
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(chance)


def test_a_class_of_no_weight_is_never_predicted():
    X, y = WINE
    with pytest.warns(rs.RegscaleWarning, match=r"classes \[2\] have no weight"):
        fitted = rs.LogisticRegression(class_weight={2: 0}).fit(X, y)
    assert_array_equal(fitted.predict(X[y < 2]), y[y < 2])
    assert 2 not in fitted.predict(X)
    with pytest.raises(ValueError, match="zero for every row of class 1"):
        fitted.fit(X, y, y != 1)


def test_rare_events():
    weights = [1e6 - 1, 1, 1e6 - 4, 4]
    fitted = rs.LogisticRegression(C=np.inf).fit([[0], [0], [1], [1]], [0, 1, 0, 1], weights)
    assert fitted.coef_.item() == pytest.approx(1.3863, abs=1e-4)


def test_three_classes_share_one_softmax():
    X, y = np.repeat([[0], [1]], 4, axis=0), list("aabcabcc")
    fitted = rs.LogisticRegression(C=np.inf).fit(X, y)
    assert_allclose(
        fitted.predict_proba([[0], [1]]), np.array([[2, 1, 1], [1, 1, 2]]) / 4, atol=1e-5
    )


def test_extreme_probabilities_keep_their_logarithm():
    fitted = rs.LogisticRegression(C=2.5, l1_ratio=1).fit(SIGNS, SEPARATED)
    assert_allclose(fitted.predict_log_proba([[1e4]]), [[-1e4 * np.log(9), 0]], rtol=1e-4)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "neg_brier_score", "f1_macro"])
def test_a_class_missing_from_a_fold(scoring):
    y = np.repeat(list("abc"), [12, 7, 1])
    fitted = rs.LogisticRegressionCV(scoring=scoring).fit(np.zeros((20, 1)), y)
    assert np.isfinite(fitted.scores_["a"]).all()
    assert_allclose(fitted.predict_proba([[0]]), [[0.6, 0.35, 0.05]], atol=1e-6)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (CANCER, {}),
        (CANCER, {"scoring": "neg_log_loss", "class_weight": "balanced"}),
        (CANCER, {"scoring": "roc_auc", "fit_intercept": False}),
        (CANCER, {"scoring": "neg_brier_score", "refit": False}),
        (CANCER, {"scoring": "average_precision"}),
        (WINE, {"Cs": [10, 0.01, 1]}),
        (WINE, {"scoring": "f1_macro", "class_weight": {1: 5}}),
    ],
)
def test_cross_validation_has_scikit_learns_attributes(table, options):
    options = {"Cs": [0.001, 0.1, 1, 10], "cv": 3, "scoring": "accuracy"} | options
    if "use_legacy_attributes" in linear_model.LogisticRegressionCV().get_params():
        options["use_legacy_attributes"] = True
    ours = rs.LogisticRegressionCV(tol=1e-10, **options).fit(*table)
    # From 1.10 on, scikit-learn would weigh the held-out rows by class_weight too.
    scorer = get_scorer(options["scoring"])
    options["scoring"] = lambda model, X, y, sample_weight=None: scorer(model, X, y)
    theirs = linear_model.LogisticRegressionCV(**TIGHT, **options).fit(*table)
    assert_allclose(ours.C_, theirs.C_)
    assert_array_equal(ours.Cs_, theirs.Cs_)
    # scikit-learn 1.10 keeps the axis of the one ratio, which we and its earlier versions drop.
    ratio_axis = (2,) * (theirs.n_iter_.ndim - 3)
    assert (ours.C_.shape, ours.n_iter_.shape) == (theirs.C_.shape, theirs.n_iter_.shape[:3])
    for name in ("scores_", "coefs_paths_"):
        assert getattr(ours, name).keys() == getattr(theirs, name).keys()
        for label, values in getattr(theirs, name).items():
            assert_allclose(getattr(ours, name)[label], values.squeeze(ratio_axis), atol=1e-4)
    assert_same_model(ours, theirs, table[0])
    assert ours.score(*table) == pytest.approx(theirs.score(*table), abs=1e-5)


@pytest.mark.parametrize(
    ("scoring", "score"),
    [
        ("neg_log_loss", lambda y, chance, w: -log_loss(y, chance, sample_weight=w)),
        ("f1", lambda y, chance, w: f1_score(y == "yes", chance > 0.5, sample_weight=w)),
        (
            make_scorer(f1_score, pos_label="no"),
            lambda y, chance, w: f1_score(y == "no", chance < 0.5, sample_weight=w),
        ),
    ],
)
def test_scores_are_those_of_a_plain_loop(scoring, score):
    X, y = RAW_CANCER[0][::3, :6], np.array(["no", "yes"])[RAW_CANCER[1][::3]]
    weights, groups = 1.0 + np.arange(len(y)) % 4, np.arange(len(y)) % 11
    Cs, ratios, shared = (
        [0.02, 1.0],
        [0, 0.5, 1],
        {"standardize": True, "class_weight": {"no": 3}, "tol": 1e-10},
    )
    model = rs.LogisticRegressionCV(
        Cs=Cs,
        l1_ratios=ratios,
        cv=3,
        scoring=scoring,
        use_legacy_attributes=False,
        n_jobs=2,
        **shared,
    ).fit(X, y, weights, groups=groups)
    folds = list(StratifiedGroupKFold(3).split(X, y, groups))
    assert model.scores_.shape == model.n_iter_.shape == (3, 3, 2)
    for fold, ratio, place in np.ndindex(3, 3, 2):
        (train, test), single = (
            folds[fold],
            rs.LogisticRegression(C=Cs[place], l1_ratio=ratios[ratio], **shared),
        )
        single.fit(X[train], y[train], weights[train])
        chance = expit(X[test] @ single.coef_[0] + single.intercept_)
        assert model.scores_[fold, ratio, place] == pytest.approx(
            score(y[test], chance, weights[test]), abs=1e-5
        )
        assert_allclose(model.coefs_paths_[fold, ratio, place, :, :-1], single.coef_, atol=1e-3)
    means = model.scores_.mean(axis=0)
    assert means[ratios.index(model.l1_ratio_), Cs.index(model.C_)] == pytest.approx(means.max())


@pytest.mark.skipif(
    not hasattr(linear_model.LogisticRegressionCV(), "use_legacy_attributes"),
    reason="an older scikit-learn",
)
@pytest.mark.parametrize("legacy", [True, False])
def test_both_layouts_with_several_ratios(legacy):
    options = {
        "Cs": [0.01, 0.1],
        "l1_ratios": [0.1, 0.5, 0.9],
        "cv": 4,
        "solver": "saga",
        "tol": 0.01,
    }
    ours, theirs = (
        home.LogisticRegressionCV(use_legacy_attributes=legacy, **options).fit(*WINE)
        for home in (rs, linear_model)
    )
    for name in ("C_", "l1_ratio_", "l1_ratios_", "n_iter_", "scores_", "coefs_paths_"):
        pair = [getattr(model, name) for model in (ours, theirs)]
        assert len({np.shape(one[2] if isinstance(one, dict) else one) for one in pair}) == 1


def test_the_one_standard_error_rule():
    model = rs.LogisticRegressionCV(
        Cs=30, scoring="neg_log_loss", rule="1se", cv=StratifiedKFold(4)
    )
    scores = model.fit(*CANCER).scores_[1]
    mean, best = scores.mean(axis=0), scores.mean(axis=0).argmax()
    within = mean >= mean[best] - scores[:, best].std(ddof=1) / 2
    assert model.C_ == model.Cs_[within].min() < model.Cs_[best]


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_scikit_learns_own_parameters_are_accepted(name):
    model = getattr(rs, name)(**getattr(linear_model, name)().get_params())
    assert_array_equal(model.fit(*WINE).coef_, getattr(rs, name)().fit(*WINE).coef_)


def test_an_overruled_ratio_is_reported():
    with pytest.warns(rs.RegscaleWarning, match="l1_ratio has no effect"):
        assert rs.LogisticRegression("l2", l1_ratio=1).fit(*WINE).coef_.all()


@pytest.mark.parametrize("kind", [rs.LogisticRegression, rs.LogisticRegressionCV])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1] * 20, "only one class"),
        (np.linspace(0, 1, 20), "continuous"),
        (["a", "b"] * 9 + ["a", np.nan], "none missing"),
        (np.ma.masked_equal(np.arange(20) % 3, 2), "masked"),
    ],
)
def test_bad_labels(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(WINE[0][:20], y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rs.LogisticRegression(C=0), "C must be above 0"),
        (rs.LogisticRegression(C=np.nan), "C must be above 0"),
        (rs.LogisticRegression("l3"), "penalty"),
        (rs.LogisticRegression("elasticnet", l1_ratio=None), "needs l1_ratio"),
        (rs.LogisticRegression(solver="adam"), "solver"),
        (rs.LogisticRegression(class_weight="even"), "class_weight"),
        (rs.LogisticRegression(class_weight={"1": 2}), "class_weight has the keys"),
        (rs.LogisticRegression(class_weight={1: -2}), "class_weight"),
        (rs.LogisticRegression(class_weight="balanced", multi_class="ovr"), "OneVsRest"),
        (rs.LogisticRegressionCV(Cs=[]), "Cs"),
        (rs.LogisticRegressionCV(Cs=10**9), "Cs"),
        (rs.LogisticRegressionCV(l1_ratios=[2]), "l1_ratio"),
        (rs.LogisticRegressionCV(scoring="best"), "scoring"),
        (rs.LogisticRegressionCV(rule="1se", refit=False), "refit=True"),
        (rs.LogisticRegressionCV(solver="liblinear"), "OneVsRest"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*WINE)
