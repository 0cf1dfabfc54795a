import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import regscale as rs
from regscale.selection import term_search
from regscale.study.rows import training_set

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
TIMES = "\N{MULTIPLICATION SIGN}"
SHAPES = {
    "linear": lambda t: t.a - t.b,
    "curves": lambda t: t.a + 2 * t.b.abs(),
    "pairs": lambda t: t.a + 2 * t.b * (t.town == "Leeds"),
}


def table(kind="pairs", n=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
    frame["town"] = rng.choice(["Leeds", "York", "Hull"], n)
    return frame.assign(y=SHAPES[kind](frame) + rng.normal(size=n) / 2)


def error(model, frame):
    return np.mean((model.predict(frame) - frame.y) ** 2)


@pytest.mark.parametrize("kind", SHAPES)
def test_auto_finds_the_simplest_true_kind_and_quotes_its_risk(kind):
    model = rs.Study(table(kind), "y").fit()
    assert model.terms == kind
    risk = error(model, table(kind, 5000, 1))
    assert risk < 0.3  # the noise alone gives 0.25
    assert model.evidence.risk == pytest.approx(risk, rel=0.15)


def test_two_categories_pair_although_neither_matters_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(["up", "down"], 300) for name in "uvw"})
    frame["y"] = 2.0 * (frame.u == frame.v) + rng.normal(size=300)
    assert rs.Study(frame, "y").fit().effects().term[0] == f"u {TIMES} v"


@pytest.mark.parametrize("seed", range(3))
def test_terms_that_are_forced_on_noise_are_paid_for(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 21))).rename(
        columns={20: "y"}
    )
    assert rs.Study(frame, "y", terms="pairs").fit(alpha=0.03).evidence.risk > frame.y.var()
    assert rs.Study(frame, "y").fit().terms == "linear"


@pytest.mark.parametrize(
    "options",
    [
        {"model": "ridge"},
        {"model": "elastic_net"},
        {"model": "huber"},
        {"model": "group_lasso"},
        {"model": "relaxed_lasso"},
        {"standardize": False},
        {"stream": True},
    ],
    ids=str,
)
def test_every_model_takes_terms(options):
    assert error(rs.Study(table(), "y", **options).fit(), table(n=3000, seed=1)) < 0.32


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson", "gamma"])
def test_every_family_takes_terms(family, stream):
    def outcomes(frame):
        rng, mean = np.random.default_rng(0), np.exp(frame.y / 2)
        targets = {
            "binomial": frame.y > 0,
            "multinomial": np.digitize(frame.y, [-1, 1]),
            "poisson": rng.poisson(5 * mean),
            "gamma": rng.gamma(9, mean),
        }
        return frame.assign(y=targets[family])

    study, new = (
        rs.Study(outcomes(table()), "y", family=family, stream=stream),
        outcomes(table(n=3000, seed=1)),
    )
    curved, line = study.fit(), study.fit(alpha=0.005)
    assert (curved.terms, line.terms) == ("pairs", "linear")
    assert curved.score(new)["deviance"] < 0.8 * line.score(new)["deviance"]


def test_the_chosen_terms_and_alpha_give_the_same_model_again():
    first = rs.Study(table(), "y").fit()
    again = rs.Study(table(), "y", terms=first.terms).fit(alpha=first.alpha)
    assert_allclose(again.predict(table()), first.predict(table()), atol=1e-3)


def test_terms_of_a_sample_are_fitted_to_every_row(monkeypatch):
    monkeypatch.setattr(training_set, "MOST_ROWS", term_search.MOST_ROWS // 30)
    model = rs.Study(table(n=5000), "y").fit()
    assert (model.evidence.tuned_rows, model.stored.training["rows"]) == (500, 5000)
    assert error(model, table(n=5000, seed=1)) < 0.265


def test_beyond_the_training_range_a_curve_follows_its_straight_term():
    frame = table("curves")
    model = rs.Study(frame, "y", terms="curves").fit()
    far = frame[:2].assign(a=[4.0, 5.0], b=0.0, c=0.0, town="York")
    assert np.diff(model.predict(far)) == pytest.approx(model.stored.coefs[0])


def test_the_file_can_be_evaluated_by_hand(tmp_path):
    frame = table()
    model = rs.Study(frame, "y").fit()
    model.save(tmp_path / "m.json")
    stored, columns = (
        json.loads((tmp_path / "m.json").read_text()),
        pd.get_dummies(frame, prefix_sep="=", dtype=float),
    )
    total = stored["intercept"]
    for entry in stored["columns"]:
        names = [f"{entry['name']}={level}" for level in entry["levels"]] or [entry["name"]]
        total += columns[names] @ entry["coefs"]
    for term in stored["terms"]:
        ramps = [
            columns[r["column"]].clip(r["low"], r["high"]) - r["centre"] for r in term["ramps"]
        ]
        total += term["coef"] * np.prod(ramps, axis=0)
    assert_allclose(rs.load_model(tmp_path / "m.json").predict(frame), total)
    assert {*model.effects().term[:3]} == {"a", "b", f"b {TIMES} town"}
    assert len(model.plot().child_axes) >= 3


def titles(n, seed):
    rng = np.random.default_rng(seed)
    words = np.array([a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprs"])
    chosen = rng.integers(len(words), size=(n, 3))
    y = (chosen % 2).sum(axis=1) + rng.normal(size=n) / 2
    codes = [f"ORD-{k:05}" for k in rng.permutation(n)]
    return pd.DataFrame(
        {"title": [*map(" ".join, words[chosen])], "order": codes, "x": rng.random(n), "y": y}
    )


@pytest.mark.parametrize("options", [{}, {"drop": "x"}, {"stream": True}], ids=str)
def test_short_unique_titles_are_words_and_codes_are_not(options):
    model = rs.Study(titles(900, 0), "y", **options).fit()
    assert model.effects().iloc[0][["term", "kind"]].tolist() == ["title", "words"]
    assert "order" not in {column.name for column in model.stored.columns}
    assert error(model, titles(2000, 1)) < 0.36  # of a variance of 1


def test_the_expander_gives_a_pipeline_the_same_terms():
    train, new = table(), table(n=3000, seed=1)
    steps = rs.TableEncoder(), rs.TermExpander(), rs.LassoCV(standardize=True)
    pipeline = make_pipeline(*steps).fit(train.drop(columns="y"), train.y)
    assert pipeline[1].terms_ == "pairs"
    assert len(pipeline[:-1].get_feature_names_out()) == len(pipeline[-1].coef_)
    assert np.mean((pipeline.predict(new.drop(columns="y")) - new.y) ** 2) < 0.3
