"""The command on files, as whole processes on one BLAS thread, by the clock."""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from scipy import sparse

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")

ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
COMPILED = {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed package is
# Unlike getrusage, this does not count the parent's memory.
REPORT = """
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(1024 * int(peak))
"""
FIT = "fit t.csv --target y --out m.json"
PREDICT = "predict m.json t.csv --out p.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.fixture
def show(capsys, request):
    def write(text):
        with capsys.disabled():
            print(f"\n{request.node.name}: {text}")

    return write


def measure(*programs, rounds=3):
    """Return the least seconds and the peak bytes of each program, run in turn in new processes."""
    environment, runs = os.environ | ONE_THREAD | COMPILED, []
    environment.pop("OMP_NUM_THREADS", None)  # which would hold back Arrow too
    for code in programs * rounds:
        start = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-c", code + REPORT], env=environment)
        runs.append([time.perf_counter() - start, int(printed.split()[-1])])
    return np.reshape(runs, (rounds, len(programs), 2)).min(axis=0)


def command(line):
    return f"from regscale.cli import main; assert main({line.split()}) == 0"


def save(columns, name="t.csv"):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), name, options)


def numbers(n_rows, n_columns, decimals=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_columns, n_rows)).round(decimals)
    y = (X[:5].sum(axis=0) + rng.normal(size=n_rows)).round(decimals)
    return {f"x{j}": x for j, x in enumerate(X)} | {"y": y}


def mixed(n_rows):
    rng = np.random.default_rng(1)
    towns = np.array([f"town {code}" for code in range(20)])
    columns = {f"c{j}": towns[rng.integers(20, size=n_rows)] for j in range(3)}
    columns |= {f"n{j}": rng.integers(1000, size=n_rows) for j in range(4)}
    return columns | numbers(n_rows, 12)


SHAPES = {
    "1000000x20": lambda: numbers(1_000_000, 20),
    "200000x100_long_digits": lambda: numbers(200_000, 100, 15),
    "1000000x20_mixed": lambda: mixed(1_000_000),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_streamed_fit_beside_read_csv(show, shape):
    save(SHAPES[shape]())
    reading = "import pandas; pandas.read_csv('t.csv')"
    (ours, peak), (peer, _) = measure(command(f"{FIT} --stream --terms linear"), reading)
    show(f"{ours:.2f} s and {peak / 1e6:.0f} MB, peer {peer:.2f} s: {ours / peer:.2f} times")
    assert ours <= 1.5 * peer


def test_predict_beside_reading_and_writing_with_pandas(show):
    save(mixed(300_000))
    copying = "import pandas; pandas.read_csv('t.csv').to_csv('p.csv')"
    _, ours, peer = measure(command(FIT), command(PREDICT), copying, rounds=1)[:, 0]
    show(f"{ours:.2f} s, peer {peer:.2f} s: {ours / peer:.2f} times")
    assert ours <= peer


def test_many_levels_beside_cv_path(show):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(100, size=(30, 20_000)), rng.normal(size=(30, 100))
    y = np.take_along_axis(effects, codes, 1)[:10].sum(axis=0) + rng.normal(size=20_000)
    save({f"c{j}": np.char.add("v", row.astype(str)) for j, row in enumerate(codes)} | {"y": y})
    places = (codes.T + 100 * np.arange(30)).ravel()
    X = sparse.csr_array((np.ones(codes.size), places, 30 * np.arange(20_001)))
    sparse.save_npz("X.npz", X)
    np.save("y.npy", y)
    load = (
        "from regscale import cv_path; import numpy, scipy.sparse as s; "
        "X, y = s.load_npz('X.npz'), numpy.load('y.npy')"
    )
    solve = "cv_path(X, y, standardize=True, random_state=0)"
    runs = measure(command(FIT), "import regscale.cli.fit", f"{load}; {solve}", load, rounds=2)
    (ours, peak), start_up, peer = runs[0], runs[1, 0], runs[2, 0] - runs[3, 0]
    show(f"{ours:.2f} s and {peak / 1e6:.0f} MB; start-up {start_up:.2f} s, cv_path {peer:.2f} s")
    assert ours <= 3 * peer + start_up
    assert peak < 400e6


def test_am_pm_beside_iso_timestamps(show):
    seconds = np.random.default_rng(0).integers(10**8, size=300_000)
    moments = pd.to_datetime(1_500_000_000 + seconds, unit="s")
    for name, spelling in ("t.csv", "%m/%d/%Y %I:%M:%S %p"), ("iso.csv", "%Y-%m-%d %H:%M:%S"):
        save({"when": moments.strftime(spelling).tolist()} | numbers(len(seconds), 1), name)
    times = measure(command(FIT), command(FIT.replace("t.csv", "iso.csv")))[:, 0]
    show(f"{times[0]:.2f} s, ISO {times[1]:.2f} s: {times[0] / times[1]:.2f} times")
    assert times[0] <= 2 * times[1]


def test_a_wide_table(show):
    save(numbers(200, 5000))
    fit, predict = measure(command(FIT), command(PREDICT), rounds=2)[:, 0]
    show(f"fit {fit:.2f} s, predict {predict:.2f} s")
    assert max(fit, predict) <= 5
