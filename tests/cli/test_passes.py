"""Classes, counts, weights and logged targets, streamed from a file."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import LocalCluster
from numpy.testing import assert_allclose
from sample_tables import customers

from regscale.readers import delimited, sampling
from regscale.selection import comparison, stream_learner
from regscale.study import fitting
from regscale.study.rows import cluster as cluster_module
from regscale.study.rows import methods

FIT = "fit t.csv --out m.json --json --target"


@pytest.fixture(autouse=True)
def small_pieces(run, monkeypatch):
    monkeypatch.setattr(delimited, "_STRETCH_CHARACTERS", 10_000)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (500, 500))
    for module in fitting, comparison:
        monkeypatch.setattr(module, "N_ALPHAS", 8)


def save(target, *others, n=2000):
    """Sort by the target, so that most chunks hold one class. One class is rare, and some lack."""
    frame = customers(n)
    frame.loc[:5, "grade"] = "rare"
    frame = frame[["a", "b", *others, target]].sort_values(target)
    frame.loc[[10, 1500], target] = None
    frame.to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("target", "others", "flags"),
    [
        ("left", ["w"], "--weight w"),
        ("grade", [], "--model group_lasso"),
        ("claims", ["years", "w"], "--exposure years --weight w --model elastic_net"),
        ("cost", ["w"], "--family gamma --model ridge --weight w"),
        ("cost", ["w"], "--log-target --weight w"),
    ],
)
def test_a_streamed_model_is_the_loaded_one(run, target, others, flags):
    save(target, *others)
    found, outcomes = [], []
    for how in "", "--stream":
        found.append(run(f"{FIT} {target} {flags} --alpha 0.01 {how}").json)
        if not found[-1]["classes"]:
            outcomes.append(run("predict m.json t.csv --interval 0.9 --json").json)
    loaded, streamed = found
    assert (loaded.pop("streamed"), streamed.pop("streamed")) == (False, True)
    for name in "coefs", "intercept":
        assert_allclose(streamed.pop(name), loaded.pop(name), atol=1e-4)
    assert streamed.pop("glmnet", 0) == pytest.approx(loaded.pop("glmnet", 0))
    # These come from the folds, which differ.
    shifts = [each["scores"].pop("calibration_intercept", 0) for each in found]
    assert shifts == pytest.approx([0, 0], abs=0.01)
    assert_allclose(streamed.pop("ratios") or 1, loaded.pop("ratios") or 1, rtol=2e-4)
    for name in "scores", "null_risk":
        assert streamed.pop(name) == pytest.approx(loaded.pop(name), rel=0.03)
    if loaded["selected"]:  # the second column is noise
        assert streamed.pop("selected")[0] == loaded.pop("selected")[0] == 1
    assert streamed == loaded
    assert loaded["dropped_rows"] == {target: 2}
    if outcomes:
        assert_allclose(outcomes[1]["prediction"], outcomes[0]["prediction"], rtol=2e-3)
        assert_allclose(outcomes[1]["upper"], outcomes[0]["upper"], rtol=0.03)


def test_a_large_table_is_streamed_unasked_and_its_passes_parse_nothing(run, monkeypatch):
    save("left")
    loaded, parses, batches = run(f"{FIT} left").json, [], delimited.DelimitedFile.batches
    monkeypatch.setattr(
        delimited.DelimitedFile, "batches", lambda *given: parses.append(1) or batches(*given)
    )
    streamed = run(f"{FIT} left --memory 50kB").json
    assert streamed["streamed"]
    assert streamed["risk"] == pytest.approx(loaded["risk"], rel=0.01)
    assert streamed["scores"]["log_loss"] == pytest.approx(streamed["risk"], rel=5e-3)
    assert len(parses) == 4  # to learn the columns, count the classes, choose terms, and encode
    assert run(f"{FIT} left --memory 50kB --jobs 2").json == streamed

    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    cramped = run(f"{FIT} left --memory 50kB --alpha {streamed['alpha']}").json
    assert "set TMPDIR" in cramped["warnings"][0]
    assert_allclose(cramped["coefs"], streamed["coefs"], atol=1e-4)


def test_a_level_of_one_row_is_selected_only_on_the_halves_that_hold_it(run):
    frame = customers(400)[["a", "claims"]].assign(site=["x", "y"] * 200)
    frame.loc[0, ["site", "claims"]] = "lone", 60
    frame.to_csv("t.csv", index=False)
    found = run(f"{FIT} claims --family poisson --alpha 0.01 --stream").json
    assert found["selected"][found["names"].index("site=lone")] == 0.5


def test_scores_of_a_sample_say_so(run, monkeypatch):
    save("claims", "years")
    monkeypatch.setattr(stream_learner, "_MOST_PREDICTIONS", 500)
    text = run("fit t.csv --out m.json --target claims --exposure years --alpha 0.1 --stream").text
    assert 430 < int(text.partition("uniform sample of ")[2].split()[0]) < 570


def test_compare_leaves_out_what_passes_cannot_fit(run):
    save("left", n=1600)
    ranked = run("compare t.csv --target left --stream --terms linear --json").json["models"]
    assert {entry["model"] for entry in ranked[:-1]} == {"lasso", "ridge", "elastic_net"}
    assert (ranked[-1]["model"], ranked[-1]["clearly_worse"]) == ("mean", True)


def test_too_many_coefficients_are_refused(run, monkeypatch):
    save("grade")
    monkeypatch.setattr(methods, "MOST_VARIABLES", 7)
    assert "2 encoded columns cannot be streamed" in run(f"{FIT} grade --stream").refusal


def test_a_forecast_from_a_sample_is_for_all_the_rows_and_says_so(run):
    save("left", n=8000)
    found = run("forecast t.csv --target left --n 1x --memory 50kB --json").json
    assert 900 < found["sampled_rows"] < 1100
    assert (found["n"], found["n_today"], found["rows"], found["gain"]) == (7998, 7998, 7998, 0)
    # The log loss of the true probabilities is 0.433. The file is sorted, so its start has none.
    assert found["risk"] == pytest.approx(0.433, abs=0.04)
    text = run("sweep t.csv --target left --sizes 400 --repeats 1 --memory 50kB").text
    assert f"uniform sample of {found['sampled_rows']:,} of the 7,998 rows" in text


def test_a_cluster_gives_the_same_fit(run, cluster):
    save("claims", "years")
    command, there = (
        f"{FIT} claims --exposure years --model ridge --alpha 10",
        cluster.scheduler.address,
    )
    local, remote = run(f"{command} --stream").json, run(f"{command} --scheduler {there}").json
    for name in "coefs", "intercept", "scores", "null_risk", "dropped_rows":
        assert remote[name] == pytest.approx(local[name], rel=1e-6)


def test_losing_every_worker_gets_one_line(run, monkeypatch, tmp_path):
    """The worker is a thread, since the shared cluster's would take seconds to start again."""
    save("left")
    test, loopback = fitting.null_trial, {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=loopback,
        local_directory=str(tmp_path / "dask"),
    ) as local:
        monkeypatch.setattr(
            fitting, "null_trial", lambda data: local.sync(local.workers[0].close) and test(data)
        )
        monkeypatch.setattr(cluster_module, "_PATIENCE_SECONDS", 0.5)
        refusal = run(f"{FIT} left --scheduler {local.scheduler_address}").refusal
    assert "every worker of the cluster has gone, and none joined in 0.5 seconds" in refusal
    assert not Path("m.json").exists()
