import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from regscale import RegscaleWarning, TableEncoder


def encoded(frame, new=None, **options):
    encoder = TableEncoder(**options).fit(pd.DataFrame(frame)).set_output(transform="pandas")
    return encoder.transform(pd.DataFrame(frame if new is None else new))


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_level_is_kept():
    towns = {"town": ["b"] * 5 + ["a"] * 4 + ["rare", None]}
    with pytest.warns(RegscaleWarning, match="row 3, column 'town': 'new' is a level that"):
        result = encoded(towns, {"town": ["a", " b ", "rare", "new", "N/A"]})
    assert list(result) == ["town=a", "town=b", "town=rare", "town (missing)"]
    assert_array_equal(result, np.eye(5, 4)[[0, 1, 2, 4, 3]])


def test_two_levels_need_one_column():
    assert encoded({"pool": ["no"] * 3 + ["yes"] * 2}).to_dict("list") == {
        "pool=yes": [0, 0, 0, 1, 1]
    }


def test_missing_numbers_get_the_median_and_an_indicator():
    result = encoded({"x": [1.5, np.nan, 9, 2.5]})
    assert result.to_dict("list") == {"x": [1.5, 2.5, 9, 2.5], "x (missing)": [0, 1, 0, 0]}


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "1,234", "-7"], [1234.5, 1234, -7]),
        (["1.234,5", "1.234", ",5"], [1234.5, 1234, 0.5]),
        (["1\xa0234,5", "12 345 678", "1,5e3"], [1234.5, 12345678, 1500]),
        (["1'234.50", "12,34,567", "0.125"], [1234.5, 1234567, 0.125]),
        (["$1,234", "($5)", "-$2", "$-3", "4"], [1234, -5, -2, -3, 4]),
        (["12,5 €", "1.000 €", "\N{MINUS SIGN}3 €"], [12.5, 1000, -3]),
        (["45%", "7.5 %", "-1%"], [45, 7.5, -1]),
        (["12 kg", "3.5kg", "0"], [12, 3.5, 0]),
        (["950", "1.2k", "3M", "4.35K"], [950, 1200, 3e6, 4350]),
        (["$1.5M", "$2bn", "$700"], [1.5e6, 2e9, 700]),
        (["300K", "273.5K"], [300, 273.5]),
        (["339.00-", "1,404.50", "2.5 -"], [-339, 1404.5, -2.5]),
        ([" $(12.50)", " $-   ", "$ 1,200.00 ", "$ (3.00)"], [-12.5, 0, 1200, -3]),
        (["12,50- €", "- €", "(3,00) €", "4,00 €"], [-12.5, 0, -3, 4]),
        (["(5)%", "5%-", "\N{EN DASH}2%", "'-19%", "3%"], [-5, -5, -2, -19, 3]),
        (["\uff19\uff12\uff0e\uff18", "1e-3", "+2."], [92.8, 0.001, 2]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        ([decimal.Decimal("1.250"), decimal.Decimal("2.500")], [1.25, 2.5]),
        (np.array([1.234, "2,5", "1.000", 7], dtype=object), [1.234, 2.5, 1000, 7]),
        (pd.to_timedelta(["36h", "2D"]), [1.5, 2]),
    ],
)
def test_numbers_as_people_write_them(texts, values):
    assert encoded({"x": texts}).to_dict("list") == {"x": values}


@pytest.mark.parametrize(
    "stray", ["about 5", "#DIV/0!", "inf", "1e999", "1_000", "5 lb", "5%", "1.2.3", "1,23,4", "2²"]
)
def test_a_stray_cell_is_missing_and_is_named(stray):
    cells = [f"{value}.5" for value in range(30)]
    cells[7] = stray
    with pytest.warns(RegscaleWarning, match="row 7, column 'x'.* is not a number"):
        result = encoded({"x": cells})
    assert list(result) == ["x", "x (missing)"]
    assert np.flatnonzero(result["x (missing)"]).tolist() == [7]


