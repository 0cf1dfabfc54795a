"""Forecasts for classes, counts, categories and wide tables, against fits to fresh rows."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn import metrics
from sklearn.linear_model import GammaRegressor, Lasso, LogisticRegression, PoissonRegressor, Ridge

import regscale as rs
from regscale.data.dataset import Dataset
from regscale.scaling.forecast import by_simulation
from regscale.scaling.forecast.rows.categories import Indicators
from regscale.scaling.forecast.rows.design import Standardised
from regscale.scaling.forecast.rows.resampling import resample

COEF = np.cos(np.arange(12) ** 2) / 2


def binomial(rng, X):
    return np.where(rng.random(len(X)) < special.expit(2 * X @ COEF - 1), "yes", "no"), None


def multinomial(rng, X):
    scores = np.column_stack([X @ np.roll(COEF, k) for k in range(3)])
    return np.argmax(scores + rng.gumbel(size=scores.shape), axis=1), None


def poisson(rng, X):
    exposure = rng.uniform(0.5, 4, len(X))
    return rng.poisson(exposure * np.exp(X @ COEF / 3) * rng.gamma(4, 1 / 4, len(X))), exposure


def gamma(rng, X):
    return np.exp(X @ COEF / 2) * rng.gamma(3, 1 / 3, len(X)), None


def peer_risk(family, metric, alpha, train, test):
    """The test risk of scikit-learn's fit with the penalty of ``ridge_path``."""
    (X, y, exposure), (new, truth, new_exposure) = train, test
    if family in (binomial, multinomial):
        fitted = LogisticRegression(C=1 / alpha).fit(X, y)
        chances, truth = fitted.predict_proba(new), np.searchsorted(fitted.classes_, truth)
        if metric == "auc":
            return 1 - metrics.roc_auc_score(truth, chances[:, 1])
        return -np.log(chances[np.arange(len(truth)), truth]).mean()
    if family is gamma:
        fitted = GammaRegressor(alpha=alpha / len(y)).fit(X, y)
        return metrics.mean_gamma_deviance(truth, fitted.predict(new))
    fitted = PoissonRegressor(alpha=alpha / exposure.sum()).fit(X, y / exposure, exposure)
    return metrics.mean_poisson_deviance(truth, fitted.predict(new) * new_exposure)


@pytest.mark.parametrize(
    ("family", "metric"),
    [(binomial, None), (binomial, "auc"), (multinomial, None), (poisson, None), (gamma, None)],
)
def test_a_family_gives_the_risk_of_real_fits(family, metric):
    rng = np.random.default_rng(0)

    def rows(n):
        X = rng.normal(size=(n, 12))
        return X, *family(rng, X)

    (X, y, exposure), test = rows(500), rows(8000)
    found = rs.forecast(
        X,
        y,
        n=[100, np.inf],
        model="ridge",
        family=family.__name__,
        metric=metric,
        offset=None if exposure is None else np.log(exposure),
        random_state=0,
    )
    alphas, samples = found.alpha[0] * np.array([5, 1, 0.2]), [rows(100) for _ in range(20)]
    small = [np.mean([peer_risk(family, metric, a, s, test) for s in samples]) for a in alphas]
    floor = peer_risk(family, metric, 0.01, rows(20_000), test)
    assert (found.method, found.family, found.reliable) == ("simulation", family.__name__, True)
    assert small[1] < 1.015 * min(small)
    assert found.risk[0] / found.risk[1] - 1 == pytest.approx(small[1] / floor - 1, rel=0.35)
    assert found.risk_interval[1, 0] < floor < found.risk_interval[1, 1]


def test_rates_with_exposure_as_weights_are_counts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 12))
    y, exposure = poisson(rng, X)
    options = {"n": 600, "family": "poisson", "random_state": 0}
    counts = rs.forecast(X, y, offset=np.log(exposure), **options)
    rates = rs.forecast(X, y / exposure, sample_weight=exposure, **options)
    assert rates.gain == pytest.approx(counts.gain, rel=0.3)


def test_the_absolute_error_of_counts_extrapolates_a_sweep():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 12))
    found = rs.forecast(
        X, poisson(rng, X)[0], n=400, family="poisson", metric="mae", random_state=0
    )
    assert (found.method, found.metric) == ("sweep", "mae")


