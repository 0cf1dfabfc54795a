"""The command line's handling of columns, as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_flag
from regscale.runtime.warnings import warn
from regscale.tables.columns import Tally, encode
from regscale.tables.dates import AmbiguousDateError
from regscale.tables.inference import Conventions, learn_encoding, recognise, settle_spelling
from regscale.tables.names import find_names, unique_names
from regscale.tables.numbers import AmbiguousNumberError


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn a table of numbers, dates, categories and gaps into a matrix of floats.

    Categories are one-hot encoded, with a column for every level. Missing numbers get the
    median and an indicator. Dates become days since 1970. Identifiers, free text and constant
    columns are dropped. The target is never looked at.

    Parameters
    ----------
    categorical : sequence of str
        Columns to one-hot encode even if they hold numbers.
    keep : sequence of str
        Columns to use even if they look like identifiers.
    decimal : {".", ","} or None
        The decimal mark of texts such as ``"1,234"``, where their column does not show it.
    dayfirst : bool or None
        Whether ``"01/02/2024"`` is in February, where its column does not show it.

    Attributes
    ----------
    kinds_ : dict
        ``"number"``, ``"date"`` or ``"category"`` for each column that is used.
    dropped_ : dict
        The reason for each column that is not.
    """

    def __init__(
        self,
        *,
        categorical: Sequence[str] = (),
        keep: Sequence[str] = (),
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> None:
        self.categorical = categorical
        self.keep = keep
        self.decimal = decimal
        self.dayfirst = dayfirst

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Learn the encoding from a DataFrame, or from an array with columns x0, x1 and so on."""
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.', ',' or None, got {self.decimal!r}")
        dayfirst = None if self.dayfirst is None else check_flag(self.dayfirst, "dayfirst")
        frame = self._frame(X, reset=True)
        if 0 in frame.shape:
            raise ValueError(f"X must have rows and columns, got shape {frame.shape}")
        categorical, keep = (
            find_names([names] if isinstance(names, str) else names, list(frame.columns), "X")
            for names in (self.categorical, self.keep)
        )
        columns = recognise(frame, categorical)
        columns = settle_spelling(columns, frame, Conventions(self.decimal, dayfirst))
        with _naming_the_option():
            self._columns, self.dropped_ = learn_encoding(columns, frame, len(frame), keep)
        self.kinds_ = {column.name: column.kind for column in self._columns}
        return self

    def transform(self, X: Matrix) -> Floats:
        """Encode rows. A DataFrame's columns are matched by name, and spare ones are ignored."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            frame = _labelled(X, unique_names(X.columns))
            found = find_names(self.kinds_, list(frame.columns), "X")
            frame = frame[found].set_axis(list(self.kinds_), axis="columns")
        else:
            frame = self._frame(X, reset=False)
        tally = Tally()
        with _naming_the_option():
            encoded = encode(self._columns, frame, tally)
        for message in tally.unreadable(self._columns, "treated as missing"):
            warn(message)
        return encoded

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the encoded columns: ``area``, ``area (missing)``, ``town=Leeds``."""
        check_is_fitted(self)
        names = self._input_names()
        given = names if input_features is None else unique_names(np.asarray(input_features))
        if hasattr(self, "feature_names_in_") and given != names:
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(given) != len(names):
            raise ValueError(f"input_features should have length equal to {len(names)}")
        renamed = dict(zip(names, given, strict=True))
        outputs = [
            renamed[column.name] + output.removeprefix(column.name)
            for column in self._columns
            for output in column.outputs()
        ]
        return np.array(outputs, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _input_names(self) -> tuple[str, ...]:
        default = (f"x{place}" for place in range(self.n_features_in_))
        return unique_names(getattr(self, "feature_names_in_", default))

    def _frame(self, X: Matrix, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            table, X = X, check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
            if hasattr(table, "columns"):  # a table of another library
                X = pd.DataFrame(X, columns=list(table.columns))
        elif any(dtype.kind == "c" for dtype in X.dtypes):
            raise TypeError("X has a column of complex numbers")
        validate_data(self, X, skip_check_array=True, reset=reset)
        return _labelled(pd.DataFrame(X), self._input_names())


def _labelled(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product([["X, row"], range(len(frame))])
    return frame.set_axis(list(names), axis="columns").set_axis(rows, axis="index")


@contextmanager
def _naming_the_option() -> Iterator[None]:
    try:
        yield
    except AmbiguousNumberError as error:
        raise ValueError(f"{error}; set decimal='.' or decimal=','") from None
    except AmbiguousDateError as error:
        raise ValueError(f"{error}; set dayfirst=True or dayfirst=False") from None
