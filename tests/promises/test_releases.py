"""Programs written against a release still run, and what they stored still opens."""

import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import released_programs as programs
from sklearn.base import clone

import regscale as rs

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
PICKLES = [path for release in RELEASES for path in sorted(release.glob("*.pickle"))]
MODEL_FILES = [path for release in RELEASES for path in sorted(release.glob("models/*.json"))]
SUMMARIES = [path for release in RELEASES for path in release.glob("summary.npz")]
# These depend on the method, which may improve. They must still exist.
EFFORT = {"n_iter_", "dual_gap_", "gaps", "gap"}
SIMULATED = {"ExtrapolatedSearchCV", "forecast", "forecast_of_sizes", "plan"}

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
each_pickle = pytest.mark.parametrize("path", PICKLES, ids=lambda p: f"{p.parent.name}-{p.stem}")


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def load(path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Trying to unpickle estimator")  # scikit-learn's own
        return pickle.loads(path.read_bytes())


def assert_holds(now, then, tolerance, where, unchecked=()):
    """Assert that all of ``then`` is still there, and has its value unless ``unchecked``."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in then.keys() - set(unchecked):
            assert_holds(now[key], then[key], tolerance, f"{where}.{key}", unchecked)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, tolerance, where, unchecked)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance, nan_ok=True), where
    else:
        assert now == then, where


def positional(arguments):
    return [name for name, kind, _ in arguments if kind.startswith("POSITIONAL")]


@each_release
def test_every_name_and_argument_still_exists(release):
    today = programs.interface()
    for name, then in recorded(release, "interface").items():
        assert name in today
        now = {argument: (kind, default) for argument, kind, default in today[name]}
        assert positional(today[name])[: len(positional(then))] == positional(then), name
        for argument, kind, default in then:
            assert argument in now, name
            new_kind, new_default = now.pop(argument)
            assert new_kind in (kind, "POSITIONAL_OR_KEYWORD"), (name, argument)
            changed = programs.CHANGED_DEFAULTS.get(name, {})
            upgraded = repr(changed[argument]) if argument in changed else new_default
            assert default in (None, new_default, upgraded), (name, argument)
        required = [a for a, (kind, default) in now.items() if not default and "VAR" not in kind]
        assert not required, name


@each_release
def test_every_flag_still_exists(release):
    today = programs.flags()
    for command, flags in recorded(release, "flags").items():
        for flag, then in flags.items():
            now = today[command][flag]
            assert now["nargs"] == then["nargs"], (command, flag)
            assert now["required"] <= then["required"], (command, flag)
            assert not now["choices"] or set(then["choices"]) <= set(now["choices"])
        assert not [f for f, now in today[command].items() if now["required"] and f not in flags]


@each_release
def test_every_json_key_is_still_printed(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    today = programs.json_keys()
    for command, keys in recorded(release, "json_keys").items():
        assert set(keys) <= set(today[command]), command


@each_pickle
@pytest.mark.filterwarnings("ignore:.*never or seldom saw")  # the first release did not warn
def test_a_pickle_opens_whole(path):
    loaded = load(path)
    then = recorded(path.parent, "answers")[path.stem]
    assert_holds(programs.answers(loaded), then, 1e-11, path.stem)
    assert type(loaded).__name__ in repr(loaded)
    assert_holds(programs.answers(pickle.loads(pickle.dumps(loaded))), then, 1e-11, path.stem)
    if hasattr(loaded, "get_params"):
        assert clone(loaded).get_params().keys() == loaded.get_params().keys()


@pytest.mark.parametrize("path", MODEL_FILES, ids=lambda p: f"{p.parents[1].name}-{p.stem}")
def test_a_model_file_predicts_as_it_did(path):
    release = path.parents[1]
    now = programs.predictions(path, release / "new_rows.csv")
    assert_holds(now, recorded(release, "predictions")[path.stem], 1e-11, path.stem)


@pytest.mark.parametrize("path", SUMMARIES, ids=lambda path: path.parent.name)
def test_a_summary_file_opens_whole(path):
    then = recorded(path.parent, "answers")["summarize"]
    assert_holds(programs.answers(rs.Summary.load(path)), then, 1e-11, "summary")


@each_pickle
def test_a_program_gives_the_same_answers(path):
    then = recorded(path.parent, "answers")[path.stem]
    now = programs.answers(programs.run_program(path.stem))
    if path.stem == "TableEncoder":  # a new encoder may keep levels that the release pooled
        then = {key: value for key, value in then.items() if not key.endswith("()")}
    assert_holds(now, then, 1e-5, path.stem, then if path.stem in SIMULATED else EFFORT)


def test_pickles_open_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; [pickle.load(open(path, 'rb')) for path in sys.argv[1:]]"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code, *PICKLES], env=environment, check=True)
