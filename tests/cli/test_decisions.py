"""Comparing models, and the doubts that a decision should know of."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_tables import houses
from sklearn.datasets import load_diabetes

import regscale as rs

DIABETES = load_diabetes(return_X_y=True)


def test_compare_pairs_the_models_on_the_same_folds(run):
    found = run("compare --example diabetes --json").json
    entries = {entry["model"]: entry for entry in found["models"]}
    assert {*entries} == {
        "lasso",
        "ridge",
        "elastic_net",
        "huber",
        "relaxed_lasso",
        "subset",
        "curves",
        "pairs",
        "boosting",
        "mean",
    }
    assert [*entries][-1] == "mean"
    found = run("compare --example diabetes --terms linear --json").json
    entries, folds = {entry["model"]: entry for entry in found["models"]}, {}
    for name in {found["model"], "huber", "ridge"}:
        tested = rs.cv_path(*DIABETES, model=name, standardize=True, random_state=0)
        folds[name] = tested.fold_risk[:, tested.risk.argmin()]
    for name, risks in folds.items():
        differences = risks - folds[found["model"]]
        expected = [risks.mean(), differences.mean(), differences.std(ddof=1) / np.sqrt(5)]
        keys = "risk", "difference", "difference_se"
        assert_allclose([entries[name][key] for key in keys], expected, rtol=1e-5, atol=1e-6)
    assert entries["mean"]["clearly_worse"]
    assert entries["mean"]["risk"] == pytest.approx(DIABETES[1].var(), rel=0.02)


def test_noise_is_called_noise(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(100, 4))).add_prefix("c")
    noise.assign(y=rng.choice(["a", "b"], 100)).to_csv("t.csv", index=False)
    assert "No model is clearly better than the base rate" in run("compare t.csv --target y").text
    assert "no better than the plain mean" in run("fit t.csv --target c0 --out m.json").err
    assert run("fit houses.csv --target price --out m.json").err == ""


def test_the_one_standard_error_rule(run):
    tested = rs.cv_path(*DIABETES, standardize=True, random_state=0)
    found = run("fit --example diabetes --rule 1se --out m.json --json").json
    assert found["alpha"] == pytest.approx(tested.alpha_1se)
    assert found["risk"] == pytest.approx(tested.risk[tested.alphas == tested.alpha_1se][0])
    selected = dict(zip(found["names"], found["selected"], strict=True))
    assert selected["bmi"] == 1 > 0.3 > selected["age"]
    assert run("fit --example diabetes --model ridge --out m.json --json").json["selected"] is None


def test_a_subset_is_the_best_of_its_size(run):
    found = run("fit --example diabetes --model subset --alpha 3 --out m.json --json").json
    X = np.c_[DIABETES[0][:, [2, 3, 8]], np.ones(442)]
    expected = np.zeros(10)
    expected[[2, 3, 8]] = np.linalg.lstsq(X, DIABETES[1], rcond=None)[0][:3]
    assert_allclose(found["coefs"], expected, rtol=1e-8)
    assert "constant" in run("fit --example diabetes --model subset --alpha 0 --out m.json").text
    assert "best size" in run("sweep --example diabetes --model subset --repeats 1").text
    assert "no alpha" in run("forecast --example diabetes --model subset").refusal


def test_the_relaxed_lasso_refits_its_columns(run):
    found = run("fit --example diabetes --model relaxed-lasso --alpha 9 --out m.json --json").json
    used = np.flatnonzero(found["coefs"])
    expected = np.linalg.lstsq(np.c_[DIABETES[0][:, used], np.ones(442)], DIABETES[1], rcond=None)[
        0
    ]
    assert 0 < len(used) < 10
    assert_allclose(np.array(found["coefs"])[used], expected[:-1], rtol=1e-6)


@pytest.mark.parametrize("flags", ["", "--stream"])
def test_the_group_lasso_takes_a_column_whole(run, flags):
    command = f"fit houses.csv --target price --model group_lasso --alpha 6 --out m.json {flags}"
    found = run(f"{command} --json").json
    coefs = dict(zip(found["names"], found["coefs"], strict=True))
    used = {c: {coefs[o] != 0 for o in entry["outputs"]} for c, entry in found["encoding"].items()}
    assert used == {
        **{name: {True} for name in ("town", "area", "rooms")},
        "agent": {False},
        "sold": {False},
    }


@pytest.mark.parametrize(
    ("name", "labels", "warns"),
    [
        ("visit_id", np.resize(np.arange(50) * 7, 300), True),
        ("who", [f"P{row % 50:03}" for row in range(300)], True),
        ("batch", np.repeat(np.arange(1, 51), 6), True),
        ("zip", [f"z{95600 + row % 50}" for row in range(300)], False),
        ("rating", np.resize(["poor", "fair", "good", "great"], 300), False),
        ("rating_id", np.resize([1, 2, 3, 4], 300), False),
    ],
)
def test_identifiers_that_may_be_subjects_name_group(run, name, labels, warns):
    houses().assign(**{name: labels}).to_csv("t.csv", index=False)
    command = "fit t.csv --target price --out m.json --alpha 1 --json"
    outcome = run(command)
    assert (f"--group {name}" in outcome.err) == ("identifier" in outcome.err) == warns
    assert name in outcome.json["encoding"]
    assert run(f"{command} --group {name}").err == ""


def test_group_with_time_is_tested_on_the_future_of_others(run):
    outcome = run("sweep houses.csv --target price --group agent --time sold --repeats 1")
    assert "forward in time by sold and on unseen agent groups" in outcome.text


def test_an_elastic_net_that_is_ridge_says_so(run):
    command = "fit t.csv --target price --model elastic_net --out m.json"
    for unit, warns in (1e3, True), (1e-2, False):
        houses().assign(price=unit * houses()["price"]).to_csv("t.csv", index=False)
        assert ("ridge in effect" in run(command).err) == warns


def test_the_columns_take_a_few_lines_unless_asked_for(run):
    extra = {f"category_{j}": np.resize(list("abcde")[: 2 + j % 4], 300) for j in range(40)}
    houses().assign(**extra).to_csv("t.csv", index=False)
    command = "fit t.csv --target price --out m.json --alpha 5"
    assert run(command).out.partition("Used 300 rows")[2].count("\n") <= 4
    assert "category_39" in run(f"{command} --verbose").text


def test_an_error_that_is_mostly_one_rows_says_so(run):
    frame = houses()
    frame.loc[7, "price"] = 2345
    frame.to_csv("t.csv", index=False)
    for command in "fit t.csv --target price --keep price --out m.json", "score m.json t.csv":
        assert "of the squared error (2,345, predicted as" in run(command).err
    assert run("score m.json houses.csv").err == ""


def test_one_group_stops_only_the_choice_of_alpha(run):
    houses().assign(agent="Ann").to_csv("t.csv", index=False)
    command = "fit t.csv --target price --group agent --out m.json"
    assert "has only one value" in run(command).refusal
    assert "on shuffled folds" in run(f"{command} --alpha 1").text