def test_levels_that_the_pilot_never_saw_count_toward_the_gain():
    rng = np.random.default_rng(0)
    shares, effects = 1 / np.arange(3, 203), 3 * rng.normal(size=200)

    def rows(n):
        level = rng.choice(200, n, p=shares / shares.sum())
        return np.eye(200)[level], effects[level] + rng.normal(size=n)

    def risk(n):
        fits = [Ridge(0.1).fit(*rows(n)) for _ in range(5)]
        return np.mean([np.mean((fit.predict(test[0]) - test[1]) ** 2) for fit in fits])

    (X, y), test = rows(250), rows(5000)
    X = X[:, X.any(axis=0)]
    options = {
        "n": 2500,
        "model": "ridge",
        "penalty_factor": np.ones(X.shape[1]),
        "random_state": 0,
    }
    found, truth = rs.forecast(sparse.csr_array(X), y, **options), 1 - risk(2500) / risk(250)
    assert found.gain == pytest.approx(truth, abs=0.1)
    assert found.gain_interval[0] < truth < found.gain_interval[1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_one_hot_blocks_are_told_from_flags_and_numbers(form):
    rng = np.random.default_rng(0)
    first, second = np.eye(6)[rng.integers(6, size=300)], np.eye(8)[rng.integers(8, size=300)]
    flags = np.eye(300)[:, :9]  # exclusive, but so rare that they would be by chance
    X = np.hstack([first, second[:, 1:], rng.normal(size=(300, 1)), flags])
    found = Indicators.of(form(X)).categories
    assert [each.columns.tolist() for each in found] == [[*range(6)], [*range(6, 13)]]
    assert found[1].codes.tolist() == (second.argmax(axis=1) - 1).tolist()


@pytest.mark.parametrize("density", [1, 0.1])
def test_many_more_columns_than_rows(density):
    rng = np.random.default_rng(0)
    coef = np.zeros(1100)
    coef[::110] = np.linspace(1, 0.2, 10) / np.sqrt(density)

    def rows(n):
        X = rng.normal(size=(n, 1100)) * (rng.random((n, 1100)) < density)
        return X, X @ coef + rng.normal(size=n)

    def risks(n, alphas):
        fits = [[Lasso(a).fit(*train) for a in alphas] for train in (rows(n), rows(n))]
        errors = [[(fit.predict(test[0]) - test[1]) ** 2 for fit in row] for row in fits]
        return np.mean(errors, axis=(0, 2))

    found, test = rs.forecast(*rows(150), n=450, random_state=0), rows(2000)
    later = risks(450, found.alpha * np.array([2, 1, 0.5]))
    gain = 1 - later.min() / risks(150, found.alpha_today * np.array([1.5, 1, 0.6])).min()
    assert found.method == "simulation"
    assert later[1] < 1.08 * later.min()
    assert found.gain_interval[0] < gain < found.gain_interval[1]


@pytest.mark.parametrize("options", [{"relax": 1.0}, {"blocks": np.r_[0:3, np.full(30, 3)]}])
def test_relaxed_and_block_penalties_agree_with_their_cross_validation(options):
    rng = np.random.default_rng(0)
    level = np.r_[0:30, rng.integers(10, size=170)]
    X = np.column_stack([rng.normal(size=(200, 3)), np.eye(30)[level]])
    y = X[:, 0] + np.cos(level) + rng.normal(size=200)
    found = rs.forecast(X, y, n=160, random_state=0, **options)
    measured = rs.cv_path(X, y, random_state=0, **options)
    at_alpha = np.interp(found.alpha, measured.alphas[::-1], measured.risk[::-1])
    assert found.reliable
    assert at_alpha < 1.05 * measured.risk.min()


def test_wide_rows_are_new_and_keep_the_correlation_of_distant_columns():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(80, 200))
    X = np.hstack([first, 0.9 * first + np.sqrt(0.19) * rng.normal(size=(80, 200))])
    indicators = Indicators.of(X)
    design = Standardised(Dataset(X, np.zeros(80)), indicators)
    rows = resample(X, design, indicators, rng.integers(80, size=1000), rng).X
    assert np.linalg.matrix_rank(rows) == 400
    assert np.corrcoef(rows.T).diagonal(200).mean() == pytest.approx(0.9, abs=0.02)
    assert rows.var(axis=0).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_wide_ridge_looks_past_the_plateau_where_it_fits_nothing(family, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 520))
    y = X @ rng.normal(size=520)
    y = y if family == "gaussian" else y > 0

    def forecast(guess):
        monkeypatch.setattr(by_simulation, "one_standard_error", lambda *curve: guess)
        return rs.forecast(X, y, n=60, model="ridge", family=family, random_state=0)

    # Where cross-validation cannot beat fitting nothing, the search starts from the very top.
    from_the_top, from_far_below = forecast(np.inf), forecast(100.0)
    assert from_far_below.alpha_range[0] < from_the_top.alpha < from_far_below.alpha_range[1]
    assert from_the_top.alpha == pytest.approx(from_far_below.alpha, rel=0.3)
