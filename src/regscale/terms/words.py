"""The penalty of a model that has words beside its other columns.

Many weak words call for a larger L2 share than curves do, so words have strengths of their own.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.penalties import Penalty


class WordPenalty(NamedTuple):
    """The l1 and the l2 of a word, for each row. TF-IDF columns are not standardised."""

    l1: float
    l2: float

    def beside(
        self, model: Model, alpha: float, weight: float, variance: Floats, words: slice
    ) -> Model:
        """Return a model whose penalty, at an alpha of one, is this on ``words``.

        On the other columns it is that of ``model`` at ``alpha``, for rows of that total weight.
        """
        penalty = model.penalty
        l1, l2 = penalty.strengths(np.array(alpha), weight)
        # A block's weights include the root of its size, which the new penalty applies again.
        own = Penalty.weights(penalty, variance)
        fixed = np.array(own) * [[l1], [l2]]
        fixed[:, words] = [[self.l1], [self.l2]]
        fixed[0] = np.maximum(fixed[0], 1e-3 * self.l1 * np.sqrt(variance))  # none is unpenalised
        mixed = replace(penalty, l1_ratio=0.5, summed=False, fixed=2 * fixed)
        return replace(model.with_options(penalty=mixed), relax=(0.0,))
