"""Applying a learnt encoding to the rows of a table, and auditing what they hold."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.chunks import Chunk
from regscale.data.moments import SPARSE_PRODUCT_COST
from regscale.data.types import Floats, Indices
from regscale.encoding.columns import Column, width
from regscale.encoding.doubts import Tally
from regscale.encoding.matrix import EncodedRows, encode, row_bytes, row_entries
from regscale.readers.batch import Batch
from regscale.readers.cells import cells_of
from regscale.study.dependence.split import DefaultSplit
from regscale.study.outcome import Outcome
from regscale.study.table import diagnostics
from regscale.study.table.constraints import Constraints
from regscale.study.table.fences import SizeFence, hold_unless
from regscale.study.table.required import Required
from regscale.terms.ramps import Terms

_CHUNK_CELLS, _CACHED_CELLS, _FEWEST_CHUNK_ROWS = 2**20, 2**17, 2000
_TEXT_BYTES = 12 * 50  # a cell of fifty distinct words
_SMALL_BYTES = 2**20  # up to here the dense solvers are the quicker


@dataclass
class Audit:
    """What a pass over the rows met."""

    signatures: NDArray[np.uint64]  # for each one-hot column, the sum of its rows' hashes
    totals: diagnostics.Totals = field(default_factory=diagnostics.Totals)
    cells: Tally = field(default_factory=Tally)
    dropped_rows: Tally = field(default_factory=Tally)
    rows_read: int = 0
    rows_used: int = 0
    lowest_target: float = math.inf
    highest_target: float = -math.inf

    def update(self, later: "Audit") -> None:
        """Add the audit of later rows."""
        self.signatures += later.signatures
        self.totals.update(later.totals)
        self.cells.update(later.cells)
        self.dropped_rows.update(later.dropped_rows)
        self.rows_read += later.rows_read
        self.rows_used += later.rows_used
        self.lowest_target = min(self.lowest_target, later.lowest_target)
        self.highest_target = max(self.highest_target, later.highest_target)


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Encoded rows. ``others`` is as `Required.read` returns it."""

    X: EncodedRows
    y: Floats
    others: dict[str, NDArray[Any]]

    def __getitem__(self, rows: slice | Indices) -> "TrainingRows":
        others = {role: values[rows] for role, values in self.others.items()}
        return TrainingRows(self.X[rows], self.y[rows], others)


