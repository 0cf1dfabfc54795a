import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cox_oracle import concordance, partial_likelihood
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, TweedieRegressor

import regscale as rs


def patients(n=500, seed=0):
    """Exponential times, whose rate is 0.1 at one site and 0.3 at the other, times exp(eta)."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(60, 10, n).round(1), "dose": rng.random(n).round(2)})
    frame["site"] = rng.choice(["north", "south"], n)
    times, ends = rng.exponential(1 / hazard(frame)), rng.exponential(12, n)
    return frame.assign(y=np.minimum(times, ends).round(1) + 0.1, died=times < ends)


def hazard(frame):
    base = np.where(frame.site == "north", 0.1, 0.3)
    return (base * np.exp(0.06 * (frame.age - 60) - frame.dose)).to_numpy()


def claims(n=3000, power=1.4, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n), "years": rng.uniform(0.5, 1, n)})
    mean = frame.years * np.exp(0.5 * frame.x)
    counts = rng.poisson(mean ** (2 - power) / (2 * (2 - power)))
    sizes = 2 * (power - 1) * mean ** (power - 1)
    return frame.assign(y=rng.gamma(counts * (2 - power) / (power - 1), sizes)), mean


def test_a_cox_fit_has_no_gradient_with_strata_weights_and_late_entry(fit, run):
    frame = patients(150).assign(w=1 + np.arange(150) % 2)
    frame["since"] = (frame.y * np.arange(150) / 300).round(2)
    found = fit(frame, "--event died --strata site --start since --weight w --alpha 0 --shuffle")
    X, y = frame[["age", "dose"]].to_numpy(), frame[["since", "y", "died"]].to_numpy(float)
    rows = frame.w.to_numpy(), (frame.site == "north").to_numpy()
    assert partial_likelihood(X, y, np.array(found["coefs"]), *rows)[1] == pytest.approx(
        0, abs=1e-4
    )
    assert (found["ratio"], found["ratios"]) == (
        "hazard ratio",
        pytest.approx(np.exp(found["coefs"])),
    )
    scored = run("score m.json t.csv --weight w --json").json
    assert scored["concordance"] == pytest.approx(concordance(y, X @ found["coefs"], *rows))
    assert scored["calibration_slope"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("flags", ["", "--strata site --terms curves"])
def test_the_chance_of_surviving_is_near_the_truth(fit, predict, run, flags):
    fit(patients(3000), f"--event died {flags}")
    new = patients(200, seed=1).drop(columns=["y", "died"])
    chances = predict(new, "--at 5.1")["prediction"]
    assert np.abs(chances - np.exp(-5 * hazard(new))).mean() < 0.025
    assert pd.read_csv(
        io.StringIO(run("predict m.json new.csv --at 5.1").out)
    ).prediction.tolist() == pytest.approx(chances)
    both = rs.load_model("m.json").predict(new, at=[0, 5.1])
    assert both == pytest.approx(np.column_stack([np.ones(200), chances]))
    assert "no event after" in predict(new, "--at 1e6")["warnings"][0]


def test_a_new_stratum_gets_no_chance(fit, predict):
    fit(patients(), "--event died --strata site --alpha 0.01")
    found = predict(patients(2).assign(site=["North", "east"]), "--at 2")
    assert [each is None for each in found["prediction"]] == [False, True]
    assert "'east' is no stratum" in found["warnings"][0]


def test_survival_is_planned_by_concordance_and_in_events(run):
    patients(300).to_csv("t.csv", index=False)
    table = "t.csv --target y --event died"
    plan = run(f"plan {table} --gain 1% --terms linear --json").json
    assert plan["metric"] == "concordance"
    assert 0.2 < plan["risk_today"] < 0.36
    sure = run(f"plan {table} --calibration-slope 0.98 --terms linear --json").json
    assert sure["n_events"] == pytest.approx(sure["n"] * patients(300).died.mean(), abs=1)
    assert "concordance 0.7" in run(f"forecast {table}").text
    assert "concordance 0.7" in run(f"sweep {table} --repeats 1").text
    ranked = [each["model"] for each in run(f"compare {table} --json").json["models"]]
    assert ranked[-1] == "mean"


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({"died": 0}, "--event died", "no events"),
        ({"died": [1, 2] * 30}, "--event died", "line 3, column 'died': '2' is not yes or no"),
        ({"y": np.arange(60) - 1}, "--event died", "'-1' is a negative time"),
        ({}, "--event died --stream", "cannot be streamed"),
        ({}, "--event died --start age", "is not after its start"),
        ({}, "--strata site", "--strata needs --event"),
        ({}, "--family cox", "--family cox needs --event"),
        ({}, "--event died --family poisson", "--event is for the cox family"),
        ({}, "--trials dose", "is more than its trials"),
        ({}, "--power 3", "power must be"),
        ({}, "--increasing site", "is a category"),
        ({}, "--increasing age --decreasing age", "cannot be both"),
        ({}, "--unpenalized age --drop age", "is left out"),
    ],
)
def test_refusals(run, change, flags, cause):
    patients(60).assign(**change).to_csv("t.csv", index=False)
    assert cause in run(f"fit t.csv --target y --out m.json {flags}").refusal


@pytest.mark.parametrize("change", [{"baselines": []}, {"event": None}, {"parameter": 1.5}])
def test_a_damaged_survival_model_is_refused(fit, run, change):
    fit(patients(60), "--event died --alpha 0.1")
    Path("m.json").write_text(json.dumps(json.loads(Path("m.json").read_text()) | change))
    assert f"damaged: {next(iter(change))}" in run("predict m.json t.csv").refusal


def test_trials_give_the_fit_of_the_long_table(fit, predict, run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "n": rng.integers(1, 20, 60)})
    frame["y"] = rng.binomial(frame.n, expit(frame.x))
    long = frame.loc[frame.index.repeat(frame.n)]
    y = long.groupby(level=0).cumcount() < long.y
    plain = LogisticRegression(C=1e12, tol=1e-10).fit(long[["x"]], y)
    assert fit(frame, "--trials n --alpha 0")["coefs"] == pytest.approx(plain.coef_[0], abs=1e-5)
    expected = plain.predict_proba(frame[["x"]])[:, 1]
    assert predict(frame[["x"]])["prediction"] == pytest.approx(expected, abs=1e-5)
    assert run("score m.json t.csv --json").json["base_rate"] == pytest.approx(y.mean())
    assert "of the trials" in run("fit t.csv --target y --trials n --out m.json").text
    assert run("forecast t.csv --target y --trials n --json").json["gain"] < 0.1


def test_tweedies_power_is_estimated_and_kept(fit, run):
    frame, _ = claims()
    found = fit(frame, "--family tweedie --exposure years")
    assert found["power"] == pytest.approx(1.4, abs=0.04)
    assert rs.load_model("m.json").stored.outcome.loss == rs.Tweedie(found["power"])
    assert run("score m.json t.csv --json").json["deviance"] == pytest.approx(
        found["risk"], rel=0.01
    )


@pytest.mark.parametrize("flags", ["", "--stream"])
def test_a_given_power_gives_scikit_learns_fit(fit, flags):
    frame, _ = claims(400)
    found = fit(frame, f"--power 1.7 --exposure years --alpha 0 {flags}")
    rates = TweedieRegressor(power=1.7, alpha=0, tol=1e-10)
    rates.fit(frame[["x"]], frame.y / frame.years, frame.years**0.3)
    assert found["coefs"] == pytest.approx(rates.coef_, abs=1e-3)


def test_the_dispersion_is_estimated(fit):
    frame, mean = claims()
    frame["y"] = np.random.default_rng(1).negative_binomial(2, 2 / (2 + 4 * mean))
    found = fit(frame, "--family negative-binomial --exposure years")
    assert found["dispersion"] == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize("flags", ["--terms pairs", "--model ridge --terms curves", "--stream"])
def test_a_direction_is_kept_even_far_beyond_the_rows(fit, predict, flags):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-2, 2, (600, 3)), columns=["a", "b", "c"])
    frame["y"] = np.tanh(4 * frame.a) + np.sin(3 * frame.b) + frame.a * frame.c / 2
    found = fit(frame, f"--increasing a --decreasing b {flags}")
    assert not {r["column"] for t in found["terms"]["pairs"] for r in t["ramps"]} & {"a", "b"}
    grid = np.sinh(np.linspace(-5, 5, 201))
    rising, falling = (
        np.array(predict(pd.DataFrame({"a": 0, "b": 0, "c": -2} | {name: grid}))["prediction"])
        for name in "ab"
    )
    assert np.diff(rising).min() > -1e-12 < -np.diff(falling).max()
    # A rising curve may flatten, which a bound on each hinge would forbid.
    inside = np.abs(grid) < 2
    x, truth = grid[inside], np.tanh(4 * grid[inside])
    line = np.polyval(np.polyfit(x, truth, 1), x)
    assert np.std(rising[inside] - truth) < np.std(line - truth) / 2


def test_an_unpenalised_column_has_its_least_squares_fit(fit):
    frame = patients(200).drop(columns="died")
    frame["site"] = np.array(["a", "b", "c"])[np.arange(200) % 3]
    found = fit(frame, "--unpenalized dose site --alpha 100")
    coefs = dict(zip(found["names"], found["coefs"], strict=True))
    plain = np.linalg.lstsq(pd.get_dummies(frame[["dose", "site"]], dtype=float), frame.y, None)[0]
    assert (coefs["age"], coefs["dose"]) == (0, pytest.approx(plain[0]))
    assert coefs["site=a"] - coefs["site=b"] == pytest.approx(plain[1] - plain[2])
