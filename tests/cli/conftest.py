import json
import shlex
from dataclasses import dataclass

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
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in a folder that holds houses.csv."""
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    return lambda command: Outcome(main(shlex.split(command)), *capsys.readouterr())
