"""Choosing among equally good lasso fits, where two levels mark the very same rows.

If training has one flight to Honolulu, and it is the only one of its airline, the lasso may give
its hours to either level. Rounding would decide, and new rows can tell the two apart.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats
from regscale.encoding.columns import Column


def break_ties(columns: Sequence[Column], coefs: Floats, signatures: NDArray[np.uint64]) -> Floats:
    """Give each shared effect to the column whose other levels have the largest effects.

    Equal ``signatures`` mark equal encoded columns. The training fit and the L1 norm do not change.
    """
    widths = [column.width for column in columns]
    owners = np.repeat(np.arange(len(columns)), widths)
    levels = np.flatnonzero(np.repeat([column.kind == "category" for column in columns], widths))
    _, groups, sizes = np.unique(signatures[levels], return_inverse=True, return_counts=True)
    alone = levels[sizes[groups] == 1]
    totals = np.bincount(owners[alone], np.abs(coefs[alone]), len(columns))
    typical = totals / np.maximum(np.bincount(owners[alone], minlength=len(columns)), 1)
    result = coefs.copy()
    for group in np.flatnonzero(sizes > 1):
        twins = levels[groups == group]
        result[twins] = 0
        result[twins[typical[owners[twins]].argmax()]] = coefs[twins].sum()
    return result
