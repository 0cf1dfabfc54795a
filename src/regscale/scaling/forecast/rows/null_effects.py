"""The chance that whole sets of columns have no effect at all.

The sampler gives every coefficient some size, and a pilot cannot tell many small effects from
noise. Left alone, they would add up to a gain that does not exist. So each draw may lose the
effects of the whole table, of a category, or of all its weak columns, as often as the odds say.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp

from regscale.data.types import Floats, Indices, Matrix
from regscale.models.prediction import linear_predictors
from regscale.scaling.forecast.rows.design import Standardised
from regscale.scaling.forecast.rows.posterior import Draw

_SIGNALS = np.geomspace(0.5, 200, 12)  # equally likely, in standard errors of the statistic
_STRONG = 2.0  # posterior standard deviations, from which a coefficient is not weak


def with_null_effects(
    draws: list[Draw],
    design: Standardised,
    gradient: Callable[[Floats], Floats],
    misfit: Callable[[Floats], float],
    rng: np.random.Generator,
) -> None:
    """Zero some of the draws' coefficients, at even prior odds for each set.

    Both functions take linear predictors. ``misfit`` is the log likelihood by which those fall
    short of what cross-validation reached, which shows signal that no single column does.
    """
    etas = [linear_predictors(design.Z, draw.coefs, draw.intercepts) for draw in draws]
    for columns in _sets(design, np.array([draw.coefs for draw in draws])):
        test = _ScoreTest(design.Z[:, columns])
        # Evenly spread, so that any first few draws have the right share.
        uniforms = (rng.random() + np.arange(len(draws)) * (np.sqrt(5) - 1) / 2) % 1
        for draw, eta, uniform in zip(draws, etas, uniforms, strict=True):
            part = draw.coefs[:, columns] @ test.Z.T
            level = part.mean(axis=1)
            without = eta - part + level[:, None]
            if uniform > expit(test.log_bayes_factor(gradient(without)) + misfit(without)):
                eta[:], draw.coefs[:, columns] = without, 0
                draw.intercepts[:] += level


def _sets(design: Standardised, coefs: Floats) -> Iterator[Indices]:
    is_weak = (np.abs(coefs.mean(axis=0)) < _STRONG * coefs.std(axis=0)).all(axis=0)
    masks = [design.groups >= 0, *(design.groups == k for k in np.unique(design.groups) if k)]
    masks += [is_weak] * (not is_weak.all())
    return (np.flatnonzero(mask) for mask in masks if mask.any())


class _ScoreTest:
    """Sets the columns' products with the gradient against what each row alone would give.

    So a level of one row, which cannot be told from noise, is no evidence. The sum over columns is
    Goeman's global test.
    """

    def __init__(self, Z: Matrix) -> None:
        self.Z, self._squares = Z, Z * Z
        products = Z.T @ Z if Z.shape[1] <= Z.shape[0] else Z @ Z.T
        total = np.sum((products.data if sparse.issparse(products) else products) ** 2)
        self._overlap = max(total - np.sum(self._squares.sum(axis=1) ** 2), 1e-9 * total)

    def log_bayes_factor(self, gradient: Floats) -> float:
        """Weigh many small effects, or a single large one, against none."""
        gradient = gradient - gradient.mean(axis=1, keepdims=True)
        gradient /= np.abs(gradient).max() or 1.0
        found, by_chance = (gradient @ self.Z) ** 2, gradient**2 @ self._squares + 1e-300
        variance = 2 * self._overlap * np.sum(np.mean(gradient**2, axis=1) ** 2) + 1e-300
        degrees = max(2 * by_chance.sum() ** 2 / variance, 1)
        dense = _log_factor(np.array([found.sum() / by_chance.sum()]), degrees)
        return float(np.logaddexp(dense, _log_factor(np.ravel(found / by_chance), 1)) - np.log(2))


def _log_factor(ratios: Floats, degrees: float) -> float:
    """Average the likelihood ratio of a scaled chi-square over its statistics and `_SIGNALS`."""
    extra = _SIGNALS[:, None] * np.sqrt(2 / degrees)
    logs = degrees / 2 * (ratios * extra / (1 + extra) - np.log1p(extra))
    return float(logsumexp(logs) - np.log(logs.size))
