"""Numbers such as -999 and 9999, which stand for a missing value."""

import re
from dataclasses import replace

import numpy as np

from regscale.data.types import Floats, Indices, Mask
from regscale.encoding.columns import Column
from regscale.encoding.fence import learn_fences

_CODE = re.compile(r"-?(?:9+[6-9]|7{3,}|8{3,})(?:\.9+)?|-9(?:\.9+)?|-32768")


def look_like_codes(values: Floats) -> Mask:
    """Mark the values that are spelled as such codes are."""
    distinct, places = np.unique(values, return_inverse=True)
    # A fraction may have been stored as float32.
    texts = (f"{value:.{7 if value % 1 else 15}g}" for value in distinct.tolist())
    found: Mask = np.array([bool(_CODE.fullmatch(text)) for text in texts], dtype=bool)
    return found[places]


def learn_codes(column: Column, values: Floats, counts: Indices | None) -> Column:
    """Note the codes that repeat far outside the other values, or below zero if they are not."""
    known = ~np.isnan(values)
    if (
        not known.any()
        or not look_like_codes(np.array([np.nanmin(values), np.nanmax(values)])).any()
    ):
        return column
    distinct, places = np.unique(values[known], return_inverse=True)
    rows = np.bincount(places, None if counts is None else counts[known])
    is_code = look_like_codes(distinct)
    if len(rest := distinct[~is_code]) < 2:
        return column
    width, fence = np.ptp(rest), learn_fences(values[known][~is_code[places]])[1]
    is_far = fence.widened(rest[0] - width, rest[-1] + width).excludes(distinct)
    is_far &= np.abs(distinct) > 1.5 * np.abs(rest).max()  # or 99 would be one among the nineties
    is_code &= is_far | ((distinct < 0) & (rest[0] >= 0))
    codes = distinct[is_code].tolist() if rows[is_code].max(initial=0) > 1 else []
    return replace(column, missing_codes=tuple(codes))
