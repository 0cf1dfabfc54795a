"""The cells of one column as tidy text, each distinct value held once."""

import unicodedata
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from regscale.data.types import Indices

# A column of any dtype. Its index says where each cell is: ("sales.csv, line", 7).
Series: TypeAlias = "pd.Series[Any]"

_NO_VALUE = ("", "?", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n")
_NOT_KNOWN = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "missing")
MISSING = frozenset(_NO_VALUE + _NOT_KNOWN)
USUAL_MISSING = ["", "NA", "NaN", "nan"]  # which the quick routes for plain numbers allow
_LONGEST_MISSING = max(map(len, MISSING))


@dataclass(frozen=True, eq=False)
class Cells:
    """Row ``i`` holds ``texts[codes[i]]``, or is missing if its code is -1."""

    codes: Indices
    texts: list[str]

    @classmethod
    def of(cls, column: Series) -> "Cells":
        """Tidy a column, merging the values that differ only in spacing or Unicode form."""
        try:
            codes, values = pd.factorize(column)
        except TypeError:  # lists and dictionaries cannot be hashed
            codes, values = pd.factorize(column.map(str))
        merged, texts = pd.factorize(np.array([_text(v) for v in values.tolist()], dtype=object))
        return cls(np.append(merged, -1)[codes], texts.tolist())

    def counts(self) -> Indices:
        """Count the rows that hold each text."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))


def tidy(text: str) -> str:
    """Normalise Unicode and spacing, so that text which looks the same is the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def locate(column: Series, row: int) -> str:
    """Say where a cell is and what it holds."""
    label, number = column.index[row]
    return f"{label} {number}, column {column.name!r}: {str(column.iloc[row])[:40]!r}"


def _text(value: object) -> str | None:
    text = tidy(str(value))
    if text.endswith(".0") and text[:-2].isdigit():
        return text[:-2]  # a code stays the same when a missing value turns its column to floats
    if len(text) > _LONGEST_MISSING:
        return text
    lower = text.lower()
    return None if lower in MISSING else lower if lower in ("true", "false") else text
