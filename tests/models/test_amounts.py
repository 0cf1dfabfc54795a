import numpy as np
import pytest
from scipy.special import expit
from sklearn import linear_model

import regscale as rs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 4))
EXPOSURE = RNG.uniform(0.2, 2, 4000)
MEAN = EXPOSURE * np.exp(X @ [0.5, -0.3, 0, 0])


def claims(power, dispersion=2.0):
    counts = np.random.default_rng(1).poisson(MEAN ** (2 - power) / (dispersion * (2 - power)))
    scale = dispersion * (power - 1) * MEAN ** (power - 1)
    return np.random.default_rng(2).gamma(counts * (2 - power) / (power - 1), scale)


@pytest.mark.parametrize("power", [0, 1, 1.2, 1.8, 2])
def test_the_tweedie_estimator_is_scikit_learns(power):
    y, options = claims(1.5) + (power == 2), {"power": power, "alpha": 0.01, "tol": 1e-10}
    ours = rs.TweedieRegressor(**options).fit(X, y, EXPOSURE)
    peer = linear_model.TweedieRegressor(solver="newton-cholesky", **options).fit(X, y, EXPOSURE)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-6)
    assert ours.score(X, y) == pytest.approx(peer.score(X, y))


@pytest.mark.parametrize(
    "family", [rs.Tweedie(1.3), rs.NegativeBinomial(0.5), rs.NegativeBinomial(1e-6)]
)
def test_a_path_with_exposure_meets_the_score_equations(family):
    y, offset = np.round(claims(1.3)), np.log(EXPOSURE)
    path = rs.lasso_path(X, y, family=family, offset=offset, alphas=5, tol=1e-12)
    for alpha, coef, mean in zip(path.alphas, path.coefs, path.predict(X, offset), strict=True):
        is_tweedie = isinstance(family, rs.Tweedie)
        variance = mean**1.3 if is_tweedie else mean + family.dispersion * mean**2
        score = (y - mean) * mean / variance / len(y)
        assert score.sum() == pytest.approx(0, abs=1e-7)
        assert (score @ X)[coef != 0] == pytest.approx(alpha * np.sign(coef[coef != 0]), abs=1e-7)
        assert np.abs(score @ X).max() == pytest.approx(alpha, abs=1e-7)


@pytest.mark.parametrize(("power", "dispersion"), [(1.2, 2), (1.5, 0.02), (1.8, 5)])
def test_the_power_is_recovered(power, dispersion):
    found = rs.Tweedie().fitted_to(claims(power, dispersion), MEAN, np.full(4000, 1 / 4000))
    assert found.power == pytest.approx(power, abs=0.06)


@pytest.mark.parametrize("metric", ["log_loss", "brier", "error_rate", "auc"])
def test_shares_of_trials_are_the_long_table(metric):
    rng, wide = np.random.default_rng(0), X[:40]
    trials = rng.integers(1, 9, 40)
    hits, row = rng.binomial(trials, expit(wide[:, 0])), np.arange(40).repeat(trials)
    y = np.concatenate([np.arange(n) < k for n, k in zip(trials, hits, strict=True)])
    options = {"family": "binomial", "metric": metric, "alphas": [9, 0.05, 0], "tol": 1e-10}
    splits = [[(np.flatnonzero(k < 25), np.flatnonzero(k >= 25))] for k in (np.arange(40), row)]
    short = rs.cv_path(wide, hits / trials, sample_weight=trials, cv=splits[0], **options)
    assert short.risk == pytest.approx(rs.cv_path(wide[row], y, cv=splits[1], **options).risk)


def test_the_rows_for_a_calibration_slope_give_about_that_slope():
    rng, coef = np.random.default_rng(0), np.full(20, 0.15)

    def draw(n):
        rows = rng.normal(size=(n, 20))
        return rows, rng.random(n) < expit(rows @ coef - 1)

    goal = {"calibration_slope": 0.9, "family": "binomial", "random_state": 0}
    n = int(np.median([rs.plan(*draw(1000), **goal).n for _ in range(5)]))
    plain, (new, y) = linear_model.LogisticRegression(C=1e9), draw(200_000)
    etas = [plain.fit(*draw(n)).decision_function(new)[:, None] for _ in range(20)]
    assert np.mean([plain.fit(eta, y).coef_ for eta in etas]) == pytest.approx(0.9, abs=0.04)
