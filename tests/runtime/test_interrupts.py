"""Ctrl-C arrives exactly as a chosen module is imported."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")

# Like some compiled modules, this import turns whatever stops it into an ImportError.
HOOK = """
import signal, sys

class Interrupter:
    def find_spec(self, name, path, target=None):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("interrupted") from None

sys.meta_path.insert(0, Interrupter())
"""
SCRIPT = "import sys\nfrom regscale.cli import main\nsys.exit(main())\n"


def run(folder, module, *arguments):
    (folder / "sitecustomize.py").write_text(HOOK.format(module=module))
    paths = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("module", ["regscale.cli.entry", "numpy", "regscale.cli.fit"])
@pytest.mark.parametrize("as_module", [False, True])
def test_the_command_stops_quietly(tmp_path, module, as_module):
    (tmp_path / "regscale").write_text(SCRIPT)
    program = ["-m", "regscale"] if as_module else [tmp_path / "regscale"]
    words = ["fit", tmp_path / "none.csv", "--target", "y", "--out", tmp_path / "m.json"]
    outcome = run(tmp_path, module, *program, *words)
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (130, "", "")


def test_a_program_that_imports_the_library_keeps_its_handler(tmp_path):
    code = "import regscale.cli, signal as s; assert s.getsignal(s.SIGINT) is s.default_int_handler"
    assert run(tmp_path, "", "-c", code, "regscale").returncode == 0


def test_once_started_the_command_can_clean_up(tmp_path):
    stub = "import signal\nimport regscale.cli.fit as fit\n"
    stub += "def run(_):\n try: signal.raise_signal(signal.SIGINT)\n finally: print('clean')\n"
    (tmp_path / "regscale").write_text(f"{stub}fit.run = run\n{SCRIPT}")
    outcome = run(
        tmp_path, "", tmp_path / "regscale", "fit", "a.csv", "--target", "y", "--out", "m"
    )
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (130, "clean\n", "")
