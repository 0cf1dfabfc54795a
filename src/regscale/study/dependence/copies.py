"""Rows that repeat more often than chance allows, and rows that count the others."""

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats
from regscale.encoding.matrix import EncodedRows, mix_hashes

# Of the rows. Fewer copies hardly move the risk, and without a column of nearly all distinct
# values, rows coincide where their commonest values go together.
_MANY_COPIES, _MANY_COINCIDENCES = 0.03, 0.15
_FEWEST_PAIRS = 5


def has_copies(rows: EncodedRows, y: Floats) -> bool:
    """Whether whole rows repeat, over twice as often as columns of few values would by chance."""
    hashes, rng = rows.hashes(), np.random.default_rng(0)
    share = _repeated_share(mix_hashes(hashes, y))
    if share < _MANY_COPIES:
        return False
    most_distinct = max(len(np.unique(values)) for values in (y, *rows.values.values()))
    margin = _MANY_COPIES if most_distinct > 0.8 * (1 - share) * len(y) else _MANY_COINCIDENCES
    if len(np.unique(y)) ** 2 > len(y):
        by_chance = _repeated_share(mix_hashes(hashes, rng.permutation(y)))
    else:  # a target of few values may repeat whenever the columns do, so those are shuffled
        entries = [*rows.values.values(), *(places.astype(np.int64) for places in rows.ones)]
        order, mixed = rng.permutation(len(y)), np.ones(len(y), dtype=np.uint64)
        for place, values in enumerate(entries):  # in two halves, to keep related columns together
            mixed = mix_hashes(mixed, values[order] if 2 * place < len(entries) else values)
        by_chance = _repeated_share(mixed)
    return share >= margin + min(2 * by_chance, (1 + by_chance) / 2)


def counts_outcomes(rows: EncodedRows, y: Floats) -> bool:
    """Whether rows with equal columns avoid each other's target, as in a table of counts.

    Among independent rows, such pairs agree at least as often as any two.
    """
    hashes = rows.hashes()
    by_chance = _pairs(hashes) * _pairs(y) / (len(y) * (len(y) - 1) / 2)
    agreeing = _pairs(mix_hashes(hashes, y))
    return by_chance >= _FEWEST_PAIRS and bool(agreeing < by_chance - 1.5 * np.sqrt(by_chance))


def _repeated_share(hashes: NDArray[np.uint64]) -> float:
    return 1 - len(np.unique(hashes)) / len(hashes)


def _pairs(values: Floats | NDArray[np.uint64]) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1.0) / 2)
