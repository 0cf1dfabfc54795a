"""Column names, dates and text, in every kind of table and at every entry point."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from elastic_net_oracle import regression
from estimator_table import each_of, every_estimator
from numpy.testing import assert_allclose
from sklearn.base import clone, is_regressor

import regscale as rs

X, noisy = regression(0, 60, 3, noise=0.3)
y = np.round(np.abs(noisy)) % 3 + 1  # a number, a count and a class at once
COLUMNS = dict(zip("abc", X.T.copy(), strict=True))
TABLES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
each_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)

FUNCTIONS = {
    "lasso_path": rs.lasso_path,
    "enet_path": rs.enet_path,
    "ridge_path": rs.ridge_path,
    "huber_path": rs.huber_path,
    "cv_path": rs.cv_path,
    "sweep": rs.sweep,
    "forecast": lambda *data, **options: rs.forecast(*data, n=200, **options),
    "summarize": rs.summarize,
    "ElasticNet.path": rs.ElasticNet.path,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)

DAYS = np.arange(60).astype("timedelta64[D]").astype("timedelta64[ns]")
DATES = np.datetime64("2020-01-01", "ns") + DAYS
NOT_NUMBERS = {
    "dates or times": [DATES, DAYS, [datetime.date(2020, 1, 1 + k % 28) for k in range(60)]],
    "text": [[str(k) for k in range(60)]],
}


def spoilt_tables():
    """Yield the message expected, and a table with one column that is not numbers."""
    for held, columns in NOT_NUMBERS.items():
        for column in columns:
            for table in TABLES.values():
                yield f"'b' holds {held}.*TableEncoder", table(COLUMNS | {"b": column})
            rows = [[a, b, c] for (a, _, c), b in zip(X, column, strict=True)]
            yield f"1 holds {held}.*TableEncoder", rows
            yield f"1 holds {held}.*TableEncoder", np.array(rows, dtype=object)
    times = pd.DatetimeIndex(DATES)
    for column in (times.tz_localize("UTC"), times.to_period("D"), pd.Categorical(times)):
        yield "'b' holds dates", pd.DataFrame(COLUMNS | {"b": column})
    all_dates = np.column_stack([DATES] * 3)
    for whole in (all_dates, list(all_dates), pd.DataFrame(all_dates, columns=list("abc"))):
        yield "holds dates.*TableEncoder", whole


SPOILT = list(spoilt_tables())
TIMES = [DATES, DAYS, pd.Series(DAYS), pl.Series(DATES), np.array(list(DAYS), dtype=object)]


@every_estimator
@each_table
def test_names_are_kept_and_checked(estimator, table):
    fitted = clone(estimator).fit(table(COLUMNS), y)
    assert list(fitted.feature_names_in_) == list("abc")
    expected = clone(estimator).fit(X, y).predict(X)
    for other in TABLES.values():
        assert_allclose(fitted.predict(other(COLUMNS)), expected, atol=1e-6)
        with pytest.raises(ValueError, match="same order"):
            fitted.predict(other(dict(reversed(COLUMNS.items()))))


@each_of("Lasso", "ElasticNet", "Ridge", "LassoCV", "ElasticNetCV", "RidgeCV by folds")
@each_table
def test_a_summary_passes_on_its_names(estimator, table):
    fitted = clone(estimator).fit(rs.summarize(table(COLUMNS), y, random_state=0))
    assert list(fitted.feature_names_in_) == list("abc")
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(pd.DataFrame(COLUMNS)[list("cba")])
    assert not hasattr(fitted.fit(rs.summarize(X, y, random_state=0)), "feature_names_in_")


@pytest.mark.filterwarnings("error")
def test_numbered_columns_match_those_of_their_summary():
    frame = pd.DataFrame(X, columns=[2019, 2020, 2021])
    fitted = rs.Ridge().fit(rs.summarize(frame, y))
    assert_allclose(fitted.predict(frame), rs.Ridge().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(frame[[2021, 2020, 2019]])


@pytest.mark.parametrize("path", [rs.lasso_path, rs.enet_path, rs.ridge_path, rs.huber_path])
@each_table
def test_paths_keep_names(path, table):
    found = path(table(COLUMNS), y, alphas=[0.01]).to_frame()
    assert_allclose(found[list("abc")], path(X, y, alphas=[0.01]).coefs, atol=1e-6)


@every_estimator
def test_estimators_refuse_dates_and_text(estimator):
    fitted = clone(estimator).fit(X, y)
    for message, table in SPOILT:
        with pytest.raises(ValueError, match=message):
            clone(estimator).fit(table, y)
        with pytest.raises(ValueError, match=message):
            fitted.predict(table)


@each_function
def test_functions_refuse_dates_and_text(function):
    for message, table in SPOILT:
        with pytest.raises(TypeError, match=message):
            function(table, y)


@every_estimator
def test_estimators_refuse_times_as_target_or_weights(estimator):
    for times in TIMES:
        if is_regressor(estimator):
            with pytest.raises(TypeError, match=r"^y .*dates or times"):
                clone(estimator).fit(X, times)
        with pytest.raises(TypeError, match=r"^sample_weight .*dates or times"):
            clone(estimator).fit(X, y, times)


@each_function
def test_functions_refuse_times_as_target_or_weights(function):
    for times in TIMES:
        with pytest.raises(TypeError, match=r"^y .*dates or times"):
            function(X, times)
        with pytest.raises(TypeError, match=r"^sample_weight .*dates or times"):
            function(X, y, sample_weight=times)


def test_numbers_of_any_type_are_accepted():
    whole = np.round(10 * X[:, 0]).astype(int)
    columns = {"a": whole, "b": X[:, 1] > 0, "c": X[:, 2]}
    expected = rs.Ridge().fit(np.column_stack(list(columns.values())), y).coef_
    frame = pd.DataFrame(columns)
    for table in (
        pl.DataFrame(columns),
        pa.table(columns),
        frame.astype(object),
        frame.convert_dtypes(),
    ):
        assert_allclose(rs.Ridge().fit(table, y).coef_, expected)
        assert_allclose(rs.ridge_path(table, y, alphas=[1]).coefs[0], expected)


@pytest.mark.parametrize("fit", [rs.Lasso().fit, rs.lasso_path])
def test_rows_that_dask_has_sorted_are_refused(fit):
    frame = pd.DataFrame(COLUMNS | {"y": y}, index=np.arange(60)[::-1])
    sorted_by_dask = pytest.importorskip("dask.dataframe").from_pandas(
        frame[list("abc")], npartitions=2
    )
    with pytest.raises(ValueError, match="another order"):
        fit(sorted_by_dask, frame["y"])
    fit(sorted_by_dask, frame["y"].sort_index())
