import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from sample_tables import houses

from regscale.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def text(self):
        """The report, whatever its line breaks."""
        assert self.status == 0, self.err
        return " ".join(self.out.split())

    @property
    def refusal(self):
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def case():
    """Read one of the small tables in tests/cases."""
    return lambda name: pd.read_csv(Path(__file__).parents[1] / "cases" / f"{name}.csv")


@pytest.fixture
def fit(run):
    """Fit the column y of a frame, save m.json, and return the report."""

    def fit(frame, flags=""):
        frame.to_csv("t.csv", index=False)
        return run(f"fit t.csv --target y --out m.json --json {flags}").json

    return fit


@pytest.fixture
def predict(run):
    """Apply m.json to a frame, and return the report."""

    def predict(frame, flags=""):
        frame.to_csv("new.csv", index=False)
        return run(f"predict m.json new.csv --json {flags}").json

    return predict


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in a folder that holds houses.csv."""
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    return lambda command: Outcome(main(shlex.split(command)), *capsys.readouterr())
