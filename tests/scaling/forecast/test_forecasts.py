import dataclasses
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, Lasso, Ridge

import regscale as rs
from regscale.scaling.forecast.rows.population import RowPopulation
from regscale.scaling.forecast.source import Check

COEF = np.r_[2.0, -1.5, 1.0, 0.5, -0.3, 0.2, np.zeros(14)]


def plain(rng, n, p=20):
    X = rng.normal(size=(n, p))
    return X, X[:, :20] @ COEF + 2 * rng.normal(size=n), None


def uneven_scales(rng, n):
    X, y, _ = plain(rng, n)
    return X * np.geomspace(10, 0.1, 20), y, None


def offset(rng, n):
    X, y, _ = plain(rng, n)
    return X + 1, y + 8, None


def uneven_noise(rng, n):
    scale = rng.choice([0.4, 2.0], size=(n, 1), p=[0.8, 0.2])
    X, y, _ = plain(rng, n)
    return X * scale, y * scale[:, 0], None


def weighted(rng, n):
    return *plain(rng, n)[:2], rng.choice([1.0, 10.0], size=n, p=[0.7, 0.3])


def rare_levels(rng, n):
    shares = 1 / np.arange(1, 41) ** 1.3
    level = rng.choice(40, size=n, p=shares / shares.sum())
    return np.eye(40)[level], np.cos(np.arange(40) ** 2)[level] + rng.normal(size=n), None


def wide(rng, n):
    return plain(rng, n, 150)


def brute_force(population, n, alphas, fit, repeats, tests=8000):
    """Average test error of ``fit(alpha, X, y, weights) -> predict`` over fresh training rows."""
    rng = np.random.default_rng(99)
    X, y, weights = population(rng, tests)
    samples = [population(rng, n) for _ in range(repeats)]
    errors = [[(fit(a, *rows)(X) - y) ** 2 for a in alphas] for rows in samples]
    return np.average(np.mean(errors, axis=0), axis=1, weights=weights)


def estimator(kind, scale=None, **options):
    def fit(alpha, X, y, weights):
        divisor = 1 if scale is None else scale(X)
        fitted = kind(alpha, **options).fit(X / divisor, y, sample_weight=weights)
        return lambda new: new @ (fitted.coef_ / divisor) + fitted.intercept_

    return fit


def forecast(X, y=None, *, n=1000, random_state=0, **options):
    return rs.forecast(X, y, n=n, random_state=random_state, **options)


def assert_same(first, second, rtol=0.0):
    for field in dataclasses.fields(first):
        a, b = getattr(first, field.name), getattr(second, field.name)
        if isinstance(a, str):
            assert a == b
        else:
            np.testing.assert_allclose(a, b, rtol=rtol, atol=rtol, err_msg=field.name)


@pytest.fixture(scope="module")
def pilot():
    return plain(np.random.default_rng(0), 200)[:2]


