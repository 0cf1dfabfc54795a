import os
import subprocess
import sys
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

import numpy as np
import pytest

import regscale as rs
from regscale._ext import dense


def test_importing_loads_no_heavy_package():
    code = "import sys, regscale; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"sklearn", "pandas", "matplotlib", "dask", "distributed", "pyarrow", "tqdm"}
    assert "regscale" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())


@pytest.mark.parametrize("name", rs.__all__)
def test_every_public_name_exists_and_is_documented(name):
    assert getattr(rs, name).__doc__


def test_type_information_ships_for_every_kernel():
    assert (files("regscale") / "py.typed").is_file()
    modules = iter_modules(import_module("regscale._ext").__path__)
    kernels = [f"{module.name}/__init__" if module.ispkg else module.name for module in modules]
    assert "descent" in kernels
    assert all((files("regscale._ext") / f"{name}.pyi").is_file() for name in kernels)


@pytest.mark.skipif(os.environ.get("REGSCALE_DEBUG") != "1", reason="needs the debug build")
def test_the_debug_build_checks_bounds():
    past_the_end, ones = np.array([2]), np.ones(1)
    with pytest.raises(IndexError):
        dense.gather(np.ones((1, 2)), past_the_end, ones, ones, np.empty((1, 1)))


@pytest.mark.parametrize("command", [["sweep", "--target", "y"], ["predict", "model.json"]])
def test_a_pyarrow_that_refuses_numpy_gets_one_line_of_advice(command, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ImportError('pyarrow requires NumPy 2.0 or newer')")
    run = [sys.executable, "-m", "regscale", *command, "rows.csv"]
    done = subprocess.run(run, capture_output=True, text=True, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.endswith('pip install "pyarrow<26"')


def test_importing_changes_nothing_else_in_the_process():
    code = """
import csv, signal, sys
import pandas, pyarrow, sklearn.base
state = lambda: (list(sys.meta_path), csv.field_size_limit(), signal.getsignal(signal.SIGINT))
before = state()
import regscale
[getattr(regscale, name) for name in regscale.__all__]
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_theory_loads_no_heavy_package():
    code = "import sys, regscale.theory; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pandas", "matplotlib"} & set(loaded)
