"""What the user chose, validated once and grouped by the layer that uses it."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from regscale.data.validation import check_choice, check_count, check_flag, check_number
from regscale.encoding.conventions import Conventions
from regscale.encoding.doubts import AmbiguousCellError, as_options
from regscale.encoding.inference import EncodingOptions
from regscale.models.table import MODELS, ModelKind
from regscale.readers.held import HeldTable
from regscale.readers.options import ReadOptions
from regscale.readers.table import Mapper, Table, open_table
from regscale.runtime.spelling import option
from regscale.selection.metrics import METRICS
from regscale.study.table.roles import Roles
from regscale.terms import AUTO, KINDS

Source: TypeAlias = str | HeldTable
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}  # names for those that are awkward to type


def check_source(data: Any) -> Source:
    """Return a path as text, or a data frame's cells."""
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data)
    from regscale.readers.frames import hold_frame  # pandas is slow to import

    return hold_frame(data)


@dataclass(frozen=True)
class Reading:
    """What settles an ambiguous file, number or date. None leaves it to be found out."""

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    century: int | None = None
    sheet: str | int | None = None
    header_line: int | None = None
    encoding: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        check_choice(self.decimal, "decimal", (None, ".", ","))
        check_choice(self.date_order, "date_order", (None, "dmy", "mdy"))
        check_flag(self.progress, "progress")
        if self.century is not None:
            check_count(self.century, "century", 1000, 2900)
        if self.header_line is not None:
            check_count(self.header_line, "header_line")
        mark = "," if self._mark is None else self._mark
        if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n':
            given = option("separator", self.separator)
            raise ValueError(f"{given} is not one punctuation mark, 'tab' or 'space'")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            given = option("encoding", self.encoding)
            raise ValueError(f"{given} is not a known encoding") from None

    @contextmanager
    def open(self, source: Source, options: ReadOptions, mapper: Mapper = map) -> Iterator[Table]:
        """Open a table. An ambiguous cell that the block meets names the option that settles it."""
        options = replace(
            options,
            separator=self._mark,
            header_line=self.header_line,
            encoding=self.encoding,
            sheet=None if self.sheet is None else str(self.sheet),
            progress=self.progress and mapper is map,
        )
        try:
            with open_table(source, options, mapper) as table:
                yield table
        except AmbiguousCellError as error:
            raise ValueError(f"{error}; give {as_options('')[error.option]}") from None

    def conventions(self, table: Table) -> Conventions:
        """Return what settles a table's ambiguous numbers and dates."""
        dayfirst = None if self.date_order is None else self.date_order == "dmy"
        return Conventions(
            self.decimal, dayfirst, table.point_is_usual, self.century, table.pointed
        )

    @property
    def _mark(self) -> str | None:
        if self.separator is None:
            return None
        return _SEPARATORS.get(self.separator, str(self.separator))


@dataclass(frozen=True)
class Modelling:
    """Which model is fitted, and how it is scored."""

    model: str
    l1_ratio: float | None
    metric: str | None
    standardize: bool
    seed: int
    terms: str
    estimator: Any = None  # or the yardstick's name; ``model`` then only says how to read the table

    def __post_init__(self) -> None:
        check_choice(self.model, "model", tuple(MODELS))
        check_choice(self.metric, "metric", (None, *METRICS))
        check_flag(self.standardize, "standardize")
        check_choice(self.terms, "terms", (*KINDS, AUTO))
        if self.kind.penalty.counts_columns and self.terms in KINDS[1:]:
            model, line = option("model", self.model), option("terms", KINDS[0])
            raise ValueError(f"{model} chooses among the columns themselves, so it needs {line}")
        if self.estimator is not None and (self.terms in KINDS[1:] or self.l1_ratio is not None):
            raise ValueError(
                f"{option('terms')} and {option('l1_ratio')} do not apply to {self.name}"
            )
        if self.l1_ratio is None:
            return
        check_number(self.l1_ratio, "l1_ratio", 0, 1)
        if not self.kind.mixes:
            first, *others = (name for name, kind in MODELS.items() if kind.mixes)
            mixing = " or ".join([option("model", first), *others])
            raise ValueError(f"{option('l1_ratio')} needs {mixing}, not {self.model}")

    @property
    def name(self) -> str:
        """What reports call the model."""
        given = self.model if self.estimator is None else self.estimator
        return given if isinstance(given, str) else type(given).__name__

    @property
    def is_linear(self) -> bool:
        """Whether the model gets the columns alone, with no curves, pairs or words."""
        is_fixed = self.estimator is not None or self.kind.penalty.counts_columns
        return self.terms == KINDS[0] or is_fixed

    @property
    def kind(self) -> ModelKind:
        """What the model's name stands for."""
        return MODELS[self.model]


@dataclass(frozen=True)
class Resources:
    """Where the work runs, and the bytes of memory that it may plan for."""

    threads: int
    memory: float
    stream: bool
    scheduler: str | None

    @property
    def must_stream(self) -> bool:
        """Whether the user asked for the rows to stay out of memory."""
        return bool(self.stream or self.scheduler)


@dataclass(frozen=True)
class Choices:
    """All of them."""

    roles: Roles
    encoding: EncodingOptions
    reading: Reading
    modelling: Modelling
    resources: Resources

    def with_modelling(self, **changes: Any) -> "Choices":
        """Return these choices with some fields of `Modelling` changed."""
        return replace(self, modelling=replace(self.modelling, **changes))
