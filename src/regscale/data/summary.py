"""Moments of random blocks of rows, which stand for the rows in squared-loss work."""

from dataclasses import dataclass

from regscale.data.moments import Moments, merge


@dataclass(frozen=True, eq=False)
class Summary:
    """Moments of disjoint random blocks that together hold every row.

    ``blocks[level][slot]``: levels run from the smallest blocks to the largest. Every level has
    the same number of slots, equal in expected size. A block may be empty.
    """

    blocks: tuple[tuple[Moments, ...], ...]

    @property
    def n_rows(self) -> int:
        """Number of rows summarised."""
        return sum(block.n_rows for level in self.blocks for block in level)

    @property
    def n_columns(self) -> int:
        """Number of columns of X."""
        return self.blocks[0][0].n_columns


def total_moments(summary: Summary) -> Moments:
    """Merge every block."""
    return merge(block for level in summary.blocks for block in level)
