"""From the arguments of a public function, or an estimator's parameters, to a model and its data.

Callers hand over all their arguments by name. One that a caller does not offer has its default.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.limits import require_room
from regscale.data.source import Source, check_source, require_rows
from regscale.data.types import Floats, Indices
from regscale.data.validation import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_vector,
    finite_array,
    number_labels,
    real_array,
    require_non_negative,
)
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.models.table import DEFAULT_FAMILY, FAMILIES, MODELS, solver_for
from regscale.penalties import BlockPenalty, Penalty
from regscale.runtime.warnings import warn
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, FitOptions

Arguments: TypeAlias = Mapping[str, Any]

MOST_ALPHAS = 10**6


def check_problem(name: str, arguments: Arguments, chooses: bool = False) -> tuple[Source, Model]:
    """Validate ``X``, ``y``, ``sample_weight`` and ``offset``, and all that `check_model` does."""
    source = check_data(check_loss(name, arguments), arguments)
    return source, check_model(name, arguments, source.n_columns, chooses)


def check_data(loss: Loss, arguments: Arguments) -> Source:
    """Validate the data for a loss. Solvers find NaN in a dense X when they first measure it."""
    given = (arguments.get(key) for key in ("X", "y", "sample_weight", "offset"))
    source = check_source(*given, labels=loss.has_classes)
    if not loss.uses_moments:
        require_rows(source, f"the {loss.label} loss needs each row's residual")
    return loss.check(source) if isinstance(source, Dataset) else source


def check_loss(name: str, arguments: Arguments) -> Loss:
    """Validate a model's name, ``family`` and ``delta``."""
    check_choice(name, "model", tuple(MODELS))
    family = arguments.get("family", DEFAULT_FAMILY)
    check_choice(family, "family", tuple(FAMILIES))
    own = MODELS[name].loss
    if own is not None and family != DEFAULT_FAMILY:
        raise ValueError(f"model={name!r} has a loss of its own, so it cannot take {family=}")
    kind, delta = own or FAMILIES[family], arguments.get("delta")
    if delta is None or "delta" not in (field.name for field in fields(kind)):
        return kind()
    return kind(**{"delta": check_number(delta, "delta", 0, strict=True)})


def check_model(name: str, arguments: Arguments, n_columns: int, chooses: bool = False) -> Model:
    """Validate the loss, ``l1_ratio``, ``blocks``, ``relax`` and all that `check_options` does.

    A caller that ``chooses`` by cross-validation may be given several values of ``relax``.
    """
    loss, kind = check_loss(name, arguments), MODELS[name]
    if arguments.get("delta") is not None and not hasattr(loss, "delta"):
        check_number(arguments["delta"], "delta", 0, strict=True)
        warn(f"delta has no effect on model={name!r}; use model='huber'")
    ratio = kind.l1_ratio
    if arguments.get("l1_ratio") is not None:
        given = check_number(arguments["l1_ratio"], "l1_ratio", 0, 1)
        if kind.mixes:
            ratio = given
        elif given != ratio:
            warn(f"l1_ratio has no effect on model={name!r}; use model='elastic_net'")
    options = check_options(arguments, n_columns, ratio, kind.summed, kind.penalty)
    relax, blocks = (
        _check_relax(arguments.get("relax"), kind.relax, chooses),
        arguments.get("blocks"),
    )
    if blocks is None and kind.needs_blocks:
        raise ValueError(f"model={name!r} needs blocks: a label for each column")
    if (any(relax) or blocks is not None) and (ratio == 0 or options.penalty.counts_columns):
        raise ValueError("relax and blocks need an L1 penalty, as in the lasso or the elastic net")
    if blocks is not None:
        penalty = BlockPenalty(**vars(options.penalty), blocks=_check_blocks(blocks, n_columns))
        options = replace(options, penalty=penalty)
    solver = kind.solver or solver_for(loss)
    return Model(name, arguments.get("family", DEFAULT_FAMILY), loss, options, solver, relax)


def _check_relax(relax: ArrayLike | None, default: float, several: bool) -> tuple[float, ...]:
    if relax is None:
        return (default,)
    if isinstance(relax, float) or np.ndim(relax) == 0:
        return (check_number(relax, "relax", 0, 1),)
    if not several:
        raise ValueError("relax must be one number here; cross-validation can choose among several")
    if np.ndim(relax) > 1 or np.size(relax) == 0:
        raise ValueError(f"relax must be a number or a list of them, got {relax!r}")
    return tuple(check_number(share, "relax", 0, 1) for share in np.asarray(relax).tolist())


def _check_blocks(blocks: ArrayLike, n_columns: int) -> Indices:
    if np.shape(blocks) != (n_columns,):
        raise ValueError(
            f"blocks must have one label for each column of X ({n_columns}), "
            f"got shape {np.shape(blocks)}"
        )
    return number_labels(blocks, "blocks")


def check_options(
    arguments: Arguments,
    n_columns: int,
    l1_ratio: float = 1.0,
    summed: bool = False,
    penalty: type[Penalty] = Penalty,
) -> FitOptions:
    """Validate the options that every path function has."""
    factor = arguments.get("penalty_factor")
    if factor is not None:
        factor = check_vector(factor, "penalty_factor", n_columns, "column")
        require_non_negative(factor, "penalty_factor")
    standardize = check_flag(arguments.get("standardize", False), "standardize")
    positive = check_flag(arguments.get("positive", False), "positive")
    max_iter = arguments.get("max_iter")
    return FitOptions(
        check_flag(arguments.get("fit_intercept", True), "fit_intercept"),
        penalty(l1_ratio, summed, standardize, factor, positive),
        check_number(arguments.get("tol", DEFAULT_TOL), "tol", 0),
        DEFAULT_MAX_ITER if max_iter is None else min(check_count(max_iter, "max_iter"), 2**62),
    )


def check_alphas(alphas: int | ArrayLike, n_columns: int = 1) -> int | Floats:
    """Return a count as it is, or the values as a falling array."""
    checked: int | Floats
    if isinstance(alphas, (Integral, bool)):
        checked = check_count(alphas, "alphas", high=MOST_ALPHAS)
    else:
        values = np.array(real_array(alphas, "alphas"), dtype=np.float64, ndmin=1)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(
                f"alphas must be a count or a list of values, got shape {values.shape}"
            )
        checked = np.sort(values)[::-1].copy()
        if not 0 <= checked[-1] <= checked[0] < np.inf:  # NaN is sorted to an end too
            require_non_negative(finite_array(values, "alphas"), "alphas")
    count = count_alphas(checked)
    require_room(count * n_columns, f"the coefficients of {count:,} alphas", "use fewer alphas")
    return checked


def count_alphas(alphas: int | Floats) -> int:
    """Count the alphas that `check_alphas` returned, before any extension."""
    return alphas if isinstance(alphas, int) else len(alphas)