FACTORS = np.geomspace(5, 0.5, 20)
CASES = {
    "lasso": (plain, {}, estimator(Lasso)),
    "ridge": (plain, {"model": "ridge"}, estimator(Ridge)),
    "net": (plain, {"model": "elastic_net", "l1_ratio": 0.3}, estimator(ElasticNet, l1_ratio=0.3)),
    "positive": (plain, {"positive": True}, estimator(Lasso, positive=True)),
    "factors": (plain, {"penalty_factor": FACTORS}, estimator(Lasso, lambda X: FACTORS)),
    "standardize": (uneven_scales, {"standardize": True}, estimator(Lasso, lambda X: X.std(0))),
    "no intercept": (offset, {"fit_intercept": False}, estimator(Lasso, fit_intercept=False)),
    "uneven noise": (uneven_noise, {}, estimator(Lasso)),
    "weights": (weighted, {}, estimator(Lasso)),
    "ridge weights": (weighted, {"model": "ridge"}, estimator(Ridge)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_large_pilot_gives_the_true_curve_at_a_smaller_size(case):
    population, options, fit = CASES[case]
    X, y, weights = population(np.random.default_rng(1), 20_000)
    found = forecast(X, y, n=200, sample_weight=weights, **options)
    alphas = found.alpha * np.array([3, 1, 1 / 3])
    truth = brute_force(
        population, 200, alphas, fit, repeats=30 if population is plain else 90, tests=30_000
    )
    assert truth[1] < 1.002 * truth.min()
    predicted = np.interp(alphas, found.alphas[::-1], found.risk_curve[::-1])
    assert predicted == pytest.approx(truth, rel=0.07)
    assert found.gain < 0
    assert found.method == "simulation"


@pytest.mark.parametrize(("population", "rows"), [(plain, 100), (wide, 100), (rare_levels, 150)])
def test_a_small_pilot_picks_a_near_optimal_alpha_for_more_rows(population, rows):
    found = forecast(*population(np.random.default_rng(2), rows)[:2], n=8 * rows)
    alphas = found.alpha * 2.0 ** np.arange(-2, 3)
    truth = brute_force(population, 8 * rows, alphas, estimator(Lasso), repeats=8)
    assert truth[2] < 1.012 * truth.min()
    assert found.risk_interval[0] < truth[2] < found.risk_interval[1]
    assert found.alpha_range[0] < found.alpha < found.alpha_range[1]
    assert found.alpha < found.alpha_today


def test_intervals_cover_the_closed_form_for_least_squares():
    def risk(n):
        return 4 * (1 + 1 / n) * (1 + 20 / (n - 22))

    covered = []
    for seed in range(40):
        X, y, _ = plain(np.random.default_rng(seed), 150)
        found = forecast(X, y, n=1200, alphas=[0.0], random_state=seed)
        (low, high), (least, most) = found.risk_interval, found.gain_interval
        covered.append([low < risk(1200) < high, least < 1 - risk(1200) / risk(150) < most])
        assert high / low < 3
    assert np.mean(covered, axis=0).min() >= 0.85


@pytest.mark.parametrize("seed", range(3))
def test_more_columns_than_rows_is_not_taken_for_no_noise(seed):
    X, y, _ = plain(np.random.default_rng(seed), 50, 120)
    assert 1 < forecast(X, y, n=800, random_state=seed).risk < 12


def test_heavy_tails_that_y_does_not_follow_raise_alpha():
    rng = np.random.default_rng(0)
    Z, y, _ = plain(rng, 300)
    heavy = np.exp(1.5 * Z)
    # The same second moments from normal rows, which have no tails to fear.
    both = np.column_stack([heavy, y])
    normal = np.linalg.qr(np.column_stack([np.ones(300), rng.normal(size=(300, 21))]))[0][:, 1:]
    twin = normal @ np.linalg.qr(both - both.mean(axis=0))[1]
    options = {"n": 4800, "model": "ridge", "standardize": True}
    assert (
        forecast(heavy, y, **options).alpha
        > 3 * forecast(twin[:, :-1], twin[:, -1], **options).alpha
    )


@pytest.mark.parametrize("options", [{}, {"model": "ridge"}, {"cv": 4}])
def test_a_sequence_of_sizes_stacks_the_single_answers(pilot, options):
    several = forecast(*pilot, n=[2000, 200, 50, 2000], **options)
    single = forecast(*pilot, n=2000, **options)
    for name in ("n", "alpha", "alpha_range", "risk", "risk_interval", "gain", "risk_curve"):
        np.testing.assert_array_equal(getattr(several, name)[0], getattr(single, name))
        np.testing.assert_array_equal(getattr(several, name)[3], getattr(single, name))
    assert (several.gain[1], several.reuse_cost[1]) == (0, 0)
    assert (several.alpha[1], several.risk[1]) == (single.alpha_today, single.risk_today)
    assert several.gain == pytest.approx(1 - several.risk / several.risk_today)
    assert several.gain[2] < 0 < several.gain[0]
    assert several.to_frame()["gain_high"].tolist() == several.gain_interval[:, 1].tolist()
    assert len(several.plot().lines) == 4
    assert len(single.to_frame()) == 1
    assert repr(single).startswith("Forecast(model=")


def test_the_range_and_the_reuse_cost_follow_from_the_curve(pilot):
    found = forecast(*pilot, n=400, alphas=2000)
    alphas = [*found.alpha_range, found.alpha_today]
    excess = np.interp(alphas, found.alphas[::-1], found.risk_curve[::-1]) / found.risk - 1
    assert excess == pytest.approx([0.005, 0.005, found.reuse_cost], abs=0.0007)


def test_a_higher_level_widens_the_intervals(pilot):
    narrow, broad = (forecast(*pilot, level=level) for level in (0.5, 0.99))
    for name in ("risk", "gain"):
        (a, d), (b, c) = (getattr(each, f"{name}_interval") for each in (broad, narrow))
        assert a < b < getattr(narrow, name) < c < d


@pytest.mark.parametrize("options", [{}, {"cv": 3}])
def test_threads_and_progress_change_nothing(pilot, options, capsys):
    alone = forecast(*pilot, **options)
    assert capsys.readouterr().err == ""
    assert_same(alone, forecast(*pilot, n_jobs=3, progress=True, **options))
    assert "%|" in capsys.readouterr().err


@settings(max_examples=4)
@given(st.integers(-40, 40), st.integers(-40, 40), st.sampled_from(["lasso", "ridge"]))
def test_units_scale_the_answer(pilot, x_power, y_power, model):
    X, y = pilot
    a, b = 10.0**x_power, 10.0**y_power
    base, scaled = forecast(X, y, model=model), forecast(a * X, b * y, model=model)
    assert scaled.alpha / base.alpha == pytest.approx(a * (b if model == "lasso" else a), 0.04, 0)
    assert scaled.risk / b**2 == pytest.approx(base.risk, rel=1e-4)
    assert scaled.gain == pytest.approx(base.gain, rel=1e-3)


def test_forms_of_the_same_data_agree(pilot):
    X, y = pilot
    X = np.where(np.abs(X) > 0.5, X, 0).astype(np.float32).astype(np.float64)
    X.flags.writeable = False
    base = forecast(X, y)
    for form in (sparse.csr_matrix(X), sparse.coo_array(X), X.astype(np.float32), X + 1e6):
        assert_same(base, forecast(form, y), rtol=1e-5)
    assert_same(base, forecast(X, y, sample_weight=np.full(200, 7.0)), rtol=1e-5)
    padded = np.vstack([X, X[:50]]), np.r_[y, np.full(50, 1e6)]
    assert_same(base, forecast(*padded, sample_weight=np.arange(250) < 200), rtol=1e-5)
    assert_same(base, forecast(np.column_stack([X, np.full(200, 3.0)]), y), rtol=1e-3)


def test_standardizing_removes_the_scales_of_columns(pilot):
    X, y = pilot
    scaled = forecast(X * np.geomspace(1e-6, 1e6, 20), y, standardize=True)
    assert_same(forecast(X, y, standardize=True), scaled, rtol=1e-4)


@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_the_grid_reaches_a_useful_column_on_a_tiny_scale(model):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(300, 2))
    found = forecast(Z * [1e4, 1], Z.sum(axis=1) + 0.1 * rng.normal(size=300), model=model)
    assert found.risk == pytest.approx(0.01, rel=0.2)


@pytest.mark.parametrize("population", [plain, weighted, uneven_noise])
def test_a_summary_stands_for_the_rows(population):
    X, y, weights = population(np.random.default_rng(0), 5000)
    rows = forecast(X, y, n=[200, 50_000], sample_weight=weights)
    summary = forecast(rs.summarize(X, y, sample_weight=weights, random_state=0), n=[200, 50_000])
    assert summary.n_today == 5000
    assert summary.risk == pytest.approx(rows.risk, rel=0.06)
    assert (rows.alpha_range[:, 0] < summary.alpha).all()
    assert (summary.alpha < rows.alpha_range[:, 1]).all()


def test_duplicate_columns_change_little(pilot):
    X, y = pilot
    base, doubled = forecast(X, y), forecast(np.column_stack([X, X]), y)
    assert doubled.risk == pytest.approx(base.risk, rel=0.1)
    assert base.alpha_range[0] < doubled.alpha < base.alpha_range[1]


@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic_net"])
def test_degenerate_targets_and_columns(pilot, model):
    X, y = pilot
    assert forecast(X, X @ COEF, model=model).risk < 1e-9
    constant = forecast(X, np.full(200, 7.0), model=model)
    assert (constant.risk, constant.gain, constant.reuse_cost) == (0, 0, 0)
    assert 0 < constant.alpha < np.inf
    noise = y - X @ COEF
    for useless in (X, np.ones((200, 2))):
        found = forecast(useless, noise, model=model)
        assert found.risk == pytest.approx(noise.var(), rel=0.1)
        assert 0 <= found.gain < 0.04


def test_a_huge_target_warns_and_tends_to_the_noise(pilot):
    with pytest.warns(rs.ForecastWarning, match="5,000,000 times"):
        found = forecast(*pilot, n=[1600, 1e9], model="ridge")
    assert found.reuse_cost[1] < 1e-6
    assert found.risk[1] == pytest.approx(found.risk[0] / (1 + 21 / 1600), rel=0.004)


def test_given_alphas_are_the_only_candidates_and_warn_at_their_edge(pilot):
    alphas = [1.0, 0.2, 0.001]
    assert brute_force(plain, 80, alphas, estimator(Lasso), 20).argmin() == 1
    found = forecast(*pilot, n=80, alphas=[0.001, 1.0, 0.2])
    assert (found.alpha, found.alphas.tolist()) == (0.2, alphas)
    with pytest.warns(rs.GridEdgeWarning, match="0.5"):
        forecast(*pilot, alphas=[1.0, 0.5])


def test_a_solver_that_stops_short_warns(pilot):
    with pytest.warns(rs.ConvergenceWarning):
        forecast(*pilot, max_iter=1, tol=1e-12)


def test_a_wild_row_that_cross_validation_trips_on_fails_the_self_check(pilot):
    X, y = pilot[0].copy(), pilot[0] @ COEF + 0.2 * pilot[1]
    X[0] = 1e3
    with pytest.warns(rs.ForecastWarning, match="cannot tell"):
        assert not forecast(X, y).reliable


def test_a_wild_target_widens_the_interval(pilot):
    X, y = pilot
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.ForecastWarning)
        low, high = forecast(X, y + 1e3 * (np.arange(200) == 0)).risk_interval
    assert high > 20 * low


