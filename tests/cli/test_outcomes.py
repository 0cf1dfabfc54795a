"""Classes, counts and logged targets, from a file to predictions and scores."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_tables import customers
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regscale as rs
from regscale.readers import sampling


def table(target, *others, n=300, seed=0, name="t.csv"):
    frame = customers(n, seed)[["a", "b", *others, target]]
    frame.to_csv(name, index=False)
    return frame


def predictions(run, flags=""):
    return pd.read_csv(
        io.StringIO(run(f"predict m.json t.csv {flags}").out), dtype={"prediction": str}
    )


@pytest.mark.parametrize(
    ("target", "family", "columns"),
    [
        ("left", "binomial", ["probability"]),
        ("grade", "multinomial", ["probability_low", "probability_mid", "probability_top"]),
    ],
)
def test_a_text_target_gives_scikit_learns_probabilities(run, target, family, columns):
    frame = table(target)
    command = f"fit t.csv --target {target} --model ridge --alpha 4 --out m.json"
    assert run(f"{command} --json").json["family"] == family
    assert "LogisticRegression(C=0.25)" in run(command).text
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=0.25, tol=1e-10))
    expected = peer.fit(frame[["a", "b"]], frame[target]).predict_proba(frame[["a", "b"]])
    found = predictions(run)
    assert list(found)[3:] == ["prediction", *columns]
    assert_allclose(found[columns], expected[:, -len(columns) :], atol=1e-4)
    assert list(found["prediction"]) == list(peer.predict(frame[["a", "b"]]))
    assert run("predict m.json t.csv --json").json["prediction"] == list(found["prediction"])

    loaded = rs.load_model(Path("m.json"))
    assert list(loaded.classes_) == list(peer.classes_)
    assert_allclose(loaded.predict_proba(frame), expected, atol=1e-4)
    assert list(loaded.predict(frame)) == list(found["prediction"])

    scores = run("score m.json t.csv --json").json
    chance = expected[:, 1] if len(columns) == 1 else expected
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(frame[target], expected), rel=1e-4)
    auc = metrics.roc_auc_score(frame[target], chance, multi_class="ovr")
    assert scores["auc"] == pytest.approx(auc, abs=1e-3)
    assert scores["base_rate"] == pytest.approx(frame[target].isin(["yes", "mid"]).mean())


def test_counts_with_exposure_and_weights(run):
    frame = table("claims", "years", "w")
    flags = "--exposure years --weight w --model elastic_net --l1-ratio 0 --no-standardize"
    found = run(f"fit t.csv --target claims {flags} --alpha 0.1 --out m.json --json").json
    assert (found["family"], found["names"]) == ("poisson", ["a", "b"])
    X, y, years, w = frame[["a", "b"]], frame["claims"], frame["years"], frame["w"]
    peer = PoissonRegressor(alpha=0.1 * w.sum() / (w @ years), tol=1e-10)
    expected = peer.fit(X, y / years, w * years).predict(X) * years
    predicted = np.array(run("predict m.json t.csv --json").json["prediction"])
    assert_allclose(predicted, expected, rtol=1e-4)
    assert w @ predicted == pytest.approx(w @ y, rel=1e-6)
    assert_allclose(rs.load_model("m.json").predict(frame), predicted)
    deviance = metrics.mean_poisson_deviance(y, predicted, sample_weight=w)
    assert run("score m.json t.csv --weight w --json").json["deviance"] == pytest.approx(deviance)


def test_a_logged_target_predicts_the_mean_in_its_own_units(run):
    frame = table("cost", n=2000)
    assert "--log-target may predict it better" in run("fit t.csv --target cost --out m.json").text
    assert "Hint" not in run("fit t.csv --target cost --log-target --out m.json").text
    predicted = rs.load_model("m.json").predict(frame)
    assert_allclose(predicted, np.exp(8 + frame["a"] + 0.5**2 / 2), rtol=0.07)
    scores = run("score m.json t.csv --json").json
    assert scores["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(frame["cost"], predicted)
    )
    assert scores["r2"] == pytest.approx(metrics.r2_score(frame["cost"], predicted))


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("cost", "--drop years"),
        ("cost", "--drop years --log-target"),
        ("cost", "--drop years --family gamma"),
        ("claims", "--exposure years"),
    ],
)
def test_intervals_cover_new_rows(run, target, flags):
    table(target, "years", n=1500)
    assert run(f"fit t.csv --target {target} {flags} --out m.json").text
    y = table(target, "years", n=4000, seed=1)[target]
    for level in 0.5, 0.9:
        found = predictions(run, f"--interval {level}")
        assert y.between(found["lower"], found["upper"]).mean() == pytest.approx(level, abs=0.035)
    assert found["lower"].min() >= 0
    assert "up to 0.995" in run("predict m.json t.csv --interval 99.9%").refusal


def test_a_model_without_residuals_has_no_interval(run):
    for target, flags, cause in (
        ("cost", "--stream --terms linear", "streamed"),
        ("left", "", "classes"),
    ):
        table(target)
        assert run(f"fit t.csv --target {target} {flags} --out m.json").text
        assert cause in run("predict m.json t.csv --interval 0.9").refusal


def test_numbers_stay_least_squares_with_advice(run):
    frame = table("left").assign(left=lambda t: t["left"] == "yes")
    frame.to_csv("t.csv", index=False)
    assert run(
        "fit t.csv --target left --model ridge --alpha 1 --family gaussian --out m.json"
    ).text
    peer = make_pipeline(StandardScaler(), Ridge()).fit(frame[["a", "b"]], frame["left"])
    expected = peer.predict(frame[["a", "b"]]).clip(0)
    assert_allclose(rs.load_model("m.json").predict(frame), expected)
    with pytest.raises(TypeError, match="use predict"):
        rs.load_model("m.json").predict_proba(frame)
    assert run("fit t.csv --target left --family gaussian --out m.json").err == ""
    table("claims")
    assert "--family poisson" in run("sweep t.csv --target claims --repeats 1").text


@pytest.mark.parametrize(
    ("no", "yes", "shown"),
    [
        ("2", "10", "10"),
        ("-1", "1", "1"),
        ("007", "08", "08"),
        ("=1+1", "@x\x1b[2J", r"'@x\x1b[2J"),
    ],
)
def test_labels_stay_text(run, no, yes, shown):
    frame = table("left").replace({"no": no, "yes": yes}).assign(probability="kept")
    frame.to_csv("t.csv", index=False)
    outcome = run("fit t.csv --target left --family binomial --out m.json")
    assert outcome.out.replace("\n", "").isprintable()
    assert json.loads(Path("m.json").read_text())["classes"] == [no, yes]
    found = predictions(run)
    assert set(found["prediction"][found["probability"] > 0.5]) == {shown}
    assert set(found["probability_input"]) == {"kept"}
    assert run("score m.json t.csv --json").json["auc"] > 0.8


def test_rows_without_a_class_or_an_exposure_are_named(run):
    def spoil(frame, column, values):
        frame = frame.astype({column: object})
        frame.loc[3 : 2 + len(values), column] = values
        frame.to_csv("t.csv", index=False)

    spoil(table("left"), "left", ["", "NA"])
    outcome = run("fit t.csv --target left --out m.json --json")
    assert "line 5, column 'left': '' is a missing class (one of 2" in outcome.err
    assert outcome.json["dropped_rows"] == {"left": 2}
    spoil(table("left"), "left", ["YES", "maybe"])
    outcome = run("score m.json t.csv --json")
    assert "line 6, column 'left': 'maybe' is not among the model's classes" in outcome.err
    assert outcome.json["rows"] == 299
    doubts = run("sweep t.csv --target left --repeats 1 --sizes 99").err
    assert "'YES' is 'yes' but for its case" in doubts
    assert "line 6, column 'left': 'maybe' is a class with only 1" in doubts

    spoil(table("claims", "years"), "years", [0, -1, ""])
    outcome = run("fit t.csv --target claims --exposure years --out m.json --json")
    assert re.search(
        r"line 5, column 'years': '0(.0)?' is no exposure above zero \(one of 3", outcome.err
    )
    assert outcome.json["rows"] == 297
    assert "line 5, column 'years'" in run("predict m.json t.csv").err
    assert list(np.flatnonzero(predictions(run)["prediction"].isna())) == [3, 4, 5]
    assert run("score m.json t.csv --json").json["dropped_rows"] == {"years": 3}
    table("claims")
    assert "'years'" in run("predict m.json t.csv").refusal


def test_a_class_that_the_sample_lacks_is_still_learnt(run, monkeypatch):
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (1000, 2000))
    frame = table("left", n=12_000)
    frame.loc[[7, 6000, 11_999], "left"] = ["p", "q", "r"]
    frame.to_csv("t.csv", index=False)
    found = run("fit t.csv --target left --alpha 0.1 --out m.json --json").json
    assert (found["classes"], found["rows"]) == (["no", "p", "q", "r", "yes"], 12_000)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("left --stream --metric auc", "--metric auc needs the rows in memory"),
        ("left --stream --model relaxed_lasso", "--model relaxed_lasso needs the rows in memory"),
        ("cost --metric mae --stream", "--metric mae needs the rows in memory"),
        ("left --model huber", "cannot fit the binomial family"),
        ("left --model subset", "use one of lasso"),
        ("left --family gaussian", "'left' holds text (t.csv, line 2"),
        ("left --log-target", "'left' holds text"),
        ("left --metric mse", "fitted as classes"),
        ("cost --metric auc", "fitted as a number"),
        ("grade --family binomial", "'grade' has 3 (low, mid, top)"),
        ("cost --family multinomial", "too many different values"),
        ("a --family poisson", "column 'a'.* needs a target of at least zero"),
        ("claims --family gamma", "line .*needs a target above zero"),
        ("claims --log-target", "line .*has no logarithm"),
        ("cost --family gamma --log-target", "leave out --family gamma"),
        ("cost --family gaussian --exposure years", "--exposure needs --family poisson"),
        ("claims --exposure left", "--exposure needs numbers"),
        ("claims --weight claims", "is the target"),
        ("cost --alpha 1 --rule 1se", "not allowed with"),
        ("cost --alpha 1.5 --model subset", "whole numbers"),
    ],
)
def test_what_does_not_suit_the_target_gets_one_line(run, flags, message):
    customers(60).to_csv("t.csv", index=False)
    pattern = ".*".join(map(re.escape, message.split(".*")))
    assert re.search(pattern, run(f"fit t.csv --out m.json --target {flags}").refusal)
    assert not Path("m.json").exists()


def test_numbers_with_stray_words_are_not_taken_for_classes(run):
    words = np.resize([*map(str, range(15)), *"abcdefgh"], 300)
    table("cost").assign(cost=words).to_csv("t.csv", index=False)
    assert "mixes numbers with text" in run("fit t.csv --target cost --out m.json").refusal


def test_the_plot_for_classes_shows_calibration(run):
    table("grade")
    assert run("fit t.csv --target grade --out m.json --plot p.svg").text
    assert "Calibration on held-out rows" in Path("p.svg").read_text()


def test_a_loaded_model_reads_raw_frames(run):
    frame = pd.read_csv("houses.csv")
    assert run("fit houses.csv --target price --out m.json --alpha 0.1").text
    expected, model = (
        run("predict m.json houses.csv --json").json["prediction"],
        rs.load_model("m.json"),
    )
    for same in frame, frame.astype({"sold": "datetime64[ns]"}).iloc[:, ::-1]:
        assert_allclose(model.predict(same), expected)
    assert_allclose(model.predict(pytest.importorskip("polars").read_csv("houses.csv")), expected)
    assert model.predict(frame[:0]).shape == (0,)
    with pytest.warns(rs.RegscaleWarning, match="'Paris' is a level that training never saw"):
        model.predict(frame.assign(town="Paris"))
    with pytest.raises(ValueError, match="area"):
        model.predict(frame.drop(columns="area"))
    with pytest.raises(TypeError, match="data frame"):
        model.predict(frame.to_numpy())
    assert run("fit houses.csv --target price --out m.json --alpha 1e9").text
    assert_allclose(rs.load_model("m.json").predict(frame), np.full(300, frame["price"].mean()))
