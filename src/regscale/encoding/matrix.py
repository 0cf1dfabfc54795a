"""Encoding rows, and laying them out as a dense or a sparse matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale.data.types import Floats, Indices
from regscale.encoding.columns import Column, width
from regscale.encoding.doubts import MISSING, Tally
from regscale.encoding.levels import level_places
from regscale.encoding.seasons import season_places
from regscale.encoding.values import read_values, within_fence, without_far_codes
from regscale.encoding.words import word_scores
from regscale.readers.cells import Cells

_DENSE_BYTES, _SPARSE_BYTES = 8, 12  # for each entry
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """A matrix in which each row has a value in some columns, and a one in a few others."""

    shape: tuple[int, int]
    values: dict[int, Floats] = field(default_factory=dict)  # by column
    ones: list[Indices] = field(default_factory=list)  # for each row, a column or -1
    words: list[sparse.csr_array] = field(default_factory=list)  # the last columns

    def __getitem__(self, rows: slice | Indices) -> "EncodedRows":
        shape = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows), self.shape[1]
        values = {place: values[rows] for place, values in self.values.items()}
        ones, words = [places[rows] for places in self.ones], [each[rows] for each in self.words]
        return EncodedRows(shape, values, ones, words)

    def to_dense(self) -> Floats:
        """Return an array."""
        if self.words:
            return np.asarray(self.to_sparse().toarray(order="F"))
        X = np.zeros(self.shape, order="F")
        for place, values in self.values.items():
            X[:, place] = values
        for places in self.ones:
            rows = np.flatnonzero(places >= 0)
            X[rows, places[rows]] = 1
        return X

    def to_sparse(self) -> sparse.csr_array:
        """Return a sparse matrix without explicit zeros."""
        n_rows, n_entries = self.shape[0], len(self.values) + len(self.ones)
        index = np.int32 if n_rows * n_entries < 2**31 else np.int64
        data, places = np.empty((n_rows, n_entries)), np.empty((n_rows, n_entries), dtype=index)
        for entry, (place, values) in enumerate(self.values.items()):
            data[:, entry], places[:, entry] = values, place
        for entry, chosen in enumerate(self.ones, len(self.values)):
            data[:, entry], places[:, entry] = chosen >= 0, np.maximum(chosen, 0)
        starts = n_entries * np.arange(n_rows + 1, dtype=index)
        shape = n_rows, self.shape[1] - sum(each.shape[1] for each in self.words)
        X = sparse.csr_array((data.ravel(), places.ravel(), starts), shape)
        X.eliminate_zeros()
        X = sparse.csr_array(sparse.hstack([X, *self.words], "csr")) if self.words else X
        X.sort_indices()
        return X

    def dot(self, coefs: Floats) -> Floats:
        """Multiply by a vector, without forming the matrix."""
        total, padded = np.zeros(self.shape[0]), np.append(coefs, 0)
        for place, values in self.values.items():
            total += coefs[place] * values
        for places in self.ones:
            total += padded[places]
        if self.words:
            words = sparse.hstack(self.words, "csr")
            total += words @ coefs[-words.shape[1] :]
        return total

    def hashes(self) -> NDArray[np.uint64]:
        """Return a number for each row, which only equal rows are likely to share."""
        hashes = np.ones(self.shape[0], dtype=np.uint64)
        for entries in (*self.values.values(), *(places.astype(np.int64) for places in self.ones)):
            hashes = mix_hashes(hashes, entries)
        for words in self.words:
            hashes = mix_hashes(hashes, words @ np.sqrt(np.arange(2.0, words.shape[1] + 2)))
        return hashes


def mix_hashes(hashes: NDArray[np.uint64], entries: NDArray[Any]) -> NDArray[np.uint64]:
    """Return hashes of rows that have one more entry of eight bytes."""
    mixed = (hashes ^ entries.view(np.uint64)) * _MIXER
    mixed ^= mixed >> np.uint64(32)
    return mixed


def encode(
    columns: Sequence[Column], cells: Mapping[str, Cells], n_rows: int, tally: Tally
) -> EncodedRows:
    """Encode rows. Each row's result depends on that row alone. Text must come last."""
    rows, start = EncodedRows((n_rows, width(columns))), 0
    for column in columns:
        if column.kind == "text":
            rows.words.append(word_scores(column, cells[column.name]))
            continue
        if column.kind == "category":
            places, missing = level_places(column, cells[column.name], tally)
            rows.ones.append(np.where(places < 0, -1, start + places))
        else:
            values = read_values(column, cells[column.name], tally)
            values = without_far_codes(column, cells[column.name], values, tally)
            missing = np.isnan(values)
            held = within_fence(column, cells[column.name], values, tally)
            rows.values[start] = np.where(missing, column.fill, held) if missing.any() else held
            if column.calendar:
                days = values / 24 if column.kind == "time" else values
                for places in season_places(column.calendar, days):
                    rows.ones.append(np.where(places < 0, -1, start + 1 + places))
        start += column.width
        if column.indicator:
            rows.ones.append(np.where(missing, start - 1, -1))
        tally.count(MISSING, column.name, missing)
    return rows


def row_entries(columns: Sequence[Column]) -> int:
    """Return the most entries of a row that are not zero."""
    cycles = sum(len(c.cycles()) for c in columns)
    indicators = sum(column.indicator and column.kind != "category" for column in columns)
    return len(columns) + cycles + indicators


def row_bytes(columns: Sequence[Column]) -> tuple[int, int]:
    """Return the most that a row takes in a dense matrix, and in a sparse one."""
    return _DENSE_BYTES * width(columns), _SPARSE_BYTES * row_entries(columns) + 4
