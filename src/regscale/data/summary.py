"""Moments of random blocks of rows, which stand for the rows in squared-loss work."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from regscale.data.base import Data
from regscale.data.moments import Moments, merge
from regscale.data.results import Result, describe
from regscale.data.summary_file import Levels, read_summary, write_summary
from regscale.data.types import Floats
from regscale.runtime.warnings import warn

# The smallest level of `Summary.blocks` holds this many rows, or this share of a small table.
_FIRST_LEVEL_ROWS, _FIRST_LEVEL_SHARE = 100, 1 / 8

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Data, Result):
    """All that squared-loss work needs to know about some rows. Made by `summarize`.

    Pass it in place of ``X, y`` to `lasso_path`, `enet_path`, `ridge_path`, `cv_path`, `sweep` or
    `forecast`.

    Attributes
    ----------
    n_rows, n_columns : int
        The shape of the X that it stands for.
    columns : tuple of str, or None
        The names of X's columns, if it had any.
    """

    # Moments of disjoint random blocks that together hold every row, as levels[level][slot].
    # Levels run from the smallest blocks to the largest. Each takes a fixed share of the rows,
    # whatever their number, so summaries merge block by block and the lowest levels are empty.
    levels: Levels
    keys: frozenset[int] = frozenset()  # what dealt the rows: one for each seed used
    columns: tuple[str, ...] | None = None
    classes = None

    @property
    def n_rows(self) -> int:
        """Number of rows summarised."""
        return sum(map(_count_rows, self.levels))

    @property
    def n_columns(self) -> int:
        """Number of columns of X."""
        return self.levels[0][0].n_columns

    @property
    def weight(self) -> float:
        """Sum of the rows' weights."""
        return sum(block.weight for level in self.levels for block in level)

    def whole(self) -> Moments:
        """Return the moments of all the rows."""
        return merge(block for level in self.levels for block in level)

    def deviations(self) -> Floats:
        """Return the standard deviation of each column, and last that of y."""
        return np.sqrt(self.whole().second_moments(centred=True).diagonal())

    @cached_property
    def blocks(self) -> Levels:
        """The levels, with those too small to be of use pooled into the first.

        Every level has the same number of slots, equal in expected size. A block may be empty.
        """
        enough = min(_FIRST_LEVEL_ROWS, _FIRST_LEVEL_SHARE * self.n_rows)
        pooled = 1 + sum(rows < enough for rows in accumulate(map(_count_rows, self.levels)))
        return (_merge_slots(self.levels[:pooled]), *self.levels[pooled:])

    def merge(self, *others: "Summary") -> "Summary":
        """Return the summary of these rows and those of ``others``, which must be different rows.

        Give each part its own ``random_state``, or none. With the same one, the k-th rows of all
        parts share a block, and this warns.
        """
        for other in others:
            if not isinstance(other, Summary):
                raise TypeError(f"others must be summaries, got {type(other).__name__}")
        merged = combine(self, *others)
        if len(merged.keys) < sum(len(part.keys) for part in (self, *others)):
            warn(
                "these summaries share a random_state, so rows at the same position in each share "
                "a block: paths are exact, but folds and subsamples are less random than they "
                "should be if the parts are in the same order; give each its own random_state"
            )
        return merged

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the summary to ``path``, as a NumPy archive. On failure an old file stays."""
        write_summary(path, self.levels, self.keys, self.columns)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Summary":
        """Read a file written by `save`. It holds no code. A damaged one raises `ValueError`."""
        return cls(*read_summary(path))

    def to_frame(self) -> "DataFrame":
        """Return the standard deviation of each column, and last that of y."""
        from pandas import DataFrame

        names = [f"x{j}" for j in range(self.n_columns)] if self.columns is None else self.columns
        spread = self.deviations() if self.weight else np.nan
        return DataFrame({"column": [*names, "y"], "standard deviation": spread})

    def __repr__(self) -> str:
        return describe("Summary", n_rows=self.n_rows, n_columns=self.n_columns)

    def __sizeof__(self) -> int:
        # Dask decides by this what to move between workers and what to spill.
        return sum(block.scatter.nbytes for level in self.levels for block in level if block.weight)


def combine(*parts: Summary) -> Summary:
    """Merge summaries whose rows were dealt independently."""
    columns = None
    for part in parts:
        require_same_width(parts[0].n_columns, part.n_columns)
        columns = common_columns(columns, part.columns)
    levels = zip(*(part.levels for part in parts), strict=True)
    keys = frozenset(key for part in parts for key in part.keys)
    return Summary(tuple(map(_merge_slots, levels)), keys, columns)


def require_same_width(expected: int, found: int) -> None:
    """Raise unless further rows have as many columns as those before."""
    if found != expected:
        raise ValueError(f"X has {found} columns, but the other rows have {expected}")


def common_columns(
    expected: tuple[str, ...] | None, found: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    """Return the names that two tables of one width share, where they have any."""
    if expected and found and expected != found:
        j = next(j for j, name in enumerate(found) if name != expected[j])
        raise ValueError(f"column {j} of X is {found[j]!r}, but {expected[j]!r} in the other rows")
    return expected or found


def _count_rows(level: Sequence[Moments]) -> int:
    return sum(block.n_rows for block in level)


def _merge_slots(levels: Sequence[Sequence[Moments]]) -> tuple[Moments, ...]:
    return tuple(_detach(merge(slot)) for slot in zip(*levels, strict=True))


def _detach(block: Moments) -> Moments:
    """Copy a block that went through a merge as a view, and would keep its whole part alive."""
    if block.scatter.base is None:
        return block
    return replace(block, mean=block.mean.copy(), scatter=block.scatter.copy())
