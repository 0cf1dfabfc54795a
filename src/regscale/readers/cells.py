"""The cells of one column, with each distinct text held once."""

import string
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from regscale.data.types import Floats, Indices, Mask
from regscale.readers.batch import MIXED, Batch, as_text, nulled
from regscale.readers.conversion import Array, to_numpy

_NO_VALUE = ("", "?", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n")
_NOT_KNOWN = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "missing")
_LETTERED = tuple(f".{letter}" for letter in f"{string.ascii_lowercase}_")  # of Stata and SAS
MISSING = frozenset(_NO_VALUE + _NOT_KNOWN + _LETTERED)


@dataclass(frozen=True, eq=False)
class Distinct:
    """Row ``i`` holds ``texts[codes[i]]``, or nothing if its code is -1."""

    codes: Indices
    texts: list[str]

    @classmethod
    def of(cls, array: Array) -> "Distinct":
        """Tidy a column, merging the values that differ only in spacing or Unicode form."""
        codes, values = factorize(array.field("text") if array.type == MIXED else array)
        places: dict[str, int] = {}
        merged = [
            places.setdefault(text, len(places)) if (text := _canonical(value or "")) else -1
            for value in as_text(values).to_pylist()
        ]
        return cls(np.array([*merged, -1], dtype=np.intp)[codes], list(places))

    def without_missing(self) -> "Distinct":
        """Take the words for a missing value as empty cells."""
        kept = np.array([not is_missing(text) for text in self.texts] + [False])
        texts = [text for text, keep in zip(self.texts, kept, strict=False) if keep]
        return Distinct(np.where(kept, np.cumsum(kept) - 1, -1)[self.codes], texts)

    def rows(self, chosen: list[bool] | Mask) -> Mask:
        """Mark the rows that hold one of the chosen texts."""
        marks: Mask = np.append(np.asarray(chosen, dtype=bool), False)
        return marks[self.codes]


@dataclass(frozen=True, eq=False)
class Cells:
    """A column of a batch. With ``counts``, each row stands for that many rows of the table."""

    batch: Batch
    name: str
    counts: Indices | None = None
    plain: dict[str, Floats] = field(default_factory=dict)  # the numbers read, by decimal mark

    def __len__(self) -> int:
        return len(self.batch)

    @cached_property
    def array(self) -> Array:
        """The cells as they were read."""
        return self.batch.column(self.name)

    @cached_property
    def distinct(self) -> Distinct:
        """The cells as tidy text."""
        return Distinct.of(self.array)

    @cached_property
    def written(self) -> Array:
        """The cells that are not typed numbers, as text. The others are null."""
        if self.array.type != MIXED:
            return as_text(self.array)
        return nulled(self.array.field("text"), self.array.field("number").is_valid())

    @property
    def n_rows(self) -> int:
        """Number of rows of the table that the cells stand for."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def count(self, distinct: Distinct) -> Indices:
        """Count the rows that hold each text."""
        totals = np.bincount(distinct.codes + 1, self.counts, len(distinct.texts) + 1)
        return totals[1:].astype(np.intp)

    def take(self, rows: Indices) -> "Cells":
        """Keep the cells at the given rising positions."""
        if len(rows) == len(self):
            return self
        return replace(
            self,
            batch=self.batch.select([self.name]).take(rows),
            counts=None if self.counts is None else self.counts[rows],
            plain={mark: values[rows] for mark, values in self.plain.items()},
        )

    def locate(self, row: int) -> str:
        """Say where a cell is and what it holds."""
        text = as_text(self.array[row : row + 1])[0].as_py() or ""
        return f"{self.batch.where(row)}, column {self.name!r}: {text[:40]!r}"


def cells_of(batch: Batch) -> dict[str, Cells]:
    """Return each column of a batch, by name."""
    return {name: Cells(batch, name) for name in batch.names}


def factorize(array: Array) -> tuple[Indices, Array]:
    """Return each cell's place among the distinct values, or -1 for a null, and those values."""
    if pa.types.is_dictionary(array.type):
        codes, used = factorize(array.indices)
        return codes, array.dictionary.take(used)
    encoded = array.dictionary_encode()
    return to_numpy(encoded.indices, -1).astype(np.intp), encoded.dictionary


def raw_text(array: Array) -> bytes:
    """Return the bytes of a column of text end to end, to search them all at once."""
    _, offsets, data = array.buffers()
    if not len(array) or data is None:
        return b""
    ends = np.frombuffer(offsets, dtype=np.int32, count=array.offset + len(array) + 1)
    return bytes(memoryview(data)[ends[array.offset] : ends[-1]])


def tidy(text: str) -> str:
    """Normalise Unicode and spacing, so that text which looks the same is the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def is_missing(text: str) -> bool:
    """Whether a tidy text is one of the ways to write a missing value."""
    return text.lower() in MISSING


def _canonical(text: str) -> str:
    text = tidy(text)
    if text.endswith(".0") and text[:-2].isdigit():
        return text[:-2]  # a code stays the same when a missing value turns its column to floats
    return lower if (lower := text.lower()) in ("true", "false") else text
