from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from sample_tables import houses

from regscale.readers import delimited, sampling

FIT = "fit parts --target price --model ridge --alpha 3 --out m.json --json"


@pytest.fixture(autouse=True)
def parts(run, monkeypatch):
    """A sorted table in three formats, longer than the sample and read in many chunks."""
    monkeypatch.setattr(delimited, "_STRETCH_CHARACTERS", 10_000)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (500, 500))
    frame = houses(3000).sort_values("town").astype({"price": object})
    frame.iloc[[5, 2900], -1] = None, "withheld"
    Path("parts").mkdir()
    frame[:1000].to_csv("parts/a.csv.gz", index=False)
    frame[1000:2000].infer_objects().to_parquet("parts/b.parquet", row_group_size=300)
    frame[2000:].to_csv("parts/c.tsv", sep="\t", index=False)


def test_streaming_gives_the_same_columns_and_fit_as_loading(run):
    loaded, streamed = run(FIT).json, run(f"{FIT} --stream").json
    assert (loaded.pop("streamed"), streamed.pop("streamed")) == (False, True)
    assert_allclose(streamed.pop("coefs"), loaded.pop("coefs"), rtol=1e-8)
    for name in "intercept", "glmnet":
        assert streamed.pop(name) == pytest.approx(loaded.pop(name), rel=1e-8)
    # These come from the folds, which differ.
    assert streamed.pop("null_risk") == pytest.approx(loaded.pop("null_risk"), rel=0.01)
    assert streamed.pop("scores")["r2"] == pytest.approx(loaded.pop("scores")["r2"], rel=0.01)
    assert streamed == loaded
    assert loaded["rows"] == 2998
    assert loaded["encoding"]["town"]["outputs"] == ["town=Hull", "town=Leeds", "town=York"]
    assert "c.tsv, line 902, column 'price': 'withheld'" in loaded["warnings"][0]


def test_a_table_past_the_budget_is_streamed_unasked(run):
    houses(40_000)[["rooms", "price"]].to_parquet("long.parquet")
    assert run("forecast long.parquet --target price --memory 1MB --json").json["streamed"]


def test_a_cluster_gives_the_same_sweep(run, cluster):
    command = "sweep parts --target price --model ridge --repeats 1 --json"
    here = run(f"{command} --stream").json
    there = run(f"{command} --scheduler {cluster.scheduler.address}").json
    assert_allclose(there["risk"], here["risk"], rtol=1e-8)
    for name in "rows", "sizes", "encoding", "dropped_rows", "missing_cells", "warnings":
        assert there[name] == here[name]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_late_fault_names_its_file_and_line(run, request, on_cluster):
    with open("parts/c.tsv", "a") as file:
        file.write("cut\tshort")
    flag = "--stream"
    if on_cluster:
        flag = f"--scheduler {request.getfixturevalue('cluster').scheduler.address}"
    assert "c.tsv, line 1002 has 2 cell" in run(f"{FIT} {flag}").refusal
