"""Run every Python block and every regscale command in the README and the manual.

A page runs from top to bottom in one namespace and one temporary folder. A table that an example
names, and has not written, is made for it by `sample_tables.houses`. Any
scheduler address is replaced by that of a cluster on loopback.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from sample_tables import houses

import regscale
from regscale.cli import main
from regscale.cli.arguments import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(python|sh)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:\S*/)?(?:python3? -m )?regscale(?= )")
TABLE = re.compile(r"(?<![\w/.-])[\w-]+(?:\.(?:csv|tsv)(?:\.gz)?|\.parquet|/)(?=[\s\"']|$)")
ADDRESS = re.compile(r"tcp://[\w.-]+:\d+")


def examples(text):
    """Yield (language, line number, code) for each Python block and each regscale command."""
    for block in BLOCK.finditer(text):
        indent, language, code = block.groups()
        line = text.count("\n", 0, block.start(3))
        code = re.sub(f"(?m)^{indent}", "", code)
        if language == "python":
            yield language, line, code
            continue
        for command in re.split(r"\n|&&", code.replace("\\\n", " ")):
            if any(COMMAND.match(stage.strip()) for stage in command.split("|")):
                yield language, line, command.strip()


def make_table(name):
    path = Path(name)
    if name.endswith("/"):
        path.mkdir()
        houses(seed=1).to_csv(path / "part-1.csv", index=False)
        houses(seed=2).to_parquet(path / "part-2.parquet")
    elif name.endswith(".parquet"):
        houses().to_parquet(path)
    else:
        houses().to_csv(path, sep="\t" if ".tsv" in name else ",", index=False)


def run_command(command):
    words = shlex.split(command, comments=True)
    if not {"|", "<", ">"}.intersection(words):
        return main(shlex.split(COMMAND.sub("", command, count=1), comments=True))
    python = shlex.quote(sys.executable)
    script = f'set -o pipefail; regscale() {{ {python} -m regscale "$@"; }}; {command}'
    environment = {**os.environ, "PYTHONPATH": str(Path(regscale.__file__).parents[1])}
    return subprocess.run(["bash", "-c", script], env=environment, check=False).returncode


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, line, code in examples(page.read_text(encoding="utf-8")):
        if ADDRESS.search(code):
            code = ADDRESS.sub(request.getfixturevalue("cluster").scheduler.address, code)
        for name in TABLE.findall(code):
            if not Path(name).exists():
                make_table(name)
        if language == "python":
            exec(compile("\n" * line + code, str(page), "exec"), namespace)
        else:
            assert run_command(code) == 0, f"{page.name}, block at line {line}: {code}"


def test_examples_are_found_in_every_form():
    text = (
        "```sh\npip install . && .venv/bin/regscale fit \\\n a.csv\ncat a | regscale sweep -\n```\n"
        "```text\nregscale skipped\n```\n- item\n  ```python\n  x = 1\n  ```\n"
    )
    assert [" ".join(code.split()) for _, _, code in examples(text)] == [
        ".venv/bin/regscale fit a.csv",
        "cat a | regscale sweep -",
        "x = 1",
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_hides_under_another_language(page):
    others = re.findall(
        r"```(?:py|pycon|python3|bash|shell|console|zsh)\n", page.read_text("utf-8")
    )
    assert not others, "mark examples as ```python or ```sh, so that they are run"


def test_every_flag_is_in_the_manual():
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    usage = " ".join(command.format_usage() for command in commands.choices.values())
    assert set(re.findall(r"--[\w-]+", usage)) <= set(re.findall(r"--[\w-]+", manual))


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"(?m)^::: .*\.(\w+)$", (ROOT / "docs" / "reference.md").read_text())
    assert set(regscale.__all__) - {"__version__"} <= set(listed)
