import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from regscale import RegscaleWarning, TableEncoder


def fitted(cells, name="x", **options):
    return TableEncoder(**options).fit(pd.DataFrame({name: cells}))


def outputs(cells, name="x", **options):
    return fitted(cells, name, **options).get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("levels", "typed"),
    [
        (["Bath", "Leeds", "York"], ["BATH", "leeds", "York."]),
        (["007", "010", "200"], ["7", "10.0", "0200"]),
        ([-1, 0, 1], ["-1.0", "0.00", "+1"]),
        ([-1.0, 0.5, 1.0], [-1, 0.5, 1]),
        (["+ve", "-ve", "=x"], ["'+ve", "'-ve", "'=x"]),
    ],
)
def test_a_level_typed_another_way_is_matched(levels, typed):
    encoder = fitted(levels * 2, categorical=["x"])
    assert_array_equal(encoder.transform(pd.DataFrame({"x": typed})), np.eye(3))


def test_levels_that_differ_only_in_case_stay_apart_and_are_named():
    genotypes = ["AA", "AA", "Aa", "aa", "aa", "aa"]
    with pytest.warns(RegscaleWarning, match=r"'Aa' is nearly 'aa'.*categorical=\['x'\]"):
        assert outputs(genotypes) == ["x=AA", "x=Aa", "x=aa"]
    with pytest.warns(RegscaleWarning, match="'aA' is a level that training never saw"):
        fitted(genotypes, categorical=["x"]).transform(pd.DataFrame({"x": ["aA"]}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "Brick", "Stone", ""], ["x=Brick", "x=None", "x=Stone", "x (missing)"]),
        (["None", "Brick", "Stone"], ["x=Brick", "x=None", "x=Stone"]),
        (["NA", "EU", "AS", None], ["x=AS", "x=EU", "x=NA", "x (missing)"]),
        (["NA", "Brick", "Stone"], ["x=Brick", "x=Stone", "x (missing)"]),
    ],
)
def test_a_word_for_missing_can_be_a_level(cells, expected):
    assert outputs(cells * 2) == expected
    rows = fitted(cells * 2).transform(pd.DataFrame({"x": cells}))
    assert_array_equal(rows @ rows.T, np.eye(len(cells)))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("zip", ["02110", "10001", "94105"]),
        ("Postal Code", [10001, 2110, 94105]),
        ("x", ["0606D", "1210D", "4401D"]),
    ],
)
def test_codes_are_levels(name, cells):
    assert outputs(cells * 2, name) == [f"{name}={cell}" for cell in cells]


def test_leading_zeros_elsewhere_are_named():
    stores = ["001", "002", "017"] * 2
    with pytest.warns(RegscaleWarning, match=r"'001' has a leading zero; read as a code; keep="):
        assert outputs(stores) == ["x=001", "x=002", "x=017"]
    assert outputs(stores, keep=["x"]) == ["x"]
    assert outputs(["01", "02", "11"] * 2, "month") == ["month"]
    with pytest.warns(RegscaleWarning, match="read as a number; categorical="):
        assert outputs([f"{3 * n:05}" for n in range(40)]) == ["x"]


def test_subtotals_among_the_rows_are_named():
    with pytest.warns(RegscaleWarning, match="row 8, column 'x': 'North Total' looks like"):
        fitted(["North"] * 8 + ["North Total"] + ["South"] * 8)
