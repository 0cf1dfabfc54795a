import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regscale as rs


@pytest.fixture
def crossed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=["a", "b c", "d"])
    return frame.assign(y=3 * frame.a * frame["b c"] + 0.3 * rng.normal(size=200))


def test_the_forecast_prints_the_fit_that_it_describes(run, crossed):
    crossed.to_csv("t.csv", index=False)
    found = run("forecast t.csv --target y --keep 'b c' --n 3x --json").json
    assert found["terms"] == "pairs"
    assert found["risk"] == pytest.approx(0.09, rel=0.4)
    fitted = run(shlex.join([*shlex.split(found["fit_command"])[1:], "--json"])).json
    assert fitted["terms"]["kind"] == "pairs"
    assert fitted["alpha"] == pytest.approx(found["alpha"], rel=0.01)
    assert "with any terms that they support would reach" in run("plan t.csv --target y").text
    assert "the lasso with pairs would reach" in run("plan t.csv --target y --terms pairs").text


def test_compare_names_the_winner_at_another_size(run, crossed):
    crossed[:80].to_csv("t.csv", index=False)
    found = run("compare t.csv --target y --n 4x --json").json
    chances = {each["model"]: each.get("probability", 0) for each in found["models"]}
    assert (found["n"], found["winner"]) == (320, "pairs")
    assert sum(chances.values()) == pytest.approx(1)
    assert chances["lasso"] < 0.01


def test_a_useless_category_promises_nothing(run, case):
    case("long_tail").to_csv("t.csv", index=False)
    assert run("forecast t.csv --target y --json").json["gain"] < 0.03
    case("long_tail_coin").to_csv("t.csv", index=False)
    assert run("plan t.csv --target y --json").json["floor"] == pytest.approx(np.log(2), abs=0.02)


def test_a_plan_counts_subjects_and_events(run):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x.sum(1) + rng.normal(size=200) > 2)
    frame.assign(who=np.arange(200) // 4).to_csv("t.csv", index=False)
    found = run("plan t.csv --target y --group who --gain 1% --terms linear --json").json
    assert found["n_groups"] == np.ceil(found["n"] / 4)
    assert found["n_events"] == pytest.approx(found["n"] * frame.y.mean(), abs=1)


def test_points_are_read_by_their_names(run):
    Path("p.csv").write_text("error;rows\n0,3;100\n0,25;200\n0,22;400\n")
    curve = rs.LearningCurve.from_points([100, 200, 400], [0.3, 0.25, 0.22])
    assert run("forecast --points p.csv --n 4x --json").json["gain"] == curve.forecast(1600).gain
    assert run("plan --points p.csv --gain 5% --json").json["n"] == curve.plan(gain=0.05).n
    assert "unlimited" in run("plan --points p.csv --plot p.png").text
    Path("p.csv").write_text("n,accuracy\n10,.7\n20,.8\n40,.85\n")
    assert "is a score" in run("forecast --points p.csv").refusal
    Path("p.csv").write_text("n,loss\n10,.7\n20,\n40,.5\n")
    assert "line 3" in run("forecast --points p.csv").refusal


def test_boosting_is_swept_but_not_saved(run, crossed):
    crossed[:60].to_csv("t.csv", index=False)
    assert "That is for boosting" in run("sweep t.csv --target y --model boosting --repeats 1").text
    assert "penalised" in run("fit t.csv --target y --model boosting --out m.json").refusal
