"""`Study` gives the command's numbers, from any kind of table, and speaks of keywords."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sample_tables import customers, houses

import regscale as rs
from regscale.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    customers().to_csv("customers.csv", index=False)

    def run(line):
        assert main([*shlex.split(line), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def read(name):
    return pd.read_csv(name, float_precision="round_trip")


def assert_same(result, printed, names):
    for name in names.split():
        assert_allclose(getattr(result, name), np.array(printed[name], float), err_msg=name)


@pytest.mark.parametrize("load", [str, read, pl.read_csv, lambda name: pa.table(read(name))])
@pytest.mark.parametrize(
    ("name", "flags", "keywords"),
    [
        ("houses.csv", "--target price --log-target", {"target": "price", "log_target": True}),
        ("houses.csv", "--target price --stream", {"target": "price", "stream": True}),
        ("customers.csv", "--target left --weight w", {"target": "left", "weight": "w"}),
    ],
)
def test_a_fit_is_the_commands(command, load, name, flags, keywords):
    printed = command(f"fit {name} {flags} --seed 3 --out m.json")
    model = rs.Study(load(name), random_state=3, **keywords).fit()
    assert model.alpha == pytest.approx(printed["alpha"])
    assert model.evidence.scores == pytest.approx(printed["scores"])
    assert_allclose(model.stored.coefs, printed["coefs"], atol=1e-9)
    assert model.predict(load(name)).tolist() == pytest.approx(
        command(f"predict m.json {name}")["prediction"]
    )


def test_each_question_gets_the_commands_answer(command):
    study = rs.Study(read("houses.csv"), "price", drop="sold", model="ridge", random_state=2)
    flags = "houses.csv --target price --drop sold --model ridge --seed 2"
    shared = "n alpha risk risk_interval gain gain_interval"
    assert_same(study.forecast(n=5000), command(f"forecast {flags} --n 5k"), shared)
    assert_same(study.forecast("1x"), command(f"forecast {flags} --n 1x"), shared)
    assert_same(study.plan(gain=0.01), command(f"plan {flags} --gain 1%"), f"{shared} floor")
    assert study.plan().risk[-1] == pytest.approx(command(f"plan {flags}")["floor"])
    assert_same(study.sweep(repeats=1), command(f"sweep {flags} --repeats 1"), "sizes risk")
    printed = command("compare houses.csv --target price --drop sold --seed 2")["models"]
    pd.testing.assert_frame_equal(study.compare().to_frame(), pd.DataFrame(printed))


def test_a_saved_model_is_the_fitted_one(command):
    frame = read("houses.csv")
    model = rs.Study(frame, "price").fit()
    model.save("m.json")
    printed = command("predict m.json houses.csv --interval 0.8")
    scores = command("score m.json houses.csv")
    for each in model, rs.load_model("m.json"), pickle.loads(pickle.dumps(model)):
        assert type(each) is type(model)
        assert_allclose(each.predict_interval(frame, 0.8).T, [printed["lower"], printed["upper"]])
        assert each.score(frame) | {"format": 1, "warnings": scores["warnings"]} == scores
        pd.testing.assert_frame_equal(each.effects(), model.effects())
    assert model.predict(frame[:0]).shape == (0,)


def test_effects_are_those_of_one_standard_deviation():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": 10 * rng.normal(size=200), "<b>": rng.normal(size=200)})
    model = rs.Study(frame.assign(y=frame.a - 3 * frame["<b>"]), "y").fit(alpha=1e-9)
    effects = model.effects()
    assert_array_equal(effects.term, ["a", "<b>"])
    assert_allclose(effects["size"], frame.std(ddof=0) * [1, -3], rtol=1e-6)
    assert_array_equal(effects.selected, 1)
    assert "&lt;b&gt;" in model._repr_html_()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": None}, "predict with target="),
        ({"target": "prize"}, "did you mean 'price'"),
        ({"l1_ratio": 0.5}, "l1_ratio= needs model='elastic_net'"),
        ({"shuffle": True, "group": "agent"}, "shuffle=True asks for plain folds"),
        ({"model": "huber", "stream": True}, "model='huber' needs the rows in memory"),
        ({"family": "normal"}, "family must be one of"),
        ({"memory": "plenty"}, "amount of memory"),
        ({"drop": [["a"]]}, "drop must be the name of a column"),
        ({"data": np.eye(3)}, "data must be a pandas"),
    ],
)
def test_a_refusal_names_the_keyword(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rs.Study(**{"data": houses(), "target": "price"} | keywords).fit()


def test_a_warning_names_the_keyword():
    frame = houses().assign(tax=lambda rows: rows.price / 7)
    with pytest.warns(rs.RegscaleWarning, match=r"leak: use drop=\['tax'\]"):
        rs.Study(frame, "price").fit()


def test_a_raw_table_is_sent_from_forecast_to_study():
    with pytest.raises(TypeError, match=r"regscale\.Study"):
        rs.forecast(houses(), houses().price, n=1000)
