"""The coin of Tristan Bereau's "Lecture 8: Regularization": three heads are not certainty."""

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.data.validation import non_negative_array, positive_array, require_broadcast


def bernoulli_map(heads: ArrayLike, tails: ArrayLike, a: ArrayLike = 2, b: ArrayLike = 2) -> Floats:
    """Return the most probable chance of heads, ``(heads + a - 1) / (heads + tails + a + b - 2)``.

    Parameters
    ----------
    heads, tails : array_like
        The counts observed.
    a, b : array_like
        The prior is Beta(a, b). The default adds one toss of each kind, and ``a = b = 1`` gives
        the maximum-likelihood estimate.
    """
    heads, tails = non_negative_array(heads, "heads"), non_negative_array(tails, "tails")
    a, b = positive_array(a, "a"), positive_array(b, "b")
    require_broadcast(heads=heads, tails=tails, a=a, b=b)
    # A negative power of the posterior puts its peak at that end of [0, 1].
    for_heads, for_tails = np.maximum(heads + (a - 1), 0), np.maximum(tails + (b - 1), 0)
    total = for_heads + for_tails
    if not total.all():
        raise ValueError("heads + a or tails + b must exceed 1 for the posterior to have a mode")
    return np.asarray(for_heads / total)[()]
