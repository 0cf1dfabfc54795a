"""From a function's arguments, or an estimator's parameters, to a model and its data."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.base import Data
from regscale.data.inputs import Inputs
from regscale.data.limits import require_room
from regscale.data.summary import Summary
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
from regscale.models.table import BOOSTING, DEFAULT_FAMILY, MODELS, Family, loss_of, solver_for
from regscale.penalties import BlockPenalty, Penalty
from regscale.runtime.warnings import warn
from regscale.solvers.options import DEFAULT_MAX_ITER, DEFAULT_TOL, FitOptions

MOST_ALPHAS = 10**6


class FitSettings(NamedTuple):
    """The options that every path function has, as the user gave them."""

    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: ArrayLike | None = None
    positive: bool = False
    tol: float = DEFAULT_TOL
    max_iter: int | None = None
    bounds: Any = None

    def check(
        self,
        n_columns: int,
        l1_ratio: float = 1.0,
        summed: bool = False,
        penalty: type[Penalty] = Penalty,
    ) -> FitOptions:
        """Validate them for a kind of penalty."""
        factor = None
        if self.penalty_factor is not None:
            factor = check_vector(self.penalty_factor, "penalty_factor", n_columns, "column")
            require_non_negative(factor, "penalty_factor")
        standardize = check_flag(self.standardize, "standardize")
        bounds = _check_bounds(self.bounds, check_flag(self.positive, "positive"), n_columns)
        max_iter = DEFAULT_MAX_ITER if self.max_iter is None else self.max_iter
        return FitOptions(
            check_flag(self.fit_intercept, "fit_intercept"),
            penalty(l1_ratio, summed, standardize, factor, bounds),
            check_number(self.tol, "tol", 0),
            min(check_count(max_iter, "max_iter"), 2**62),
        )


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A model as the user asked for it. None leaves a choice to the model's name."""

    name: Any  # or, where one is allowed, a scikit-learn estimator
    family: Family = DEFAULT_FAMILY
    l1_ratio: float | None = None
    relax: ArrayLike | None = None
    blocks: ArrayLike | None = None
    delta: float | None = None
    settings: FitSettings = FitSettings()  # noqa: RUF009 (it is a tuple)

    @property
    def is_ours(self) -> bool:
        """Whether the model is a penalised one, and not an estimator or the yardstick."""
        return isinstance(self.name, str) and self.name != BOOSTING

    @property
    def has_fit_options(self) -> bool:
        """Whether any option of a penalised fit is not at its default."""
        given = self.l1_ratio, self.relax, self.blocks, self.delta, *self.settings
        usual = None, None, None, None, *FitSettings(max_iter=DEFAULT_MAX_ITER)
        return not all(map(np.array_equal, given, usual))  # type: ignore[arg-type]

    @cached_property
    def loss(self) -> Loss:
        """The loss that ``name``, ``family`` and ``delta`` stand for."""
        check_choice(self.name, "model", tuple(MODELS))
        loss, own = loss_of(self.family), MODELS[self.name].loss
        if own is not None and self.family != DEFAULT_FAMILY:
            raise ValueError(
                f"model={self.name!r} has a loss of its own, so it cannot take "
                f"family={self.family!r}"
            )
        loss = own() if own else loss
        if self.delta is None:
            return loss
        delta = check_number(self.delta, "delta", 0, strict=True)
        if "delta" in (field.name for field in fields(loss)):
            return replace(loss, **{"delta": delta})
        warn(f"delta has no effect on model={self.name!r}; use model='huber'")
        return loss

    def check(self, n_columns: int, chooses: bool = False) -> Model:
        """Validate the model. One that cross-validation ``chooses`` may have several ``relax``."""
        loss, kind, ratio = self.loss, MODELS[self.name], self._ratio()
        options = self.settings.check(n_columns, ratio, kind.summed, kind.penalty)
        if not loss.has_intercept:  # it changes nothing, but its steps do the centring
            options = replace(options, fit_intercept=True)
        relax, blocks = _check_relax(self.relax, kind.relax, chooses), self.blocks
        if blocks is None and kind.needs_blocks:
            raise ValueError(f"model={self.name!r} needs blocks: a label for each column")
        if (any(relax) or blocks is not None) and (ratio == 0 or options.penalty.counts_columns):
            raise ValueError(
                "relax and blocks need an L1 penalty, as in the lasso or the elastic net"
            )
        if blocks is not None:
            penalty = BlockPenalty(**vars(options.penalty), blocks=_check_blocks(blocks, n_columns))
            options = replace(options, penalty=penalty)
        return Model(self.name, self.family, loss, options, kind.solver or solver_for(loss), relax)

    def _ratio(self) -> float:
        kind = MODELS[self.name]
        if self.l1_ratio is None:
            return kind.l1_ratio
        given = check_number(self.l1_ratio, "l1_ratio", 0, 1)
        if not kind.mixes and given != kind.l1_ratio:
            warn(f"l1_ratio has no effect on model={self.name!r}; use model='elastic_net'")
        return given if kind.mixes else kind.l1_ratio


def check_problem(inputs: Inputs, spec: ModelSpec, chooses: bool = False) -> tuple[Data, Model]:
    """Validate the data and the model."""
    data = check_data(inputs, spec.loss)
    return data, spec.check(data.n_columns, chooses)


def check_data(inputs: Inputs, loss: Loss) -> Data:
    """Validate the data for a loss. Solvers find NaN in a dense X when they first measure it."""
    data = loss.read(inputs)
    if isinstance(data, Summary) and loss.uses_moments:
        return data
    return loss.check(data.rows(f"the {loss.label} loss needs each row's residual"))


def _check_bounds(bounds: Any, positive: bool, n_columns: int) -> Floats | None:
    """Return a row of lower and one of upper bounds, or None if nothing is bounded."""
    if bounds is None and not positive:
        return None
    try:
        lower, upper = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        raise ValueError("bounds must be a pair, (lower, upper)") from None
    found = np.tile([[-np.inf], [np.inf]], n_columns)
    for row, given in zip(found, (lower, upper), strict=True):
        values = row if given is None else real_array(given, "bounds")
        if values.shape not in ((), row.shape) or np.isnan(values).any():
            raise ValueError(
                f"each side of bounds must be a number, or one for each of the {n_columns} "
                "columns; use infinity for none, not NaN"
            )
        row[:] = values
    found[0] = found[0].clip(0 if positive else -np.inf)
    if (empty := (found[0] > found[1]) | (found[0] == np.inf) | (found[1] == -np.inf)).any():
        lower, upper = found[:, empty.argmax()]
        raise ValueError(f"bounds leave column {empty.argmax()} no value: {lower:g} to {upper:g}")
    return None if np.isinf(found).all() else found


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
