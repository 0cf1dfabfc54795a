"""A learning curve from a file of sizes and risks."""

import re
from dataclasses import replace

import numpy as np

from regscale.encoding.doubts import Tally
from regscale.encoding.inference import EncodingOptions, read_as
from regscale.encoding.values import read_values
from regscale.encoding.vocabulary import words
from regscale.readers.cells import cells_of
from regscale.readers.names import listing
from regscale.readers.options import ReadOptions
from regscale.scaling.learning_curve import LearningCurve
from regscale.study.choices import Reading

_SIZE = re.compile(r"\b(?:sizes?|n|rows|samples|examples)\b")
_ERROR = re.compile(r"\b(?:se|sem|stderr|standard error)\b")
_SCORE = re.compile(r"\b(?:acc|accuracy|auc|r2|f1)\b")


def read_points(path: str, reading: Reading) -> LearningCurve:
    """Read columns of sizes, risks and perhaps standard errors: by name, or else in that order."""
    with reading.open(path, ReadOptions()) as table:
        names = list(table.names)
        if len(names) not in (2, 3) or not table.n_rows:
            raise ValueError(
                f"{table.label} must have rows of size, risk and perhaps risk_se; it has "
                f"{table.n_rows} rows of {listing(names)}"
            )
        names.sort(key=lambda n: bool(_ERROR.search(words(n))) - bool(_SIZE.search(words(n))))
        if _SCORE.search(words(names[1])):
            raise ValueError(
                f"{names[1]!r} is a score, and a risk falls as a model improves; give one less it"
            )
        cells, options = cells_of(table.sample(names)), EncodingOptions(keep=names)
        columns, found = read_as(cells, reading.conventions(table), options, Tally()), []
        for name in names:
            found.append(read_values(replace(columns[name], kind="number"), cells[name], Tally()))
            if (gaps := np.isnan(found[-1])).any():
                raise ValueError(f"{cells[name].locate(int(gaps.argmax()))} is not a finite number")
    return LearningCurve.from_points(*found)
