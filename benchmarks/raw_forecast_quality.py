"""Run raw tables with many levels through the command, and check its gain against real fits.

    python benchmarks/raw_forecast_quality.py [--pilots 4]

The truth is the test error of ``regscale fit`` on 500 rows and on 4000, averaged over samples.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables

from regscale.cli import main

TABLES = ("Hsb82", "egsingle", "tobinq", "commune", "immigration", "countrypops")
ROWS, TARGET, SAMPLES = 500, 4000, 3


def command(*words):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        status = main([*map(str, words), "--json"])
    assert status == 0, words
    return json.loads(out.getvalue())


def measure(name, folder, pilots):
    rng = np.random.default_rng(0)
    frame, y = real_tables.raw(name, rng, 8000)
    codes = real_tables.RECIPES[name].categories.split()
    options = ["--target", "y", *(["--categorical", *codes] if codes else [])]
    frame, train, test = frame.assign(y=y), folder / "train.csv", folder / "test.csv"

    def risk(size):
        shuffled = frame.iloc[rng.permutation(len(frame))]
        shuffled[:size].to_csv(train, index=False)
        shuffled[size:].to_csv(test, index=False)
        command("fit", train, *options, "--out", folder / "model.json")
        return command("score", folder / "model.json", test)["mse"]

    gains = []
    for _ in range(SAMPLES):
        gains.append([risk(TARGET), risk(ROWS), risk(ROWS)])
    later, *today = np.mean(gains, axis=0)
    gain = 1 - later / np.mean(today)
    for _ in range(pilots):
        frame.iloc[rng.permutation(len(frame))[:ROWS]].to_csv(train, index=False)
        found = command("forecast", train, *options, "--n", TARGET)
        low, high = found["gain_interval"]
        values = gain, found["gain"], abs(found["gain"] - gain), low <= gain <= high, high - low
        names = "true gain", "forecast", "error", "covered", "width"
        yield {"table": name, **{key: 100.0 * v for key, v in zip(names, values, strict=True)}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pilots", type=int, default=4)
    pilots = parser.parse_args().pilots
    with tempfile.TemporaryDirectory() as folder:
        records = pd.DataFrame(r for name in TABLES for r in measure(name, Path(folder), pilots))
    print(records.groupby("table").mean().round(1))
    print(records.drop(columns="table").agg(["mean", "max"]).round(1))
