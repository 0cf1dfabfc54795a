"""The group lasso: blocks of columns that enter and leave together."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from regscale.data.types import Floats, Indices, Mask
from regscale.penalties.elastic_net import Penalty

LARGEST_BLOCK = 2048  # columns; a block's step needs the eigenvectors of their Gram matrix


@dataclass(frozen=True, eq=False)
class BlockPenalty(Penalty):
    """``l1 Σ_b factor_b √(columns in b) |w_b|₂`` in place of the L1 term, over all outputs.

    With ``standardize``, each coefficient within the norm is times its column's deviation.
    """

    blocks: Indices = field(kw_only=True)

    def __post_init__(self) -> None:
        if self.excludes_zero:
            raise ValueError("with blocks, which leave together, all bounds must allow zero")
        if self._sizes.max() > LARGEST_BLOCK:
            raise ValueError(
                f"blocks has one of {self._sizes.max():,} columns, and the limit is "
                f"{LARGEST_BLOCK:,}; split it"
            )
        if self.factor is not None:
            last = np.empty(len(self._sizes))
            last[self.blocks] = self.factor
            if (differs := last[self.blocks] != self.factor).any():
                raise ValueError(
                    "penalty_factor must be the same for all the columns of a block, and is not "
                    f"for that of column {differs.argmax()}"
                )

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.blocks)

    def weights(self, variance: Floats) -> tuple[Floats, Floats]:
        """Return each column's multiplier within its block's norm, and its multiplier of l2."""
        l1_weight, l2_weight = super().weights(variance)
        return l1_weight * np.sqrt(self._sizes)[self.blocks], l2_weight

    def extended(self, n_columns: int, weights: Floats, parents: Indices | None = None) -> Self:
        """Return this penalty with more columns, each a block of its own."""
        plain = Penalty(**{name: getattr(self, name) for name in vars(Penalty())})
        added = len(self._sizes) + np.arange(weights.shape[1], dtype=np.intp)
        blocks = np.append(self.blocks, added)
        return type(self)(**vars(plain.extended(n_columns, weights, parents)), blocks=blocks)

    def entry_levels(
        self, minus_gradient: Floats, inverse_weight: Floats, columns: Indices | slice
    ) -> Floats:
        """Return the l1 at which each column's block would enter. The blocks must be whole."""
        minus_gradient = self.allowed(minus_gradient, columns)
        squares = np.einsum(
            "j...k,j...k,j->j...", minus_gradient, minus_gradient, inverse_weight**2
        )
        sums, blocks = np.zeros((len(self._sizes), *squares.shape[1:])), self.blocks[columns]
        np.add.at(sums, blocks, squares)
        return np.asarray(np.sqrt(sums[blocks]))

    def block_labels(self, columns: Indices | slice) -> Indices:
        """Return the block of each of these columns."""
        return self.blocks[columns]

    def companions(self, columns: Indices) -> Mask:
        """Mark the columns of the blocks that these are in."""
        return np.isin(self.blocks, self.blocks[columns], kind="table")
