"""One penalty, as other libraries and texts write it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Floats
from regscale.data.validation import (
    check_choice,
    check_flag,
    non_negative_array,
    positive_array,
    real_array,
    require_broadcast,
)
from regscale.models.table import FAMILIES

# Given a look-up of n, noise_variance and y_scale, what one unit of a term is worth in l1 or l2.
_Unit = Callable[[Callable[[str], Floats]], Floats | float]


@dataclass(frozen=True)
class _Convention:
    """The parameters' names, and the unit of each term: ``None`` if there is no such term.

    Two parameters are the two terms or, if ``mixed``, their sum and the L1 term's share of it.
    If ``inverse``, the first is one over that sum.
    """

    names: tuple[str, ...]
    units: tuple[_Unit | None, _Unit | None]
    mixed: bool = False
    inverse: bool = False

    def terms(self, values: Mapping[str, Floats]) -> list[Floats]:
        """Turn the parameters into an L1 and an L2 term."""
        first, last = values[self.names[0]], values[self.names[-1]]
        if not self.mixed:
            return [first * (self.units[0] is not None), last * (self.units[1] is not None)]
        if (last > 1).any():
            raise ValueError(f"{self.names[1]} must be at most 1, got {last.max():g}")
        total = 1 / first if self.inverse else first
        return [total * last, total * (1 - last)]

    def parameters(self, l1: Floats, l2: Floats) -> list[Floats]:
        """Invert `terms`. No penalty at all counts as a lasso."""
        total = l1 + l2
        if self.mixed:
            share = np.divide(l1, total, out=np.ones_like(total), where=total > 0)
            with np.errstate(divide="ignore"):
                return [1 / total if self.inverse else total, share]
        return [total] if len(self.names) == 1 else list(np.broadcast_arrays(l1, l2))


def _one(given: object) -> float:
    return 1.0


def _per_row(given: Callable[[str], Floats]) -> Floats:
    return 1 / given("n")


_CONVENTIONS = {
    "lasso": _Convention(("alpha",), (_one, None)),
    "ridge": _Convention(("alpha",), (None, _per_row)),
    "elastic_net": _Convention(("alpha", "l1_ratio"), (_one, _one), mixed=True),
    "logistic": _Convention(("C", "l1_ratio"), (_per_row, _per_row), mixed=True, inverse=True),
    "glmnet": _Convention(
        ("lambda_", "mixing"), (_one, lambda given: 1 / given("y_scale")), mixed=True
    ),
    "mean_loss": _Convention(("l1", "l2"), (_one, _one)),
    "rss": _Convention(("lambda1", "lambda2"), (lambda given: 0.5 / given("n"), _per_row)),
    "prior": _Convention(
        ("l1_strength", "l2_strength"),
        (
            lambda given: given("noise_variance") / given("n"),
            lambda given: 2 * given("noise_variance") / given("n"),
        ),
    ),
}


def convert_penalty(
    source: str,
    target: str,
    *,
    n: ArrayLike | None = None,
    noise_variance: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
    y_rms: ArrayLike | None = None,
    fit_intercept: Any = True,  # Any, so that passing ``**{"alpha": 1.0}`` type-checks
    family: Any = None,
    **penalty: ArrayLike,
) -> dict[str, Any]:
    """Express a penalty in another convention, so that both give the same fit.

    =============  ========================  ==================================================
    Convention     Parameters                Meaning
    =============  ========================  ==================================================
    "mean_loss"    l1, l2                    ``RSS / (2n) + l1 |w|₁ + l2 |w|² / 2``
    "lasso"        alpha                     ``Lasso``, here and in scikit-learn
    "ridge"        alpha                     ``Ridge``, here and in scikit-learn
    "elastic_net"  alpha, l1_ratio           ``ElasticNet``, here and in scikit-learn
    "logistic"     C, l1_ratio               ``LogisticRegression``, here and in scikit-learn
    "glmnet"       lambda_, mixing           glmnet, which calls the mixing ``alpha``
    "rss"          lambda1, lambda2          ``RSS + lambda1 |w|₁ + lambda2 |w|²``
    "prior"        l1_strength, l2_strength  ``exp(-l1_strength |w|₁ - l2_strength |w|²)``
    =============  ========================  ==================================================

    Outside the Gaussian family, read the deviance for RSS.

    Parameters
    ----------
    source, target : str
        The convention to convert from, and to.
    n : array_like, optional
        Training rows, or the sum of their weights. For "ridge", "logistic", "rss" and "prior".
    noise_variance : array_like, optional
        Variance of y about the true model; 1 for classes and counts. For "prior".
    y_std, y_rms : array_like, optional
        Standard deviation of y, with 1/n, and its root mean square. Gaussian glmnet divides its L2
        term by the first, or by the second if there is no intercept.
    fit_intercept : bool
        Whether the fit has an intercept. For "glmnet".
    family : {"gaussian", "binomial", "multinomial", "poisson", "gamma"}, optional
        For "glmnet". The default is "binomial" beside "logistic", and otherwise "gaussian".
    **penalty : array_like
        The parameters of ``source``. Where it has one for each term, either may be left out.

    Returns
    -------
    dict
        The parameters of ``target`` by name: floats, or arrays if arrays were given.

    Examples
    --------
    >>> convert_penalty("ridge", "elastic_net", alpha=8, n=16)
    {'alpha': 0.5, 'l1_ratio': 0.0}
    """
    old, new = _convention(source, "source"), _convention(target, "target")
    values = _check_penalty(penalty, old, source)
    optional = {"n": n, "noise_variance": noise_variance, "y_std": y_std, "y_rms": y_rms}
    context = {key: positive_array(x, key) for key, x in optional.items() if x is not None}
    require_broadcast(**values, **context)
    y_scale = "y_std" if check_flag(fit_intercept, "fit_intercept") else "y_rms"
    if not _is_least_squares(family, of_classes=old.inverse or new.inverse):
        context[y_scale] = np.ones(())

    def given(name: str) -> Floats:
        name = y_scale if name == "y_scale" else name
        if name not in context:
            raise TypeError(f"{name} is required to convert from {source!r} to {target!r}")
        return context[name]

    terms = []
    for kind, term, unit, new_unit in zip(
        ("L1", "L2"), old.terms(values), old.units, new.units, strict=True
    ):
        if unit is not None and term.any():
            if new_unit is None:
                raise ValueError(f"target {target!r} cannot express this penalty's {kind} term")
            term = term * unit(given) / new_unit(given)
        terms.append(term)
    return {
        name: value.copy() if value.ndim else float(value)
        for name, value in zip(new.names, new.parameters(*terms), strict=True)
    }


def _convention(name: str, argument: str) -> _Convention:
    if not isinstance(name, str) or name not in _CONVENTIONS:
        raise ValueError(f"{argument} must be one of {', '.join(_CONVENTIONS)}; got {name!r}")
    return _CONVENTIONS[name]


def _is_least_squares(family: str | None, *, of_classes: bool) -> bool:
    """Say whether the loss is the one for which glmnet rescales y."""
    if family is None:
        return not of_classes
    check_choice(family, "family", tuple(FAMILIES))
    return FAMILIES[family].uses_moments


def _check_penalty(
    penalty: Mapping[str, ArrayLike], convention: _Convention, source: str
) -> dict[str, Floats]:
    names = convention.names
    if not penalty.keys() <= set(names) or len(penalty) < (2 if convention.mixed else 1):
        raise TypeError(
            f"source {source!r} takes {' and '.join(names)}, got {', '.join(penalty) or 'nothing'}"
        )
    if not convention.inverse:
        return {name: non_negative_array(penalty.get(name, 0), name) for name in names}
    inverse = real_array(penalty[names[0]], names[0]).astype(np.float64)
    positive_array(np.minimum(inverse, 1), names[0])  # infinity is allowed: it is no penalty
    return {names[0]: inverse, names[1]: non_negative_array(penalty[names[1]], names[1])}
