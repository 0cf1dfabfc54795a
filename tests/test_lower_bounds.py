import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent


def versions(lines):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return {r.name: Version(bound.version) for r in requirements for bound in r.specifier}


@pytest.mark.skipif(not (ROOT / ".ci").is_dir(), reason="needs a clone")
def test_ci_pins_each_lower_bound_exactly():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lines = config["build-system"]["requires"] + config["project"]["dependencies"]
    for name, extra in config["project"]["optional-dependencies"].items():
        lines += extra if name != "bench" else []
    assert versions((ROOT / ".ci" / "oldest.txt").read_text().splitlines()) == versions(lines)
