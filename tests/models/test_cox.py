import numpy as np
import pytest
from cox_oracle import concordance, partial_likelihood, survival_problem
from scipy import sparse
from sklearn.model_selection import KFold

import regscale as rs

LAYOUTS = [np.asfortranarray, np.ascontiguousarray, sparse.csr_array]


@pytest.mark.parametrize("seed", range(12))
def test_a_path_meets_the_optimality_conditions_within_its_gaps(seed):
    X, y = survival_problem(
        seed, *((40, 60) if seed % 5 == 4 else ()), late=seed % 2, ties=seed % 3
    )
    rng, ratio = np.random.default_rng(seed), (1, 0.5, 0)[seed // 4]
    rows = {"weights": rng.integers(0, 4, len(y)) / 2, "strata": rng.integers(0, 3, len(y))}
    rows = rows if seed % 4 > 1 else {}
    given = {"sample_weight": rows.get("weights"), "strata": rows.get("strata"), "l1_ratio": ratio}
    given |= {"family": "cox", "alphas": np.geomspace(1, 0.01, 8)}
    tight = rs.enet_path(LAYOUTS[seed % 3](X), y, tol=1e-12, **given)
    usual = rs.enet_path(X, y, **given)
    assert not tight.intercepts.any()
    for alpha, best, coef, gap in zip(
        tight.alphas, tight.coefs, usual.coefs, usual.gaps, strict=True
    ):
        pull = -partial_likelihood(X, y, best, **rows)[1] - alpha * (1 - ratio) * best
        assert np.abs(pull).max() <= alpha * ratio + 1e-7
        assert pull[best != 0] == pytest.approx(alpha * ratio * np.sign(best[best != 0]), abs=1e-7)
        reached, least = (
            partial_likelihood(X, y, w, **rows)[0]
            + alpha * (ratio * np.abs(w).sum() + (1 - ratio) * w @ w / 2)
            for w in (coef, best)
        )
        assert reached - least <= gap + 1e-12


def test_cross_validation_uses_the_grouped_likelihood():
    (X, y), alphas, cv = survival_problem(0), [0.2, 0.02], KFold(3)
    found = rs.cv_path(X, y, family="cox", alphas=[1, *alphas, 1e-9, 0], cv=cv, tol=1e-10)
    for risks, (train, test) in zip(found.fold_risk, cv.split(X), strict=True):
        added = [
            len(y) * partial_likelihood(X, y, coef)[0]
            - len(train) * partial_likelihood(X[train], y[train], coef)[0]
            for coef in rs.lasso_path(X[train], y[train], family="cox", alphas=alphas).coefs
        ]
        assert risks[1] - risks[2] == pytest.approx(2 * (added[0] - added[1]) / len(test), abs=1e-3)


@pytest.mark.parametrize("late", [False, True])
def test_concordance_counts_pairs_within_strata(late):
    X, y = survival_problem(1, late=late)
    X, weights, strata = X.round(), 1.0 + np.arange(120) % 3, np.arange(120) % 2
    model = rs.CoxRegressor(0.2, l1_ratio=1).fit(X, y)
    expected = concordance(y, model.predict(X), weights, strata)
    assert model.score(X, y, weights, strata=strata) == pytest.approx(expected)


def test_without_effects_survival_is_nelson_and_aalens():
    X, y = survival_problem(2, ties=False)
    structured = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]], names="event,time")
    model = rs.CoxRegressor(100, l1_ratio=1).fit(X, structured)
    hazard = sum(1 / np.sum(y[:, 0] >= time) for time, event in y if event and time <= 5)
    assert model.predict_survival(X[:1], [0, 5])[0] == pytest.approx([1, np.exp(-hazard)])


def test_a_plan_counts_events_and_measures_concordance():
    X, y = survival_problem(3)
    found = rs.plan(X, y, gain=0.01, family="cox", random_state=0)
    assert found.metric == "concordance"
    assert found.n_events == pytest.approx(found.n * y[:, 1].mean(), abs=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y * [1, 0], "no events"),
        (lambda y: y - [5, 0], "negative time"),
        (lambda y: y + np.array([0, 1]), "yes or no"),
        (lambda y: y[:, 0], "time, event"),
        (lambda y: y[:, [0, 0, 1]], "not before its stop"),
    ],
)
def test_bad_targets_are_refused(change, message):
    X, y = survival_problem(0)
    with pytest.raises(ValueError, match=message):
        rs.lasso_path(X, change(y), family="cox")


@pytest.mark.parametrize("path", [rs.lasso_path, rs.ridge_path])
def test_rounding_in_long_risk_sets_does_not_stop_a_fit(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 1))
    y = np.column_stack([rng.exponential(np.exp(-X[:, 0] / 2)), rng.random(len(X)) < 0.7])
    assert path(X, y, family="cox", alphas=[1e-4]).coefs.item() == pytest.approx(0.5, abs=0.01)
