"""Signs that a table's cross-validated error will be too hopeful."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats, Indices
from regscale.tables.encoding.columns import Column
from regscale.tables.encoding.doubts import Tally
from regscale.tables.encoding.recognition import CODE_NAME, FEW
from regscale.tables.encoding.values import read_values
from regscale.tables.readers.cells import Cells

_FEWEST_ROWS = 20  # below this, chance alone gives these patterns
_NEARLY_ALL = 0.98
_IN_ORDER = 0.95
_MANY_DUPLICATES = 0.05
_FINGERPRINTS = 200_000
_RANKED_ROWS = 5000  # enough to tell a correlation of 0.99 from one of 0.98
_TIME_NAME = re.compile(
    r"(?:^|[\W_])(?:date|datetime|time|timestamp|year|yr|month|week|day|period)(?:$|[\W_])",
    re.IGNORECASE,
)
_SUBJECT_NAME = re.compile(
    r"(?i:(?:^|[\W_])id|^(?:subject|patient|participant|person|respondent|customer|client|user"
    r"|household|student|employee|account)[ _.]?(?:id|no|number|name|code|key)?)$|[a-z](?:Id|ID)$"
)
_SERIAL = re.compile(r"[A-Za-z]+[-_]?[0-9]{2,}")


@dataclass
class Duplicates:
    """Estimates the share of repeated rows in bounded memory.

    Rows are sampled by a hash of their columns, so the copies of a row are kept or left together.
    """

    table_rows: int
    hashes: list[NDArray[np.uint64]] = field(default_factory=list)
    targets: list[Floats] = field(default_factory=list)
    held: int = 0

    def add(self, hashes: NDArray[np.uint64], y: Floats) -> None:
        """Take note of some rows, by the hashes of their columns."""
        kept = hashes % np.uint64(1 + self.table_rows // _FINGERPRINTS) == 0
        self._hold(hashes[kept], y[kept])

    def update(self, later: "Duplicates") -> None:
        """Add what was noted of later rows."""
        for hashes, targets in zip(later.hashes, later.targets, strict=True):
            self._hold(hashes, targets)

    def share(self) -> float:
        """Return the share of rows that are copies, or zero unless they are many.

        Columns of few values repeat by chance, so a shuffled target gives the mark to exceed.
        """
        if self.held < _FEWEST_ROWS:
            return 0.0
        hashes, y = np.concatenate(self.hashes), np.concatenate(self.targets)
        share, by_chance = (
            (np.diff(np.sort(hashes ^ (target + 0.0).view(np.uint64))) == 0).sum() / len(y)
            for target in (y, np.random.default_rng(0).permutation(y))
        )
        return float(share) if share >= _MANY_DUPLICATES + 2 * by_chance else 0.0

    def _hold(self, hashes: NDArray[np.uint64], targets: Floats) -> None:
        if self.held < 5 * _FINGERPRINTS:  # a few patterns may account for most of a table
            self.hashes.append(hashes)
            self.targets.append(targets)
            self.held += len(hashes)


@dataclass
class Totals:
    """Notices a last row that is the sum of the others."""

    earlier: float = 0.0
    largest: float = 0.0
    last: float = 0.0

    def add(self, y: Floats) -> None:
        """Take note of some targets."""
        if len(y):
            rest = y[:-1]
            self.update(Totals(rest.sum(), np.abs(rest).max(initial=0), y[-1]))

    def update(self, later: "Totals") -> None:
        """Add what was noted of later rows."""
        self.earlier += self.last + later.earlier
        self.largest = max(self.largest, abs(self.last), later.largest)
        self.last = later.last

    def found(self) -> bool:
        """Whether the last target stands out, and is the sum to within rounding."""
        return abs(self.last) > self.largest and math.isclose(self.last, self.earlier, rel_tol=1e-3)


def time_order(columns: Sequence[Column], sample: Mapping[str, Cells]) -> str | None:
    """Return a column of dates or times that the rows are sorted by, or nearly so."""
    timed = [column for column in columns if column.kind == "date"]
    timed += [c for c in columns if c.kind == "number" and _TIME_NAME.search(c.name)]
    for column in timed:
        values = read_values(column, sample[column.name], Tally())
        values = values[~np.isnan(values)]
        if len(values) < _FEWEST_ROWS or values.min() == values.max():
            continue
        steps = np.diff(values)
        drift = _explained(_ranks(values), np.arange(len(values), dtype=np.float64))
        if (steps >= 0).all() or (steps <= 0).all() or drift > _IN_ORDER**2:
            return column.name
    return None


def repeated_subject(columns: Sequence[Column], sample: Mapping[str, Cells]) -> str | None:
    """Return a column that identifies people or things, most of which have several rows.

    Its name shows that, or serial labels such as P017, or numbers that count up in runs of rows.
    """
    for column in columns:
        cells, is_named = sample[column.name], _SUBJECT_NAME.search(column.name)
        if column.kind == "category":
            codes = cells.distinct.codes[cells.distinct.codes >= 0]
            is_place = CODE_NAME.search(column.name)
            is_serial = not is_place and all(map(_SERIAL.fullmatch, cells.distinct.texts))
        elif column.kind == "number" and not _TIME_NAME.search(column.name):
            codes = read_values(column, cells, Tally())  # type: ignore[assignment]
            is_serial = codes[0] == 1 and bool(np.isin(np.diff(codes), (0, 1)).all())
            codes = codes[~np.isnan(codes)]
        else:
            continue
        if is_named or is_serial:
            counts = np.unique(codes, return_counts=True)[1]
            if len(counts) > FEW and 2 * counts[counts > 1].sum() > len(cells):
                return column.name
    return None


def leaks(columns: Sequence[Column], sample: Mapping[str, Cells], y: Floats) -> dict[str, float]:
    """Return the columns that alone explain nearly all of ``y``, with the share of its variance."""
    if len(y) < _FEWEST_ROWS:
        return {}
    y = y / (np.abs(y).max() or 1)
    some = slice(None, None, 1 + len(y) // _RANKED_ROWS)
    shares = {}
    for column in columns:
        if column.kind == "category":
            shares[column.name] = _explained_by_levels(sample[column.name].distinct.codes + 1, y)
            continue
        x = read_values(column, sample[column.name], Tally())
        known = ~np.isnan(x)
        if 2 * np.count_nonzero(known) >= len(x):
            by_ranks = _explained_by_ranks(x[some][known[some]], y[some][known[some]])
            shares[column.name] = max(_explained(x[known], y[known]), by_ranks)
    return {name: share for name, share in shares.items() if share > _NEARLY_ALL}


def _explained_by_ranks(x: Floats, y: Floats) -> float:
    """Return the squared rank correlation, or zero where a glance shows it far below one."""
    half = len(x) // 2
    pairs = np.sign(x[:half] - x[half : 2 * half]) * np.sign(y[:half] - y[half : 2 * half])
    if min(np.count_nonzero(pairs > 0), np.count_nonzero(pairs < 0)) > half / 3:
        return 0.0
    return _explained(_ranks(x), _ranks(y))


def _ranks(values: Floats) -> Floats:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[codes])


def _explained_by_levels(codes: Indices, y: Floats) -> float:
    """Return the adjusted R² of the levels' means: a level of one row explains nothing."""
    counts = np.bincount(codes)
    spare_rows = len(y) - np.count_nonzero(counts)
    if spare_rows < _FEWEST_ROWS / 2 or y.min() == y.max():
        return 0.0
    residuals = y - (np.bincount(codes, y) / np.maximum(counts, 1))[codes]
    return float(1 - residuals @ residuals / spare_rows / y.var(ddof=1))


def _explained(x: Floats, y: Floats) -> float:
    """Return the squared correlation, or zero if there is none to speak of."""
    if len(x) < 2:
        return 0.0
    x, y = x - x.sum() / len(x), y - y.sum() / len(y)
    scale = float(x @ x) * float(y @ y)
    return min(float(x @ y) ** 2 / scale, 1.0) if scale else 0.0
