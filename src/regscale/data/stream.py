"""Rows that do not fit in memory, but can be read again and again."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from regscale._ext import blocks
from regscale.data.base import Data
from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.chunks import Chunk, check_chunk, locate_errors
from regscale.data.columns import Names
from regscale.data.dataset import Dataset, check_offset, join_rows
from regscale.data.labels import encode_labels
from regscale.data.types import Floats, Indices

Result = TypeVar("Result")
# Makes one pass: applies a function to each chunk (X, y, weights, offset) and the position of its
# first row, and merges the results with another. Either may be run again after a worker is lost.
Reducer: TypeAlias = Callable[[Callable[[Chunk, int], Any], Callable[..., Any]], Any]
HeldOut: TypeAlias = tuple[int, ...]  # the cells that a fit leaves out

_CHANCES = 2**30
_SAMPLED_ROWS, _SAMPLED_ENTRIES = 50_000, 2**20


@dataclass(frozen=True, eq=False)
class _Survey:
    """Sums over some rows, by cell and by distinct label (one, if y is a number)."""

    n_rows: int
    columns: Names | None
    cells: list[tuple[float, Floats, Floats]]  # weight, and the means and variances of (X, y)
    outcomes: dict[Any, Floats]  # each cell's rows, weight, and weighted sums of y and the offsets


class RowStream(Data):
    """Surveys the rows in one pass, and deals them at random into ``n_cells`` cells.

    Folds are made of cells. ``check`` sees each chunk of a numeric target; without it, y holds
    labels.
    """

    def __init__(
        self, reducer: Reducer, check: Callable[[Dataset], None] | None, n_cells: int, key: int
    ) -> None:
        self._reducer, self.n_cells, self._key = reducer, n_cells, key
        survey = reducer(partial(_survey, check, n_cells, key), _merge_surveys)
        if survey is None:
            raise ValueError("X has no rows, or sample_weight is zero for every row")
        self._n_rows, self.columns, self._cells = survey.n_rows, survey.columns, survey.cells
        self._weight, self.mean, self.variance = self.training(())
        self.classes, self._sums = None, np.array(list(survey.outcomes.values()))
        if check is None:
            codes, self.classes = encode_labels(list(survey.outcomes), len(self._sums))
            self._sums = self._sums[np.argsort(codes)]
        # Passes are dear, so solvers leave their solutions here for later ones to start from.
        self.solutions: dict[Hashable, dict[HeldOut, dict[float, Floats]]] = {}

    @property
    def n_rows(self) -> int:
        """Number of rows."""
        return int(self._n_rows)

    @property
    def n_columns(self) -> int:
        """Number of columns of X."""
        return len(self.mean)

    @property
    def weight(self) -> float:
        """Sum of the rows' weights."""
        return self._weight

    def deviations(self) -> Floats:
        """Return the standard deviation of each column, and last that of y."""
        return np.sqrt(_pool(self._cells)[2])

    def training(self, held_out: HeldOut) -> tuple[float, Floats, Floats]:
        """Return the weight, and the columns' means and variances, outside some cells."""
        weight, mean, variance = _pool([c for k, c in enumerate(self._cells) if k not in held_out])
        return weight, mean[:-1], variance[:-1]

    def count(self, held_out: HeldOut) -> int:
        """Count the rows with weight outside some cells."""
        return int(np.delete(self._sums, held_out, axis=1)[..., 0].sum())

    def outcomes(self, held_out: HeldOut = ()) -> Dataset:
        """Return a row for each outcome. Without an offset they have the null fit of all rows."""
        sums = np.delete(self._sums, held_out, axis=1).sum(axis=1)[:, 1:]
        weights: Floats = sums[:, 0]
        divisors: Floats = np.where(weights > 0, weights, 1)
        y, *offsets = sums[:, 1:].T / divisors
        offset = np.array(offsets) if len(offsets) > 1 else offsets[0] if offsets else None
        y = y if self.classes is None else np.arange(len(y), dtype=np.float64)
        return Dataset(np.zeros((len(y), 1)), y, weights, offset, None, self.classes)

    @cached_property
    def sample(self) -> Dataset:
        """A uniform sample of the rows, in memory. Taking it is one pass."""
        share = min(_SAMPLED_ENTRIES / self.n_columns, _SAMPLED_ROWS) / self.n_rows
        return join_rows(self.gather(_listed, share))

    def total(self, measure: Callable[[Dataset, Indices], Sequence[Floats]]) -> list[Floats]:
        """Add up, in one pass, the arrays that ``measure`` makes of each chunk and its cells."""
        task = partial(_measure, measure, self.classes, self.n_cells, self._key, 1.0)
        return list(self._reducer(task, _add))

    def gather(
        self, measure: Callable[[Dataset, Indices], list[Result]], share: float
    ) -> list[Result]:
        """Join, in one pass, the lists that ``measure`` makes of a random share of the rows."""
        task = partial(_measure, measure, self.classes, self.n_cells, self._key, share)
        return list(self._reducer(task, join_lists))