def test_codes_with_a_common_word_are_levels():
    assert list(encoded({"kids": ["1", "2", "3+"] * 9})) == ["kids=1", "kids=2", "kids=3+"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-02-01", "2024-03-25"],
        ["2024/2/1", "2024/3/25"],
        ["01/02/2024", "25/03/2024"],
        ["2/1/24", "3/25/24"],
        ["01.02.2024", "25.03.2024"],
        ["1 Feb 2024", "25-MAR-24"],
        ["February 1st, 2024", "Mon, 25 Mar 2024"],
        ["2024-02-01T01:00:00+01:00", "2024-03-25T00:00:00Z"],
        ["2/1/2024 12:00 AM", "3/25/2024 0:00"],
        ["Thu Feb 01 2024 01:00:00 GMT+0100 (CET)", "Sun Mar 24 2024 19:00:00 GMT-0500"],
        ["2024-01-31 19:00:00 EST", "2024-03-24 20:00 EDT"],
        ["Thu Feb  1 00:00:00 UTC 2024", "Sun Mar 24 17:00:00 PDT 2024"],
        ["Feb-24", "25/03/24"],
        ["02/2024", "Mar 25, 2024 at 12:00 a.m."],
        [datetime.date(2024, 2, 1), datetime.date(2024, 3, 25)],
        pd.to_datetime(["2024-02-01", "2024-03-25"]),
        pd.to_datetime(["2024-02-01", "2024-03-25"], utc=True).tz_convert("Asia/Tokyo"),
    ],
)
def test_dates_become_days_since_1970(dates):
    epoch = datetime.date(1970, 1, 1)
    days = [(datetime.date(2024, *day) - epoch).days for day in [(2, 1), (3, 25)]]
    assert encoded({"day": dates}).to_dict("list") == {"day": days}


def test_what_reads_two_ways_is_refused_until_settled():
    with pytest.raises(ValueError, match=r"row 1, column 'x': '1,234' could .* set decimal"):
        encoded({"x": ["12", "1,234"]})
    assert encoded({"x": ["12", "1,234"]}, decimal=",")["x"].tolist() == [12, 1.234]
    dates = {"day": ["01/01/1970", "01/02/1970"]}
    with pytest.raises(ValueError, match=r"'01/02/1970' could .* set dayfirst"):
        encoded(dates)
    assert encoded(dates, dayfirst=True)["day"].tolist() == [0, 31]
    assert encoded(dates, dayfirst=False)["day"].tolist() == [0, 1]


def test_other_columns_settle_a_spelling():
    assert encoded({"x": ["1.234", "5"], "z": ["0,5", "1,25"]})["x"].tolist() == [1234, 5]


def test_dates_in_both_orders_are_refused():
    with pytest.raises(ValueError, match="day or the month"):
        encoded({"day": ["25/03/2024", "03/25/2024", "01/02/2024"]})


def test_useless_columns_are_dropped_with_a_reason():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "n": rng.permutation(50) + 1,
            "order_id": rng.choice(10**6, 50, replace=False),
            "code": [f"A{i}" for i in range(50)],
            "note": [f"called {'back' if i % 3 else 'off'} on day {i}" for i in range(50)],
            "weight": [f"{i} {'kg' if i % 2 else 'lb'}" for i in range(50)],
            "same": 1.0,
            "blank": np.nan,
            "year": np.arange(1970, 2020),
            "StoreID": rng.integers(3, size=50),
        }
    )
    with pytest.warns(RegscaleWarning, match="'weight': '0 lb' is not a number in kg.*left out"):
        encoder = TableEncoder().fit(frame)
    assert encoder.kinds_ == {"year": "number", "StoreID": "category"}
    assert encoder.dropped_ == {
        **dict.fromkeys(["n", "order_id", "code"], "identifier"),
        **{"note": "free text", "same": "constant", "blank": "empty"},
        "weight": "numbers mixed with text or other units",
    }
    assert "n" in TableEncoder(keep=["N"]).fit(frame[["n"]]).kinds_


def test_a_code_is_the_same_level_as_integer_float_or_text():
    for new in [2], [2.0], ["2"], ["2.0"]:
        result = encoded({"zip": [1, 2, 3] * 2}, {"zip": new}, categorical=["zip"])
        assert result.to_numpy().tolist() == [[0, 1, 0]]


