"""Writing a table back as CSV, in its own conventions, with cells that stay inert text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regscale.encoding import numbers
from regscale.encoding.columns import Column
from regscale.encoding.values import typed_kind
from regscale.readers.amounts import CURRENCIES, parse_amount
from regscale.readers.batch import MIXED, as_text, is_numeric, spell_timestamps
from regscale.readers.cells import MISSING, cells_of, factorize, raw_text
from regscale.readers.conversion import Array
from regscale.readers.table import Table

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|\t")
_HARMLESS_UNIT = re.compile(rf"[\w%°/{CURRENCIES}]*")
_GLANCE = 200  # rows that show the decimal mark of a column which the model does not use
_NUMERALS = b"0123456789.,eE+-"
_PRINTABLE_ASCII = bytes(range(ord(" "), ord("~") + 1)).translate(None, b"=+-@")


@dataclass(frozen=True)
class CsvDialect:
    """A separator and a decimal mark."""

    separator: str
    decimal: str

    @classmethod
    def of(cls, table: Table, columns: Sequence[Column]) -> "CsvDialect":
        """Take a table's separator, and the decimal mark that its numbers have or would have."""
        spelled = [c for c in columns if c.kind == "number" and c.decimal]
        marks = {c.decimal for c in spelled if not c.decimal_assumed} or _shown_marks(table)
        if not marks and not table.point_is_usual:
            marks = {column.decimal for column in spelled}
        if marks != {","}:
            return cls(table.parts[0].file.separator, ".")
        return cls(";" if len(table.names) == 1 else table.parts[0].file.separator, ",")

    def header(self, names: Sequence[str]) -> bytes:
        """Return the line of names."""
        cells = self._text(pa.array(names, pa.string())).to_pylist()
        return f"{self.separator.join(cells)}\n".encode()

    def lines(self, columns: Sequence[Array], results: Iterable[NDArray[Any]]) -> bytes:
        """Return the input's cells as they were typed, followed by results. NaN is empty."""
        cells = [self._cells(column) for column in columns]
        cells += [self._cells(pa.array(values, from_pandas=True)) for values in results]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
        return raw_text(pc.binary_join_element_wise(*cells, self.separator))

    def _cells(self, array: Array) -> Array:
        if pa.types.is_timestamp(array.type):
            spelled = spell_timestamps(array, lambda moments: map(str, moments.astype(str)))
            return self._quoted(spelled.fill_null(""))
        if is_numeric(array):
            return self._numbers(array)
        return self._text(array.field("text") if array.type == MIXED else as_text(array))

    def _numbers(self, array: Array) -> Array:
        texts = array.cast(pa.string()).fill_null("")
        if self.decimal != ".":
            texts = pc.replace_substring(texts, ".", self.decimal)
        return self._quoted(texts)

    def _text(self, texts: Array) -> Array:
        texts = texts.fill_null("")
        if not _is_inert(texts):
            codes, distinct = factorize(texts)
            texts = pa.array(map(_inert, distinct.to_pylist()), pa.string()).take(codes)
        return self._quoted(texts)

    def _quoted(self, texts: Array) -> Array:
        special, text = f'"\n{self.separator}', raw_text(texts)
        rows = pc.equal(texts, "") if self.separator == " " else None  # a run of spaces is one
        for mark in special:
            if mark.encode() in text:
                found = pc.match_substring(texts, mark)
                rows = found if rows is None else pc.or_(rows, found)
        if rows is None:
            return texts
        escaped = pc.replace_substring(texts, '"', '""')
        return pc.if_else(rows, pc.binary_join_element_wise('"', escaped, '"', ""), texts)


def _shown_marks(table: Table) -> set[str | None]:
    """Return the decimal marks that the first rows show."""
    if table.n_rows == 0:
        return set()
    sample = table.sample(table.names)
    glance = cells_of(sample.take(np.arange(min(len(sample), _GLANCE)))).values()
    marks: set[str | None] = set()
    for cells in glance:
        if not typed_kind(cells) and numbers.has_marks(cells):
            _, texts, _ = numbers.other_texts(cells, numbers.plain_mark(cells))
            if all(map(parse_amount, texts.texts)):
                marks |= set(numbers.decimal_votes(cells))
    return marks


def _is_inert(texts: Array) -> bool:
    """Whether a glance at the whole column shows that no cell needs a change."""
    text = raw_text(texts)
    if not text.translate(None, _PRINTABLE_ASCII):
        return True
    if text.translate(None, _PRINTABLE_ASCII + b"+-"):
        return False
    signed = texts.filter(pc.or_(pc.starts_with(texts, "-"), pc.starts_with(texts, "+")))
    if raw_text(signed).translate(None, _NUMERALS):
        return False
    try:
        pc.replace_substring(signed, ",", ".").cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return b" " not in text or not pc.any(pc.starts_with(texts, " ")).as_py()


def _inert(text: str) -> str:
    """Keep a terminal from obeying a cell, and a spreadsheet from computing it."""
    if not text.isprintable():
        text = _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    if not _FORMULA.match(text) or text.lower() in MISSING:
        return text
    amount = parse_amount(text.strip(" "))
    is_number = amount and not amount.remark and _HARMLESS_UNIT.fullmatch(amount.unit)
    return text if is_number else f"'{text}"
