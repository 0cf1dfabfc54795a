import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sample_tables import houses

from regscale.runtime import quantities
from regscale.study.rows import loading

HOUSES = houses()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame(), "t.csv is empty"),
        (HOUSES[:0], "too few rows: t.csv has 0 rows"),
        (HOUSES[:5], "too few rows: t.csv has 5 rows"),
        (HOUSES.assign(price=np.nan), "0 of the 300 rows have 'price'"),
        (HOUSES.assign(price=7), "'price' is constant: 7"),
        (HOUSES.assign(price=HOUSES["id"]), "values to be classes (t.csv, line 2"),
        (HOUSES.rename(columns={"price": "prise"}), "did you mean 'prise'?"),
        (HOUSES[["id", "price"]], "no column is left to predict from; dropped: id (identifier)"),
        (HOUSES.assign(area=["1,234", "5"] * 150, price=range(300)), "give --decimal"),
        (HOUSES.assign(sold=["1/2/2024", "1/3/2024"] * 150), "give --date-order"),
        (HOUSES.assign(area=HOUSES["area"] * 1e200), "line 2, column 'area'"),
        (pd.DataFrame(np.ones((2, 10_001))), "10,001 columns and the limit is 10,000"),
    ],
    ids=range(12),
)
def test_a_bad_table_gets_one_line(run, frame, message):
    frame.to_csv("t.csv", index=False)
    assert message in run("forecast t.csv --target price --json").refusal


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("forecast", "--example diabetes"),
        ("forecast houses.csv", "--target: id, sold"),
        ("forecast absent.csv --target price", "absent.csv: No such file"),
        ("theory --theta nan", "--theta"),
        ("theory --theta 1 --sigma 0", "--sigma"),
        *(
            (f"forecast houses.csv --target price {flags}", message)
            for flags, message in [
                ("--n 0", "--n"),
                ("--n 12.5", "--n"),
                ("--n 1e999", "--n"),
                ("--n 0.001x", "--n"),
                ("--drop price", "is the target"),
                ("--drop twon", "did you mean 'town'?"),
                ("--time town", "--time needs dates or numbers"),
                ("--time sold --group sold", "can have no other role"),
                ("--l1-ratio 0.5", "--model elastic_net"),
                ("--stream --model huber", "needs the rows in memory"),
                ("--encoding rot13", "--encoding"),
                ("--plot p.txt", "must end in"),
                ("--plot absent/p.png", "no folder absent"),
                ("--memory 10kB", "300 rows of 38 encoded columns need 187 kB to load or"),
                ("--memory 10kB --model huber", "--model huber needs the rows in memory"),
            ]
        ),
    ],
)
def test_a_bad_flag_gets_one_line(run, command, message):
    assert message in run(command).refusal


@pytest.mark.parametrize(
    "command",
    [
        "fit houses.csv --target price --out ./houses.csv",
        "fit houses.csv --target price --out link.png",
        "fit . --target price --out houses.csv",
        "fit - --target price --out houses.csv",
        "fit houses.csv --target price --out a.png --plot a.png",
        "sweep houses.csv --target price --plot link.png",
        "predict m.json houses.csv --out houses.csv",
        "predict m.json houses.csv --out m.json",
    ],
)
def test_no_output_replaces_an_input(run, monkeypatch, command):
    os.link("houses.csv", "link.png")
    Path("m.json").write_text("{}")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with open("houses.csv") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert "would overwrite" in run(command).refusal
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("module", "flags", "extra"),
    [
        ("distributed", "houses.csv --scheduler tcp://127.0.0.1:0", "dask"),
    ],
)
def test_a_missing_extra_is_named(run, monkeypatch, module, flags, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in run(f"sweep {flags} --target price").refusal


@pytest.mark.parametrize(
    ("text", "rows"), [("1e6", 10**6), ("1,000,000", 10**6), ("1.1M", 1_100_000), ("2.5x", 250)]
)
def test_sizes_as_people_type_them(text, rows):
    assert quantities.target_size(text).rows(100) == rows


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(loading, "learn_recipe", interrupted)
    outcome = run("fit houses.csv --target price --out m.json")
    assert (outcome.status, outcome.out, outcome.err) == (130, "", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "regscale", "theory", "--theta", "1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.EINVAL, "Invalid argument"), 141, ""),  # a closed pipe, on Windows
        (OSError(errno.EINVAL, "Invalid argument", "a?.csv"), 2, "a?.csv: Invalid argument"),
        (MemoryError(), 2, "out of memory; lower --memory"),
        (MemoryError("8 GB"), 2, "out of memory (8 GB); lower --memory"),
    ],
    ids=range(4),
)
def test_what_the_system_raises_is_explained(run, monkeypatch, error, status, message):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(loading, "learn_recipe", fail)
    outcome = run("fit houses.csv --target price --out m.json")
    assert outcome.status == status
    assert message in outcome.err if message else outcome.err == ""


def test_a_read_only_output_is_refused_before_the_table_is_read(run):
    Path("m.json").write_text("old")
    Path("m.json").chmod(0o444)
    assert "m.json: the file is read-only" in run("fit absent.csv --target y --out m.json").refusal


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_termination_leaves_no_temporary_file(run, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        run("fit houses.csv --target price --alpha 1 --out m.json")
    assert os.listdir() == ["houses.csv"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