def sampled_rows(key: int, start: int, n_rows: int, share: float) -> Indices:
    """Choose each row with probability ``share``, by its position alone and apart from its cell."""
    draws = np.empty(n_rows, dtype=np.intp)
    blocks.deal(key ^ 1, start, 1, _CHANCES, draws)
    return np.flatnonzero(draws < share * _CHANCES)


def _listed(data: Dataset, cells: Indices) -> list[Dataset]:
    return [replace(data, X=data.X.toarray() if data.is_sparse else data.X)]


def join_lists(*parts: list[Result] | None) -> list[Result]:
    """Merge the results of a pass by keeping them all, in order."""
    return [entry for part in parts for entry in part or ()]


def _rows(
    chunk: Chunk, start: int, labels: bool, n_cells: int, key: int
) -> tuple[Dataset, Indices] | None:
    """Validate a chunk, and return its rows, if any has weight, with their cells."""
    X, y, weights, offset = chunk
    data = check_chunk((X, np.zeros(np.shape(y)[:1]) if labels else y, weights))
    if data is None or data.weight == 0:
        return None
    data = replace(data, offset=check_offset(offset, data.n_rows, None))
    if labels:
        codes, classes = encode_labels(y, data.n_rows)
        data = replace(data, y=codes, classes=classes)
    cells = np.empty(data.n_rows, dtype=np.intp)
    blocks.deal(key, start, 1, n_cells, cells)
    return data, cells


def _survey(
    check: Callable[[Dataset], None] | None, n_cells: int, key: int, chunk: Chunk, start: int
) -> _Survey | None:
    with locate_errors(start):
        if (found := _rows(chunk, start, check is None, n_cells, key)) is None:
            return None
        data, cells = found
        whole = _statistics(data)
        if check:
            check(data)
    weights, parts = data.shares() * data.weight, []
    for cell in range(n_cells):
        rows = np.flatnonzero((cells == cell) & (weights > 0))
        own = _statistics(data.take(rows)) if n_cells > 1 and rows.size else whole
        parts.append((float(weights[rows].sum()), *own))
    offsets = [] if data.offset is None else [data.offset]
    values = np.vstack([np.ones(len(cells)), data.y, *offsets])
    labels = [None] if data.classes is None else data.classes.tolist()
    places = cells if data.classes is None else n_cells * data.y.astype(np.intp) + cells
    sums = [
        np.bincount(places, each, len(labels) * n_cells)
        for each in (weights > 0, *(values * weights))
    ]
    by_label = np.array(sums, dtype=np.float64).T.reshape(len(labels), n_cells, -1)
    return _Survey(data.n_rows, data.columns, parts, dict(zip(labels, by_label, strict=True)))


def _statistics(data: Dataset) -> tuple[Floats, Floats]:
    """Return the means and variances of (X, y). Labels have no size, so theirs are zero."""
    columns, shares = column_statistics(data), data.shares()
    y = data.y * (data.classes is None)
    mean = weighted_mean(y, shares)
    return np.append(columns.mean, mean), np.append(columns.variance, shares @ (y - mean) ** 2)


def _merge_surveys(*parts: _Survey | None) -> _Survey | None:
    surveys = [part for part in parts if part is not None]
    if not surveys:
        return None
    outcomes: dict[Any, Floats] = {}
    for survey in surveys:
        outcomes |= {
            label: outcomes.get(label, 0) + sums for label, sums in survey.outcomes.items()
        }
    cells = [_pool(cell) for cell in zip(*(survey.cells for survey in surveys), strict=True)]
    return _Survey(sum(survey.n_rows for survey in surveys), surveys[0].columns, cells, outcomes)


def _pool(parts: Sequence[tuple[float, Floats, Floats]]) -> tuple[float, Floats, Floats]:
    weights, means, variances = map(np.array, zip(*parts, strict=True))
    shares = weights / (weights.sum() or 1)
    mean = weighted_mean(means, shares)
    return float(weights.sum()), mean, shares @ (variances + (means - mean) ** 2)


def _measure(
    measure: Callable[[Dataset, Indices], Result],
    classes: Any,
    n_cells: int,
    key: int,
    share: float,
    chunk: Chunk,
    start: int,
) -> Result | None:
    if (found := _rows(chunk, start, classes is not None, n_cells, key)) is None:
        return None
    data, cells = found
    if classes is not None:
        place = {label: code for code, label in enumerate(classes.tolist())}
        codes = [place.get(label) for label in np.asarray(data.classes).tolist()]
        if None in codes:
            raise ValueError("y has a class that it lacked before: it changed while being read")
        data = replace(data, y=np.array(codes, float)[data.y.astype(np.intp)], classes=classes)
    if share < 1:
        rows = sampled_rows(key, start, data.n_rows, share)
        data, cells = data.take(rows), cells[rows]
    return measure(data, cells)


def _add(*parts: Sequence[Floats] | None) -> list[Floats] | None:
    with np.errstate(over="ignore", invalid="ignore"):
        return [np.sum(arrays, axis=0) for arrays in zip(*filter(None, parts), strict=True)] or None
