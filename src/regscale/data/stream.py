"""Rows that do not fit in memory, but can be read again and again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from regscale._ext import blocks
from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.chunks import Chunk, check_chunk, locate_errors
from regscale.data.columns import Names
from regscale.data.dataset import Dataset, check_offset
from regscale.data.labels import encode_labels
from regscale.data.types import Floats, Indices

Result = TypeVar("Result")
# Makes one pass: applies a function to each chunk (X, y, weights, offset) and the position of its
# first row, and merges the results with another. Either may be run again after a worker is lost.
Reducer: TypeAlias = Callable[[Callable[[Chunk, int], Any], Callable[..., Any]], Any]


@dataclass(frozen=True, eq=False)
class _Survey:
    """Sums over some rows, by fold and by distinct label (one, if y is a number)."""

    n_rows: int
    columns: Names | None
    folds: list[tuple[float, Floats, Floats]]  # weight, and the columns' means and variances
    outcomes: dict[Any, Floats]  # weight, and the weighted sums of y and of each offset


class RowStream:
    """Surveys the rows in one pass, and deals them at random into ``n_folds`` folds.

    ``check`` sees each chunk of a numeric target; without it, y holds labels.
    """

    def __init__(
        self, reducer: Reducer, check: Callable[[Dataset], None] | None, n_folds: int, key: int
    ) -> None:
        self._reducer, self.n_folds, self._key = reducer, n_folds, key
        survey = reducer(partial(_survey, check, n_folds, key), _merge_surveys)
        if survey is None:
            raise ValueError("X has no rows, or sample_weight is zero for every row")
        self.n_rows, self.columns, self._folds = survey.n_rows, survey.columns, survey.folds
        self.weight, self.mean, self.variance = _pool(self._folds)
        self.n_columns = len(self.mean)
        self.classes, count = None, len(survey.outcomes)
        if check is None:
            order, self.classes = encode_labels(list(survey.outcomes), count)
        sums = np.array(list(survey.outcomes.values()))
        means = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        offset = (
            means[:, 1:].T if means.shape[1] > 2 else means[:, 1] if means.shape[1] > 1 else None
        )
        y = means[:, 0] if check else order
        # One row for each outcome, which without an offset has the null fit of them all.
        self.outcomes = Dataset(np.zeros((count, 1)), y, sums[:, 0], offset, None, self.classes)

    def training(self, fold: int | None) -> tuple[float, Floats]:
        """Return the weight and the columns' variances of the rows outside a fold, or of all."""
        weight, _, variance = _pool([part for k, part in enumerate(self._folds) if k != fold])
        return weight, variance

    def total(self, measure: Callable[[Dataset, Indices], Sequence[Floats]]) -> list[Floats]:
        """Add up, in one pass, the arrays that ``measure`` makes of each chunk and its folds."""
        task = partial(_measure, measure, self.classes, self.n_folds, self._key)
        return list(self._reducer(task, _add))


def _rows(
    chunk: Chunk, start: int, labels: bool, n_folds: int, key: int
) -> tuple[Dataset, Indices] | None:
    """Validate a chunk, and return its rows that have weight, with their folds."""
    X, y, weights, offset = chunk
    data = check_chunk((X, np.zeros(np.shape(y)[:1]) if labels else y, weights))
    if data is None or data.weight == 0:
        return None
    data = replace(data, offset=check_offset(offset, data.n_rows, None))
    if labels:
        codes, classes = encode_labels(y, data.n_rows)
        data = replace(data, y=codes, classes=classes)
    folds = np.empty(data.n_rows, dtype=np.intp)
    blocks.deal(key, start, 1, n_folds, folds)
    return data, folds


def _survey(
    check: Callable[[Dataset], None] | None, n_folds: int, key: int, chunk: Chunk, start: int
) -> _Survey | None:
    with locate_errors(start):
        if (found := _rows(chunk, start, check is None, n_folds, key)) is None:
            return None
        data, folds = found
        whole = column_statistics(data)
        if check:
            check(data)
    weights, parts = data.shares() * data.weight, []
    for fold in range(n_folds):
        inside = replace(data, weights=weights * (folds == fold))
        statistics = column_statistics(inside) if n_folds > 1 and inside.weight else whole
        parts.append((inside.weight, statistics.mean, statistics.variance))
    values = np.vstack(
        [np.ones(data.n_rows), data.y, *([] if data.offset is None else [data.offset])]
    )
    outcomes = (
        {None: values @ weights}
        if data.classes is None
        else {
            label: values @ (weights * (data.y == code))
            for code, label in enumerate(data.classes.tolist())
        }
    )
    return _Survey(data.n_rows, data.columns, parts, outcomes)


def _merge_surveys(*parts: _Survey | None) -> _Survey | None:
    surveys = [part for part in parts if part is not None]
    if not surveys:
        return None
    outcomes: dict[Any, Floats] = {}
    for survey in surveys:
        outcomes |= {
            label: outcomes.get(label, 0) + sums for label, sums in survey.outcomes.items()
        }
    folds = [_pool(fold) for fold in zip(*(survey.folds for survey in surveys), strict=True)]
    return _Survey(sum(survey.n_rows for survey in surveys), surveys[0].columns, folds, outcomes)


def _pool(parts: Sequence[tuple[float, Floats, Floats]]) -> tuple[float, Floats, Floats]:
    weights, means, variances = map(np.array, zip(*parts, strict=True))
    shares = weights / (weights.sum() or 1)
    mean = weighted_mean(means, shares)
    return float(weights.sum()), mean, shares @ (variances + (means - mean) ** 2)


def _measure(
    measure: Callable[[Dataset, Indices], Sequence[Floats]],
    classes: Any,
    n_folds: int,
    key: int,
    chunk: Chunk,
    start: int,
) -> Sequence[Floats] | None:
    if (found := _rows(chunk, start, classes is not None, n_folds, key)) is None:
        return None
    data, folds = found
    if classes is not None:
        place = {label: code for code, label in enumerate(classes.tolist())}
        codes = [place.get(label) for label in np.asarray(data.classes).tolist()]
        if None in codes:
            raise ValueError("y has a class that it lacked before: it changed while being read")
        data = replace(data, y=np.array(codes, float)[data.y.astype(np.intp)], classes=classes)
    return measure(data, folds)


def _add(*parts: Sequence[Floats] | None) -> list[Floats] | None:
    with np.errstate(over="ignore", invalid="ignore"):
        return [np.sum(arrays, axis=0) for arrays in zip(*filter(None, parts), strict=True)] or None