@dataclass(frozen=True)
class Recipe:
    """How rows are encoded. It holds no data, so it is cheap to send to a worker."""

    required: Required
    columns: tuple[Column, ...]
    dropped: dict[str, str]  # the reason, for each column left out
    doubts: tuple[str, ...]
    level_limit: int | None
    split: DefaultSplit | None
    possible_subject: str | None  # a column of repeated identifiers that the splits ignore
    hints: tuple[str, ...]
    leaks: dict[str, float]
    table_rows: int
    texts: tuple[Column, ...] = ()  # their words follow the encoded columns
    constraints: Constraints = field(default_factory=Constraints)
    size_fences: dict[str, SizeFence] = field(default_factory=dict)  # by role
    terms: Terms = field(default_factory=Terms.none)  # which follow those, in a pass

    @property
    def target(self) -> Column:
        """The column to predict."""
        return self.required.target

    @property
    def outcome(self) -> Outcome:
        """What the target is to a model."""
        return self.required.outcome

    @property
    def names(self) -> list[str]:
        """The columns that are read."""
        used = [column.name for column in (*self.columns, *self.texts)]
        splitting = self.split.names if self.split else []
        return list(dict.fromkeys(self.required.names + used + splitting))

    @property
    def has_own_splits(self) -> bool:
        """Whether groups or times take the place of shuffled folds."""
        return bool(self.split or self.required.group or self.required.time)

    @property
    def width(self) -> int:
        """Number of encoded columns."""
        return width(self.columns)

    @property
    def design_width(self) -> int:
        """Number of encoded columns, words and terms."""
        return self.width + width(self.texts) + len(self.terms)

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is not used, even as text."""
        used = {column.name for column in self.texts}
        return {name: reason for name, reason in self.dropped.items() if name not in used}

    @property
    def sources(self) -> Indices:
        """A label for each encoded column, which those that describe one thing share."""
        parts = [(column.name, part) for column in self.columns for part in column.parts()]
        labels = {part: label for label, part in enumerate(dict.fromkeys(parts))}
        return np.array([labels[part] for part in parts], dtype=np.intp)

    @property
    def blocks(self) -> Indices:
        """The place, among ``columns``, that each encoded column comes from."""
        return np.repeat(np.arange(len(self.columns)), [column.width for column in self.columns])

    @property
    def is_sparse(self) -> bool:
        """Whether a sparse matrix is the smaller, and the size matters."""
        dense_bytes, sparse_bytes = row_bytes(self.columns)
        is_large = self.table_rows * dense_bytes > _SMALL_BYTES
        return bool(self.texts) or (sparse_bytes < dense_bytes and is_large)

    @property
    def loaded_bytes(self) -> int:
        """The most that all the encoded rows take, with their targets."""
        words = _TEXT_BYTES * len(self.texts)
        return self.table_rows * (row_bytes(self.columns)[self.is_sparse] + 8 + words)

    def new_audit(self) -> Audit:
        """Return the audit of no rows."""
        return Audit(np.zeros(self.width + 1, np.uint64))

    def apply(self, batches: Iterable[Batch], audit: Audit) -> Iterator[TrainingRows]:
        """Encode the complete rows, noting in ``audit`` what was met."""
        for batch in batches:
            audit.rows_read += len(batch)
            complete, y, others = self.required.read(batch, audit.dropped_rows)
            if not len(y):
                continue
            batch = batch.take(complete)
            cells = cells_of(batch)
            rows = encode((*self.columns, *self.texts), cells, len(y), audit.cells)
            audit.rows_used += len(y)
            for role, fence in self.size_fences.items():
                others[role] = fence.hold(cells[fence.column.name], others[role], y, audit.cells)
            hashes = rows.hashes()
            for places in rows.ones:  # a place of -1 falls in the spare last entry
                np.add.at(audit.signatures, places, hashes)
            if self.split:
                others |= self.split.read(batch, hashes, y)
            audit.totals.add(y)
            audit.lowest_target = min(audit.lowest_target, y.min())
            audit.highest_target = max(audit.highest_target, y.max())
            exposure = self.size_fences.get("exposure")
            is_explained = exposure is not None and exposure.excludes(others["exposure"])
            y = hold_unless(is_explained, self.target, cells[self.target.name], y, audit.cells)
            yield TrainingRows(rows, y, others)

    @property
    def multiplies_sparse(self) -> bool:
        """Whether the moments of sparse rows are the quicker to find."""
        entries = row_entries(self.columns) + len(self.terms) + 50 * len(self.texts)
        return SPARSE_PRODUCT_COST * entries**2 < self.design_width**2

    def chunks(
        self, encoded: Iterable[TrainingRows], is_sparse: bool, in_cache: bool = False
    ) -> Iterator[Chunk]:
        """Lay out rows as ``(X, y, weights, offset)``."""
        most = max(_CHUNK_CELLS // self.design_width, 1)
        if in_cache:  # but with enough rows to pay for each column's work
            most = min(max(_CACHED_CELLS // self.design_width, _FEWEST_CHUNK_ROWS), most)
        for rows in encoded:
            step = len(rows.y) if is_sparse and not len(self.terms) else most
            for start in range(0, len(rows.y), step):
                part = rows[start : start + step]
                X, exposure = part.X, part.others.get("exposure")
                yield (
                    self.terms.append_to(X.to_sparse() if is_sparse else X.to_dense()),
                    part.y,
                    part.others.get("weight"),
                    None if exposure is None else np.log(exposure),
                )
