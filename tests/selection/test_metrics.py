"""Cross-validation and sweeps of every family, against scikit-learn's metrics in a plain loop."""

import numpy as np
import pytest
from elastic_net_oracle import regression
from glm_oracle import glm_problem
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import metrics

import regscale as rs
from regscale.data.dataset import check_dataset
from regscale.scaling.sweeps import Subsamples
from regscale.selection.folds import make_folds, union

pytestmark = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
ALPHAS = [1.0, 0.05, 0.01]


def brier(y, chances, sample_weight):
    truth = y if chances.ndim == 1 else np.eye(3)[y]
    return np.average(((chances - truth) ** 2).reshape(len(y), -1).sum(1), weights=sample_weight)


def error_rate(y, chances, **weights):
    return 1 - metrics.accuracy_score(
        y, chances > 0.5 if chances.ndim == 1 else chances.argmax(1), **weights
    )


OF_CLASSES = {
    None: metrics.log_loss,
    "deviance": lambda *scored, **weights: 2 * metrics.log_loss(*scored, **weights),
    "brier": brier,
    "error_rate": error_rate,
    "auc": lambda *scored, **weights: (
        1 - metrics.roc_auc_score(*scored, multi_class="ovr", **weights)
    ),
}
OF_NUMBERS = {"mse": metrics.mean_squared_error, "mae": metrics.mean_absolute_error}
ORACLES = {
    "binomial": OF_CLASSES,
    "multinomial": OF_CLASSES,
    "poisson": {None: metrics.mean_poisson_deviance, **OF_NUMBERS},
    "gamma": {None: metrics.mean_gamma_deviance, **OF_NUMBERS},
    "gaussian": {"deviance": metrics.mean_squared_error, **OF_NUMBERS},
}


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(("family", "metric"), [(f, m) for f in ORACLES for m in ORACLES[f]])
def test_risks_are_those_of_a_plain_loop(family, metric, plain):
    X, y, offset = glm_problem(0, "gamma" if family == "gaussian" else family, 150, 6, density=0.3)
    weights = np.ones(150) if plain else np.random.default_rng(0).integers(0, 4, 150)
    offset *= not plain  # which leaves ties among the predictions
    splits = [(np.arange(150) % 3 != k, np.arange(150) % 3 == k) for k in range(3)]
    shared = {"family": family, "alphas": ALPHAS, "tol": 1e-10}
    stored = X if plain else sparse.csr_array(X)
    cv = rs.cv_path(
        stored, y, metric=metric, cv=splits, offset=offset, sample_weight=weights, **shared
    )
    for (train, test), risks in zip(splits, cv.fold_risk, strict=True):
        path = rs.lasso_path(
            X[train], y[train], offset=offset[train], sample_weight=weights[train], **shared
        )
        expected = [
            ORACLES[family][metric](y[test], fitted, sample_weight=weights[test])
            for fitted in path.predict(X[test], offset[test])
        ]
        assert_allclose(risks, expected, rtol=1e-6)


@pytest.mark.parametrize("repeats", [None, 2])
def test_folds_and_subsamples_keep_the_shares_of_the_classes(repeats):
    y = np.repeat([0, 1, 2], [170, 20, 10])
    data, rng = check_dataset(np.zeros((200, 1)), y, labels=True), np.random.default_rng(0)
    folds = make_folds(data, 5, None, rng, repeats)
    subsamples = Subsamples(folds, [20, 40, 160], rng)
    for number, split in enumerate(folds.splits):
        assert np.bincount(y[folds.rows(split.test)]).tolist() == [34, 4, 2]
        assert len(np.union1d(folds.rows(split.test), folds.rows(union(split.stripes)))) == 200
        counts = [np.bincount(y[partial]).tolist() for _, partial in subsamples.steps(number)[:2]]
        assert counts == [[17, 2, 1], [34, 4, 2]]


def test_folds_of_groups_spread_a_rare_class():
    groups = np.arange(400) // 10
    data = check_dataset(np.zeros((400, 1)), groups < 5, labels=True)
    folds = make_folds(data, 5, groups, np.random.default_rng(0))
    assert [data.y[folds.rows(split.test)].sum() for split in folds.splits] == [10] * 5


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("family", "y"),
    [
        ("multinomial", [0] * 12 + [1] * 7 + [2]),
        ("binomial", [0] * 19 + [1]),
        ("poisson", [0] * 19 + [3]),
    ],
)
@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_an_outcome_missing_from_a_fold_leaves_finite_risks(family, y, store, model):
    for X in (np.zeros((20, 1)), regression(0, 20, 3)[0]):
        cv = rs.cv_path(store(X), y, family=family, model=model, random_state=0)
        assert np.isfinite(cv.fold_risk).all()
        assert cv.risk[0] < 2


def test_separable_classes_do_not_extend_the_grid_for_ever():
    X = regression(0, 200, 3)[0]
    X[:, 0] += np.sign(X[:, 0])
    with np.errstate(all="raise", under="ignore"):
        cv = rs.cv_path(X, X[:, 0] > 0, family="binomial", random_state=0)
    assert cv.alphas[-1] > 1e-9
    assert cv.risk.min() < 1e-3


def test_threads_change_nothing():
    X, y, _ = glm_problem(0, "multinomial", 120, 30)
    options = {"family": "multinomial", "alphas": 10, "repeats": 2, "random_state": 0}
    assert_allclose(
        rs.sweep(X, y, n_jobs=2, **options).fold_risk, rs.sweep(X, y, **options).fold_risk, 0
    )


def test_a_huber_sweep_is_a_plain_loop_of_minimisations():
    X, y = regression(0, 90, 3)
    y[::9] += 30
    options = {"sizes": [20, 60], "repeats": 1, "cv": 3, "random_state": 0, "alphas": [0.5, 0.01]}
    sweep = rs.sweep(X, y, model="huber", metric="mae", delta=1.0, tol=1e-10, **options)
    data, rng = check_dataset(X, y), np.random.default_rng(0)
    plan = Subsamples(make_folds(data, 3, None, rng, 1), [20, 60], rng)
    Z = np.column_stack([np.ones(90), X])

    def objective(w, rows, alpha):
        return special.huber(1.0, y[rows] - Z[rows] @ w).mean() + alpha * w[1:] @ w[1:] / 2

    for number, split in enumerate(plan.folds.splits):
        test = plan.folds.rows(split.test)
        for size, (added, partial) in enumerate(plan.steps(number)):
            rows = np.append(plan.folds.rows(added), partial)
            for place, alpha in enumerate(sweep.alphas):
                w = optimize.minimize(objective, np.zeros(4), (rows, alpha), tol=1e-9).x
                risk = np.abs(y[test] - Z[test] @ w).mean()
                assert sweep.fold_risk[number, size, place] == pytest.approx(risk, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "auc"}, "metric, for the squared loss, must be one of 'mse'"),
        ({"family": "binomial", "metric": "mse"}, "must be one of 'log_loss'"),
        ({"family": "binomial", "metric": "auc"}, "needs two classes among the held-out rows"),
        ({"family": "poisson", "model": "huber"}, "a loss of its own"),
        ({"alphas": 10**9}, "alphas must be at most 1,000,000"),
        ({"repeats": 10**7}, "repeats must be at most 100,000"),
        ({"repeats": 10**5, "alphas": 10**6}, "would take .* GB.*fewer repeats"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rs.sweep(regression(0, 10, 2)[0], np.arange(10) < 2, **options)
