"""The command line's handling of columns, as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from regscale.data.row_order import prepare_to_load
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_count, check_flag
from regscale.encoding.conventions import Conventions
from regscale.encoding.doubts import AmbiguousCellError, Tally, as_arguments
from regscale.encoding.inference import EncodingOptions, learn_encoding, read_as
from regscale.encoding.matrix import encode
from regscale.estimators.base import Estimator
from regscale.readers.cells import cells_of
from regscale.readers.frames import as_frame, column_labels, read_frame
from regscale.readers.headings import without_headings
from regscale.readers.names import find_names, listing, unique_names
from regscale.runtime.warnings import warn

_DENSE_CELLS = 250_000_000  # 2 GB


class TableEncoder(TransformerMixin, Estimator):  # type: ignore[misc]
    """Turn a table of numbers, dates, categories and gaps into a matrix of floats.

    Categories are one-hot encoded, with a column for every level. Missing numbers get the median
    and an indicator. Dates become days since 1970. Identifiers, free text and constant columns
    are dropped. A number far outside the bulk of its column in ``fit`` is pulled back to that
    bulk's edge, with a warning. The target is never looked at. It takes pandas, Polars and Arrow
    tables.

    Parameters
    ----------
    categorical : sequence of str
        Columns to one-hot encode even if they hold numbers.
    keep : sequence of str
        Columns to use as they are: with no fence, even if they look like identifiers, and as
        numbers if they look like codes.
    decimal : {".", ","} or None
        The decimal mark of texts such as ``"1,234"``, where their column does not show it.
    dayfirst : bool or None
        Whether ``"01/02/2024"`` is in February, where its column does not show it.
    century : int or None
        The earliest year that two digits can mean. By default the column's years decide.
    min_count : int
        Levels with fewer rows share one column.
    max_levels : int or None
        All but this many of a column's most common levels share one column. By default that
        happens, with a warning, only past 10,000 columns or 2 GB of dense output.
    calendar : bool
        Add each date's weekday, month and hour, where the dates span two such cycles.
    words : bool
        Turn free text into TF-IDF columns, which come last, in place of dropping it.
    sparse_output : bool
        Return a CSR array.

    Attributes
    ----------
    kinds_ : dict
        ``"number"``, ``"date"``, ``"time"``, ``"category"`` or ``"text"`` for each column used.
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
        century: int | None = None,
        min_count: int = 1,
        max_levels: int | None = None,
        calendar: bool = True,
        words: bool = False,
        sparse_output: bool = False,
    ) -> None:
        self.categorical = categorical
        self.keep = keep
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.century = century
        self.min_count = min_count
        self.max_levels = max_levels
        self.calendar = calendar
        self.words = words
        self.sparse_output = sparse_output

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Learn the encoding from a data frame, or from an array with columns x0, x1 and so on."""
        conventions, frame = self._conventions(), self._frame(X, reset=True)
        if 0 in frame.shape:
            raise ValueError(f"X must have rows and columns, got shape {frame.shape}")
        names, n_rows = self._input_names(), len(frame)
        options, doubts = self._options(names, n_rows), Tally()
        cells = cells_of(without_headings(read_frame(frame, range(len(names)), names))[0])
        with _naming_the_option():
            columns = read_as(cells, conventions, options, doubts)
            encoding = learn_encoding(list(columns.values()), cells, n_rows, options)
        self._columns = encoding.columns + (encoding.texts if self.words else [])
        self.kinds_ = {column.name: column.kind for column in self._columns}
        self.dropped_ = {n: why for n, why in encoding.dropped.items() if n not in self.kinds_}
        doubts.update(encoding.doubts)
        for message in doubts.messages(as_arguments):
            warn(message)
        if limit := encoding.level_limit:
            warn(
                f"to stay near {options.max_width:,} columns, the levels past the {limit:,} most "
                f"common were pooled in {listing([c.name for c in self._columns if c.pooled])}; "
                "set max_levels, and sparse_output=True to save memory"
            )
        return self

    def transform(self, X: Matrix) -> Floats | sparse.csr_array:
        """Encode rows. A data frame's columns are matched by name, and spare ones are ignored."""
        check_is_fitted(self)
        frame = as_frame(X)
        if frame is not None and hasattr(self, "feature_names_in_"):
            names = unique_names(column_labels(frame))
        else:
            frame, names = self._frame(X, reset=False), self._input_names()
        places = {name: place for place, name in enumerate(names)}
        found = [places[name] for name in find_names(self.kinds_, names, "X")]
        cells, tally = cells_of(read_frame(frame, found, list(self.kinds_))), Tally()
        with _naming_the_option():
            rows = encode(self._columns, cells, len(frame), tally)
        for message in tally.messages(as_arguments):
            warn(message)
        return rows.to_sparse() if self.sparse_output else rows.to_dense()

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"calendar": False} | state)  # as before the option existed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _conventions(self) -> Conventions:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.', ',' or None, got {self.decimal!r}")
        dayfirst = None if self.dayfirst is None else check_flag(self.dayfirst, "dayfirst")
        century = None if self.century is None else check_count(self.century, "century")
        if century is not None and not 1000 <= century <= 2900:
            raise ValueError(f"century must be a year such as 1930, got {century}")
        return Conventions(self.decimal, dayfirst, century=century)

    def _options(self, names: Sequence[str], n_rows: int) -> EncodingOptions:
        categorical, keep = (
            find_names([given] if isinstance(given, str) else given, names, "X")
            for given in (self.categorical, self.keep)
        )
        max_width = EncodingOptions.max_width
        if not check_flag(self.sparse_output, "sparse_output"):
            max_width = min(max_width, _DENSE_CELLS // n_rows)
        return EncodingOptions(
            categorical,
            keep,
            check_count(self.min_count, "min_count"),
            None if self.max_levels is None else check_count(self.max_levels, "max_levels"),
            check_flag(self.calendar, "calendar"),
            check_flag(self.words, "words"),
            max_width,
        )

    def _input_names(self) -> tuple[str, ...]:
        default = (f"x{place}" for place in range(self.n_features_in_))
        return unique_names(getattr(self, "feature_names_in_", default))

    def _frame(self, X: Matrix, *, reset: bool) -> Any:
        frame = as_frame(X)
        if frame is None:
            prepare_to_load(X, "X")
            array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
            labels = list(X.columns) if hasattr(X, "columns") else None  # another library's table
            frame = pd.DataFrame(array, columns=labels)
        heading = (
            frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(columns=frame.column_names)
        )
        validate_data(self, heading, skip_check_array=True, reset=reset)
        return frame


@contextmanager
def _naming_the_option() -> Iterator[None]:
    try:
        yield
    except AmbiguousCellError as error:
        raise ValueError(f"{error}; set {as_arguments('')[error.option]}") from None
