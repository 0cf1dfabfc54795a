"""Mistyped cells do no harm, and honest extremes come to none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_tables import customers

import regscale as rs
from regscale.readers import sampling

STREAMED_OR_NOT = pytest.mark.parametrize("flags", ["", "--stream"])


def line(x, slope=3.0, seed=0):
    return pd.DataFrame(
        {"x": x, "y": slope * x + np.random.default_rng([seed, 1]).normal(size=len(x))}
    )


@STREAMED_OR_NOT
@pytest.mark.parametrize("column", ["area", "age"])
def test_a_mistyped_cell_leaves_about_the_clean_fit(fit, case, column, flags):
    clean = case("houses")
    slopes = np.linalg.lstsq(np.c_[clean[["area", "age"]], np.ones(120)], clean["y"], rcond=None)[0]
    r2, found = fit(clean, flags)["scores"]["r2"], fit(case(f"houses_wild_{column}"), flags)
    assert_allclose(found["coefs"], slopes[:2], rtol=0.08)
    assert found["scores"]["r2"] == pytest.approx(r2, abs=0.03)
    assert flags or r2 == pytest.approx(0.78, abs=0.01)
    (warning,) = found["warnings"]
    assert f"line 9, column '{column}'" in warning
    assert f"--keep {column}" in warning


@pytest.mark.parametrize(
    ("flags", "column"),
    [("--target left", "a"), ("--target claims --exposure years", "a"), ("--target cost", "cost")],
)
@pytest.mark.parametrize("factor", [1000, -1000])
def test_every_family_withstands_a_mistyped_cell(fit, flags, column, factor):
    frame = customers().filter(["a", "years", flags.split()[1]])
    clean = fit(frame, f"{flags} --alpha 0.001")
    frame.loc[frame[column].abs().argsort()[200], column] *= factor
    assert fit(frame, f"{flags} --alpha 0.001")["coefs"][0] == pytest.approx(
        clean["coefs"][0], rel=0.15
    )


def test_keep_takes_a_column_as_it_is(fit, case):
    frame = case("houses_wild_area")
    expected = np.linalg.lstsq(np.c_[frame[["area", "age"]], np.ones(120)], frame["y"], rcond=None)
    assert_allclose(fit(frame, "--keep area --alpha 0")["coefs"], expected[0][:2], rtol=1e-6)


@pytest.mark.parametrize(
    ("column", "factor"), [("area", 100), ("age", 100), ("y", 1000), ("y", 30), ("y", 1e-3)]
)
def test_one_wild_cell_does_not_inflate_the_mean_of_a_logged_target(
    fit, predict, case, column, factor
):
    clean = case("houses").astype(float)
    wild = clean.copy()
    wild.loc[7, column] *= factor
    fit(wild, "--log-target")
    assert np.mean(predict(clean)["prediction"]) == pytest.approx(clean["y"].mean(), rel=0.02)


@pytest.mark.parametrize("flags", ["", "--log-target", "--family gamma"])
def test_mistyped_new_rows_get_predictions_of_the_usual_size(fit, predict, case, flags):
    fit(houses := case("houses"), flags)
    new = pd.concat([case("houses_new")] * 2)
    found = predict(new)
    assert houses["y"].min() < min(found["prediction"]) < max(found["prediction"]) < 300_000
    assert ["one of 2 such cells" in warning for warning in found["warnings"]] == [True, True]
    with pytest.warns(rs.RegscaleWarning, match="far outside"):
        assert_allclose(rs.load_model("m.json").predict(new), found["prediction"])


def test_a_log_link_does_not_blow_up_within_a_wide_fence(fit, predict):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=300)
    frame = pd.DataFrame({"x": x, "y": (1 + x) * rng.lognormal(sigma=0.2, size=300)})
    fit(frame, "--log-target")
    found = predict(pd.DataFrame({"x": [4 * x.max()]}))
    assert found["prediction"][0] < 1.2 * frame["y"].max()
    assert "far above every target" in found["warnings"][0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tail", ["lognormal", "wider", "two-sided", "mostly zero"])
def test_an_honest_heavy_tail_stays_a_straight_line(fit, predict, tail, seed):
    rng = np.random.default_rng(seed)
    x = {
        "lognormal": rng.lognormal(size=600),
        "wider": rng.lognormal(sigma=2, size=600),
        "two-sided": rng.standard_t(2, size=600),
        "mostly zero": rng.lognormal(size=600) * (rng.random(600) < 0.05),
    }[tail]
    fit(frame := line(x[:300], seed=seed), "--alpha 0")
    predictions = predict(pd.DataFrame({"x": x[300:]}))["prediction"]
    assert_allclose(predictions, np.polyval(np.polyfit(frame["x"], frame["y"], 1), x[300:]))


def test_a_rare_flag_is_not_flattened(fit):
    flag = np.arange(400) == 17
    assert fit(line(flag * 1.0, slope=50), "--alpha 0")["coefs"][0] == pytest.approx(50, abs=3)


def test_a_row_that_is_large_throughout_is_real(fit):
    x = np.append(np.random.default_rng(0).uniform(1, 2, 99), 80)
    found = fit(line(x, slope=100), "--alpha 0")
    assert found["coefs"][0] == pytest.approx(100, abs=0.1)
    assert not any("far outside" in warning for warning in found["warnings"])


@pytest.mark.parametrize("sampled", [False, True])
def test_large_claims_are_real(fit, predict, monkeypatch, sampled):
    if sampled:  # the fence is then learnt from rows without any of them
        monkeypatch.setattr(sampling, "_WHOLE_ROWS", (50, 50))
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (2000, 2)), columns=["x", "y"])
    frame.loc[[5, 900, 1700], "y"] = [3000, 5000, 9000]
    fit(frame, "--alpha 1000")
    assert np.mean(predict(frame)["prediction"]) == pytest.approx(frame["y"].mean())


@pytest.mark.parametrize(
    ("name", "values", "later"),
    [
        ("year", np.resize([2022, 2023], 60), 2035),
        ("day", np.arange(60) * 7 % 30, 200),
        ("sold", pd.date_range("2024-01-01", periods=60), pd.Timestamp("2030-01-01")),
    ],
)
def test_time_runs_on(fit, predict, name, values, later):
    def elapsed(times):
        return np.asarray((times - values[0]) / (values[1] - values[0]), dtype=float)

    frame = pd.DataFrame({name: values, "y": np.exp(0.01 * elapsed(values) + 1)})
    fit(frame, "--alpha 0 --no-calendar --log-target")
    found = predict(pd.DataFrame({name: [later]}))
    assert found["prediction"][0] == pytest.approx(np.exp(0.01 * elapsed(later) + 1), rel=1e-4)
    assert not found["warnings"]


def test_a_mistyped_year_is_held(fit):
    frame = line(np.resize(np.arange(2000.0, 2020), 100)).rename(columns={"x": "year"})
    frame.loc[19, "year"] = 20190
    assert fit(frame, "--alpha 0")["coefs"][0] == pytest.approx(3, abs=0.1)


def test_the_encoder_has_the_fence_too(case):
    wild = case("houses_wild_age").drop(columns="y")
    with pytest.warns(rs.RegscaleWarning, match=r"keep=\['age'\]"):
        assert rs.TableEncoder().fit_transform(wild)[:, 1].max() <= case("houses")["age"].max()
    assert rs.TableEncoder(keep=["age"]).fit_transform(wild)[7, 1] == 1998


@pytest.mark.parametrize("fence", [[3, 2, 1, 0], [0, 1, 2], "wide"])
def test_a_damaged_fence_is_refused(fit, run, case, fence):
    fit(case("houses"))
    model = json.loads(Path("m.json").read_text())
    model["columns"][0]["fence"] = fence
    Path("m.json").write_text(json.dumps(model))
    assert "columns[0].fence" in run("predict m.json t.csv").refusal


@pytest.mark.parametrize("flags", ["", "--model huber", "--model subset"])
def test_no_amount_is_predicted_below_zero(fit, predict, run, flags):
    frame = line(np.random.default_rng(1).normal(size=200))
    fit(frame.assign(y=frame["y"].clip(0)), flags)
    found = predict(frame, "--interval 0.9")
    assert min(found["lower"]) == min(found["prediction"]) == 0 <= min(found["upper"])
    errors = np.array(found["prediction"]) - frame["y"].clip(0)
    assert run("score m.json t.csv --json").json["mse"] == pytest.approx(np.mean(errors**2))
    fit(frame, flags)
    assert min(predict(frame)["prediction"]) < -5


@STREAMED_OR_NOT
def test_two_values_are_classes(fit, predict, case, flags):
    frame = case("zero_one")
    found = fit(frame, flags)
    assert (found["family"], found["classes"], found["warnings"]) == ("binomial", ["0", "1"], [])
    assert 0 < min(predict(frame)["probability"]) < max(predict(frame)["probability"]) < 1
    other = frame.assign(y=frame["y"].map({0: "-1", 1: "2.50"}))
    other.loc[other["y"].eq("2.50")[::-1].idxmax(), "y"] = "2.5"
    assert_allclose(fit(other, flags)["coefs"], found["coefs"])


@pytest.mark.parametrize("flags", ["--family gaussian", "--model huber", "--metric mae"])
def test_two_values_stay_a_number_if_a_flag_needs_one(fit, case, flags):
    assert fit(case("zero_one"), flags)["family"] == "gaussian"


def test_a_third_value_outside_the_sample_is_seen(fit, monkeypatch):
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (50, 50))
    frame = pd.DataFrame({"x": np.sin(np.arange(3000)), "y": np.arange(3000) % 2})
    assert fit(frame)["family"] == "binomial"
    frame.loc[1234, "y"] = 2
    assert fit(frame)["family"] == "gaussian"


def insured(n=1000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=n), "years": rng.uniform(0.1, 2, n).clip(max=1)})
    return frame.assign(y=rng.poisson(frame.years * np.exp(0.5 * frame.x)))


@STREAMED_OR_NOT
@pytest.mark.parametrize("role", ["exposure", "weight"])
def test_a_mistyped_exposure_or_weight_leaves_about_the_clean_fit(fit, role, flags):
    frame, flags = insured(), f"--family poisson --{role} years --alpha 0 {flags}"
    clean = fit(frame, flags)
    frame.loc[7, "years"] *= 10_000
    found = fit(frame, flags)
    assert_allclose(found["coefs"], clean["coefs"], rtol=0.01)
    assert "line 9, column 'years'" in found["warnings"][0]
    assert abs(fit(frame, f"{flags} --keep years")["coefs"][0] - clean["coefs"][0]) > 0.1


@pytest.mark.parametrize("whole_rows", [1000, 100])
def test_a_large_exposure_with_a_large_count_is_real(fit, monkeypatch, whole_rows):
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (whole_rows,) * 2)  # a sample may lack the row
    frame, flags = insured(), "--family poisson --exposure years --alpha 0"
    frame.loc[7, ["x", "years", "y"]] = 0, 5000, 5000
    assert fit(frame, flags)["coefs"] == fit(frame, f"{flags} --keep years --keep y")["coefs"]


def test_a_whole_weight_counts_rows_however_large(fit):
    frame = line(np.linspace(0, 1, 50)).assign(n=[5000] + [1, 2, 3, 4, 5, 6, 7] * 7)
    slope = np.polyfit(frame.x, frame.y, 1, w=np.sqrt(frame.n))[0]
    assert_allclose(fit(frame, "--weight n --alpha 0")["coefs"], [slope])