def test_todays_risk_follows_cross_validation(pilot):
    found, measured = forecast(*pilot), rs.cv_path(*pilot, random_state=0)
    assert found.cv_risk == pytest.approx(measured.risk.min(), rel=0.003)
    assert 0.95 * found.cv_risk < found.risk_today < found.cv_risk


def test_unlimited_rows_give_the_floor(pilot):
    found = forecast(*pilot, n=[10_000, np.inf])
    assert found.risk_interval[1, 0] < 4 < found.risk_interval[1, 1]
    assert found.risk[1] == pytest.approx(found.risk[0] / (1 + 21 / 10_000), rel=0.002)
    assert found.alpha[1] == 0
    # A positive fit can never use the two negative coefficients.
    limited = forecast(*pilot, n=np.inf, positive=True)
    assert limited.risk - found.risk[1] == pytest.approx(1.5**2 + 0.3**2, rel=0.35)


def test_large_cancelling_coefficients_on_collinear_columns():
    def population(rng, n):
        X = rng.normal(size=(n, 1)) + 1e-3 * rng.normal(size=(n, 30))
        return X, 1e3 * (X[:, :15] - X[:, 15:]).sum(axis=1) / 5 + 0.3 * rng.normal(size=n)

    found = forecast(*population(np.random.default_rng(0), 120), n=1200, model="ridge")
    assert found.reliable
    assert found.risk < found.cv_risk
    assert found.risk_interval[0] < 0.09 * (1 + 31 / 1200) < found.risk_interval[1]


