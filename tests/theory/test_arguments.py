"""What every function of the theory owes its caller."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regscale import theory

FUNCTIONS = [getattr(theory, name) for name in theory.__all__]
UFUNCS = [function for function in FUNCTIONS if function is not theory.l1_shared_strength]
OPTIONS = {"positive": "no", "log": "no", "n_jobs": 1.5}


def names(function):
    return [name for name in inspect.signature(function).parameters if name not in OPTIONS]


def call(function, **changed):
    return function(**dict.fromkeys(names(function), 2) | changed)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_bad_values_are_refused_by_name(function):
    for name in names(function):
        bad = [np.nan, [1, np.nan], -np.inf, "1", None, 1j]
        bad += [] if name == "strength" else [np.inf]
        bad += [] if name.startswith("theta") else [-1]
        bad += [0] if name in ("sigma", "n", "a", "b") else []
        for value in bad:
            with pytest.raises((TypeError, ValueError), match=rf"^{name} "):
                call(function, **{name: value})
    for name in OPTIONS.keys() & inspect.signature(function).parameters.keys():
        with pytest.raises(TypeError, match=name):
            call(function, **{name: OPTIONS[name]})


@pytest.mark.parametrize("function", UFUNCS)
def test_arguments_broadcast_and_are_left_unchanged(function):
    arrays = {}
    for axis, name in enumerate(names(function)):
        arrays[name] = np.array([1.0, 2.5]).reshape(-1, *[1] * axis)
        arrays[name].flags.writeable = False
    assert_allclose(function(**arrays), np.vectorize(function)(**arrays), 1e-15)
    assert isinstance(call(function), float)
    for name in names(function):
        assert call(function, **{name: np.ones((0, 3))}).shape == (0, 3)


@pytest.mark.parametrize("function", [f for f in UFUNCS if len(names(f)) > 1])
def test_mismatched_shapes_are_named(function):
    first, *_, last = names(function)
    with pytest.raises(ValueError, match=rf"{first} \(2,\), {last} \(3,\)"):
        call(function, **{first: [1, 2], last: [1, 2, 3]})


def test_scales_past_float64_are_refused():
    with pytest.raises(ValueError, match=r"theta .* too large"):
        theory.l1_risk(1, 1e300, 1e-300)
    with pytest.raises(ValueError, match=r"sigma / sqrt\(n\)"):
        theory.l2_risk(1, 1, 1e-300, n=1e300)
