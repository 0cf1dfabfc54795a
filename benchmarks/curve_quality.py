"""Forecasts for raw tables, of the default fit and of boosting, beside what more rows really bring.

usage: python benchmarks/curve_quality.py [tuning | held-out | compare | floor | time] [PILOTS]

The truth is the mean test loss of real fits to several samples of each size, and is cached.
"""

import pickle
import sys
import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.pipeline import make_pipeline
from term_quality import HELD_OUT, TUNING, friedman, load, loss, our_loss, timed, yardstick
from threadpoolctl import threadpool_limits

import regscale as rs

CACHE = Path(__file__).parent / ".cache"
ROWS, TARGET, TEST_ROWS = 500, 4000, 4000
DRAWS = {ROWS: 8, TARGET: 2}
LARGE = [
    ("ggplot2/diamonds", "carat", "", None),
    ("ggplot2movies/movies", "rating", "title", None),
    ("nycflights13/flights", "air_time", "tailnum flight time_hour year", None),
    ("AER/Fertility", "morekids", "", None),
    ("openintro/military", "gender", "", None),
    ("stevedata/TV16", "votetrump", "uid", None),
]
MODELS = {"default": {}, "boosting": {"model": "boosting"}, "lasso": {"terms": "linear"}}


def study(rows, **options):
    # The test rows are a random sample, so the folds are too.
    return rs.Study(rows, "y", shuffle=True, **options)


def test_loss(train, test, model):
    if model != "boosting":
        return our_loss(study(train, **MODELS.get(model, {"terms": model})).fit(), test)
    fitted = make_pipeline(rs.TableEncoder(), yardstick(train)).fit(
        train.drop(columns="y"), train.y
    )
    is_classes = hasattr(fitted, "predict_proba")
    return loss(test.y, fitted.predict_proba(test)[:, 1] if is_classes else fitted.predict(test))


@Memory(CACHE, verbose=0).cache
def true_risk(spec, model, size):
    table = load(*spec)
    pool, test = table[:-TEST_ROWS], table[-TEST_ROWS:]
    draws = range(DRAWS.get(size, 1))
    samples = (pool.sample(min(size, len(pool)), random_state=100 + k) for k in draws)
    return np.mean([test_loss(sample, test, model) for sample in samples])


def pilots(spec, count):
    table = load(*spec)[:-TEST_ROWS]
    return (table.sample(ROWS, random_state=seed) for seed in range(count))


def gains(tables, count):
    records, curves = [], []
    for spec in tables:
        for model in "default", "boosting":
            gain = 1 - true_risk(spec, model, TARGET) / true_risk(spec, model, ROWS)
            for pilot in pilots(spec, count):
                curve = study(pilot, **MODELS[model]).learning_curve()
                found = curve.forecast(TARGET)
                low, high = found.gain_interval
                record = {
                    "true gain": gain,
                    "forecast": found.gain,
                    "error": abs(found.gain - gain),
                }
                record |= {"covered": low <= gain <= high, "width": high - low}
                records.append({"model": model, "table": spec[0]} | record)
                if found.method == "sweep":
                    laws = getattr(curve._source, "laws", curve._source)
                    curves.append((laws.points, ROWS, TARGET, gain))
    for keys in ["model", "table"], "model":
        print((100 * pd.DataFrame(records).groupby(keys).mean(numeric_only=True)).round(1))
    return curves


def tuning(count):
    (CACHE / "table_curves.pickle").write_bytes(pickle.dumps(gains(TUNING, count)))


def compare(count):
    """Two models really differ if their test losses do by 3%."""
    right = []
    for spec in HELD_OUT:
        truth = {m: true_risk(spec, m, TARGET) for m in ("lasso", "curves", "pairs", "boosting")}
        for pilot in pilots(spec, count):
            found = study(pilot).compare(TARGET).prospects
            right += [
                (found[a].risk_at_n < found[b].risk_at_n) == (truth[a] < truth[b])
                for a, b in combinations(truth, 2)
                if abs(np.log(truth[a] / truth[b])) > 0.03
            ]
    print(f"the true winner is named in {np.mean(right):.0%} of {len(right)} pairs")


def floor(count):
    above = []
    for spec in LARGE:
        truth = true_risk(spec, "default", 50_000)
        lows = [study(p).forecast(np.inf).risk_interval[0, 0] for p in pilots(spec, count)]
        print(spec[0], "lower ends over the risk:", np.round(lows / truth, 2))
        above += list(lows <= truth)
    print(f"the risk with all the rows is above the lower end in {np.mean(above):.0%}")


def speed(_):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    line = pd.DataFrame(X[:ROWS]).add_prefix("x")
    y = X[:ROWS, :8].sum(axis=1) + 2 * rng.normal(size=ROWS)
    for name, table in {
        "curved": friedman(ROWS, False),
        "curved, two classes": friedman(ROWS, True),
        "straight": line.assign(y=y),
        "straight, two classes": line.assign(y=y > 0),
    }.items():
        fit = min(timed(study(table).fit) for _ in range(3))
        ratio = min(timed(study(table).forecast) for _ in range(2)) / fit
        print(f"{name}: a forecast takes {ratio:.1f} times the fit's {fit:.2f} s")
    for classes in 5, 50:
        y = (X @ rng.normal(size=(30, classes)) / 3 + rng.gumbel(size=(2000, classes))).argmax(1)
        start = time.perf_counter()
        rs.forecast(X, y, n=20_000, family="multinomial", random_state=0)
        print(f"{classes} classes: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs = {"tuning": tuning, "held-out": lambda count: gains(HELD_OUT, count)}
    jobs |= {"compare": compare, "floor": floor, "time": speed}
    with threadpool_limits(1):
        jobs[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 6)