def test_the_encoding_ignores_the_target_and_the_order_of_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"level": rng.zipf(1.3, 4000).astype(str), "x": rng.normal(size=4000)})
    frame["level"] = "L" + frame["level"]
    frame.loc[::7, "x"] = np.nan
    before = frame.copy()
    first = TableEncoder().fit(frame, rng.normal(size=4000)).transform(frame)
    assert_array_equal(TableEncoder().fit(frame.sort_values("level")).transform(frame), first)
    pd.testing.assert_frame_equal(frame, before)


def test_a_pickled_pipeline_matches_columns_by_name():
    frame = pd.DataFrame({"Size": [1.5, 2, 3, 5, 8, 9], "town": list("ababab")})
    y = 2 * frame["Size"] + 10 * (frame["town"] == "b")
    model = pickle.loads(
        pickle.dumps(make_pipeline(TableEncoder(), LinearRegression()).fit(frame, y))
    )
    assert_allclose(model.predict(pd.DataFrame({"spare": [0], "town": ["b"], "size ": [4]})), [18])
    with pytest.raises(ValueError, match="no column 'Size'; did you mean 'sizes'"):
        model.predict(pd.DataFrame({"town": ["b"], "sizes": [4]}))


def test_pooling_is_an_option_and_knows_rare_levels_from_unseen_ones():
    towns = {"town": list("aaaabbbccd")}
    for options in {"min_count": 3}, {"max_levels": 2}:
        result = encoded(towns, **options)
        assert list(result) == ["town=a", "town=b", "town (other)"]
        assert_array_equal(result, np.eye(3)[[0] * 4 + [1] * 3 + [2] * 3])
        with pytest.warns(RegscaleWarning, match="'e' is a level that training never saw"):
            assert_array_equal(encoded(towns, {"town": ["e"]}, **options), [[0, 0, 1]])


def test_only_a_table_past_the_limit_is_pooled_unasked():
    rows = np.arange(24_000)
    frame = pd.DataFrame({"few": rows % 300, "many": rows % 12_000}).map("L{}".format)
    with pytest.warns(RegscaleWarning, match="10,000 columns.* 9,699 most common .* in many;"):
        assert TableEncoder(sparse_output=True).fit_transform(frame).shape == (24_000, 10_000)


def test_sparse_output_is_the_dense_one():
    frame = pd.DataFrame({"a": ["x", "y", None, "z", "x"], "n": [0, 1.5, None, -2, 0]})
    result = TableEncoder(sparse_output=True).fit_transform(frame)
    assert_array_equal(result.toarray(), TableEncoder().fit_transform(frame))
    assert result.nnz == np.count_nonzero(result.toarray())


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_arrow_and_polars_tables_keep_their_types(convert):
    frame = pd.DataFrame(
        {
            "x": [1.234, None, 5.678, 2.5],
            "price": ["1,5", "2,25", "1.000", None],
            "grade": pd.Categorical(["1", "2", "3", "1"]),
            "day": pd.to_datetime(["1970-01-02", "1970-01-04", None, "1970-01-03"]),
            "ok": [True, False, True, True],
        }
    )
    encoder = TableEncoder().fit(convert(frame))
    assert_array_equal(encoder.feature_names_in_, frame.columns)
    expected = [
        [1.234, 0, 1.5, 0, 1, 0, 0, 1, 0, 1],
        [2.5, 1, 2.25, 0, 0, 1, 0, 3, 0, 0],
        [5.678, 0, 1000, 0, 0, 0, 1, 2, 1, 1],
        [2.5, 0, 2.25, 1, 1, 0, 0, 2, 0, 1],
    ]
    assert_array_equal(encoder.transform(convert(frame.iloc[:, ::-1])), expected)
    assert_array_equal(encoder.transform(frame), expected)


@pytest.mark.parametrize(
    "options",
    [{"min_count": 0}, {"max_levels": 1.5}, {"century": 30}, {"calendar": "yes"}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        encoded({"x": [1, 2]}, **options)