def test_a_surprise_widens_the_intervals():
    assert Check("", 1.0, 1.1, 0.1).widening == 1
    assert Check("", 1.0, np.exp(0.329), 0.1).widening == pytest.approx(2)


def test_huber_gains_what_its_own_fits_do_under_outliers():
    def population(rng, n):
        X = rng.normal(size=(n, 20))
        return X, X @ COEF + rng.normal(size=n) * rng.choice([1, 8], n, p=[0.85, 0.15]), None

    def huber(alpha, X, y, weights):
        def objective(w):
            residuals = y - X @ w[1:] - w[0]
            slopes = -residuals.clip(-1.5, 1.5) / len(y)
            value = special.huber(1.5, residuals).mean() + alpha * w[1:] @ w[1:] / 2
            return value, np.r_[slopes.sum(), slopes @ X + alpha * w[1:]]

        w = optimize.minimize(objective, np.zeros(21), jac=True, method="L-BFGS-B").x
        return lambda new: new @ w[1:] + w[0]

    X, y, _ = population(np.random.default_rng(0), 600)
    found = forecast(X, y, n=60, model="huber", delta=1.5)
    assert found.method == "simulation"
    alphas = found.alpha * np.array([4, 1, 1 / 4])
    small, today = (
        brute_force(population, n, grid, huber, repeats=30)
        for n, grid in ((60, alphas), (600, [found.alpha_today]))
    )
    assert small[1] < 1.01 * small.min()
    assert found.risk - found.risk_today == pytest.approx(small[1] - today[0], rel=0.3)
    squared = forecast(X, y, n=60, model="ridge")
    assert squared.risk - squared.risk_today > 1.4 * (small[1] - today[0])


@pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize(
    ("model", "n", "alphas", "best"),
    [
        ("lasso", 50_000, [1, 0.5, 0.25], 0.25),
        ("lasso", 10**9, [1, 0.5, 0.25], 0.25),
        ("lasso", np.inf, [1, 0.5, 0.25], 0.25),
        ("lasso", 25, [0.01, 0.003, 0.001], 0.01),
        ("ridge", 5000, [100, 30, 10], 10),
        ("elastic_net", 50_000, [1, 0.5, 0.25], 0.25),
    ],
)
def test_given_alphas_far_from_the_best_yield_the_nearest(cv, model, n, alphas, best):
    X, y = load_diabetes(return_X_y=True)
    assert forecast(X, y, n=n, model=model, alphas=alphas, cv=cv).alpha == best


def test_groups_keep_repeated_rows_out_of_the_test_folds():
    X, y, _ = plain(np.random.default_rng(0), 40)
    X, y = np.tile(X, (5, 1)), np.tile(y, 5)
    found = forecast(X, y, n=200, groups=np.arange(200) % 40)
    assert found.method == "sweep"
    assert found.risk > 1.5 * forecast(X, y, n=200, cv=5).risk


def test_a_single_split_gives_finite_intervals(pilot):
    found = forecast(*pilot, cv=[(np.arange(150), np.arange(150, 200))])
    assert found.risk_interval[0] < 4 < found.risk_interval[1] < 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"n": n}, "^n ")
            for n in (0, -5, 1, 10.5, np.nan, 1e16, [], [[100]], "10x", None, True)
        ),
        *(({"level": level}, "^level ") for level in (0, 1, 90, "0.9")),
        ({"model": "forest"}, "^model "),
        ({"alphas": [-1.0]}, "^alphas "),
        ({"sample_weight": np.arange(200) < 5}, "5 usable rows"),
    ],
)
def test_bad_arguments_are_named(pilot, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        forecast(*pilot, **options)


def test_bad_data_is_named(pilot):
    X, y = pilot
    with pytest.raises(ValueError, match=r"X contains NaN, first at \[3, 0\]"):
        forecast(np.where(np.arange(200)[:, None] == 3, np.nan, X), y)
    with pytest.raises(TypeError, match="summary"):
        forecast(rs.summarize(X, y), model="huber")


def test_a_clear_linear_law_is_trusted_in_the_tails():
    def population(rng, n):
        X = np.exp(rng.normal(size=(n, 30)))
        return X, X[:, :3] @ [3.0, 1.0, 0.7] + 2 * rng.normal(size=n), None

    found = forecast(*population(np.random.default_rng(0), 500)[:2], n=4000, model="ridge")
    truth = brute_force(population, 4000, [found.alpha, 1.0], estimator(Ridge), repeats=4)
    assert truth[0] < 1.002 * truth[1]
    assert found.gain < 0.15


@pytest.mark.parametrize("population", [weighted, rare_levels, offset])
def test_samples_kept_as_moments_give_the_forecast_of_their_rows(population, monkeypatch):
    X, y, weights = population(np.random.default_rng(0), 100)
    options = {"n": 2000, "model": "ridge", "sample_weight": weights, "alphas": [30, 3, 0.3, 0.03]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.GridEdgeWarning)
        by_moments = forecast(X, y, **options)
        monkeypatch.setattr(RowPopulation, "_by_moments", False)
        assert_same(by_moments, forecast(X, y, **options), rtol=1e-7)
