"""A named model: what its alpha means, which solver fits it, and where its alphas lie."""

from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.data.validation import check_count, check_number, finite_array, require_non_negative
from regscale.runtime.warnings import warn
from regscale.solvers.huber import huber_working_data, solve_huber
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.quadratic.designs import Design, design_of
from regscale.solvers.quadratic.elastic_net import entry_penalty, solve_elastic_net, spreads
from regscale.solvers.ridge.problem import solve_ridge

_DEFAULT_L1_RATIO = {"lasso": 1.0, "ridge": 0.0, "elastic_net": 0.5, "huber": 0.0}
_HUBER_ROWS = "the Huber loss needs each row's residual"


@dataclass(frozen=True, eq=False)
class Model:
    """Everything about a fit but the data and alpha."""

    name: str
    l1_ratio: float
    options: FitOptions
    delta: float | None = None

    @property
    def needs_rows(self) -> bool:
        """Whether moments are too little to fit this model."""
        return self.name == "huber"

    def penalties(self, alphas: Floats, weight: float) -> tuple[Floats, Floats]:
        """Convert alphas to ``(l1, l2)``, for training rows of the given total weight."""
        if self.name == "ridge":
            return np.zeros(len(alphas)), alphas / weight
        return alphas * self.l1_ratio, alphas * (1 - self.l1_ratio)

    def fit(self, data: Dataset | Moments | Design, alphas: Floats) -> Fit:
        """Solve for each of the falling alphas."""
        l1, l2 = self.penalties(alphas, data.weight)
        if self.needs_rows:
            return solve_huber(require_rows(data, _HUBER_ROWS), l1, l2, self.options, self.delta)
        kinked = np.count_nonzero(l1)
        parts = []
        if kinked:
            parts.append(solve_elastic_net(data, l1[:kinked], l2[:kinked], self.options))
        if kinked < len(alphas):
            rows = data.data if isinstance(data, Design) else data
            parts.append(solve_ridge(rows, l2[kinked:], self.options))
        if len(parts) == 1:
            return parts[0]
        return Fit(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Fit)))

    def measure(self, data: Dataset | Moments | Design) -> Moments | Design:
        """Return what `grid` works from, for callers that need it more than once."""
        if self.needs_rows and not isinstance(data, Design):
            data = huber_working_data(require_rows(data, _HUBER_ROWS), self.options, self.delta)
        if not isinstance(data, Dataset):
            return data
        return design_of(data, self.options.fit_intercept)

    def grid(
        self, data: Dataset | Moments | Design, count: int, eps: float | None = None
    ) -> Floats:
        """Return ``count`` falling alphas, evenly spaced in log, the last ``eps`` times the first.

        With an L1 term the first is where the first column enters. Without one, the grid runs
        from shrinking every column to almost nothing down to shrinking none noticeably.
        """
        measured = self.measure(data)
        variance, curvature, _ = spreads(measured, self.options)
        n_rows = measured.data.n_rows if isinstance(measured, Design) else measured.n_rows
        n_rows = max(n_rows, round(measured.weight))  # as for repeated rows
        if self.l1_ratio > 0:
            top = entry_penalty(measured, self.options) / self.l1_ratio or 1.0
            span = 1e-3 if n_rows > len(variance) else 1e-2
        else:
            weight = self.options.penalty_weights(variance)[1]
            shrunk = (weight > 0) & (curvature > 0)
            scales = curvature[shrunk] / weight[shrunk] if shrunk.any() else np.ones(1)
            top = 100 * scales.max() * max(1, len(scales) / n_rows)
            span = max(1e-3 * scales.min() / n_rows / top, 1e-30)
            top *= measured.weight if self.name == "ridge" else 1
        if eps is not None:
            span = check_number(eps, "eps", 0, 1, strict=True)
        return np.asarray(top * span ** (np.arange(count) / max(count - 1, 1)))


def check_model(
    model: str, options: FitOptions, *, l1_ratio: float | None = None, delta: float | None = None
) -> Model:
    """Validate a model's name and the options that only some models have."""
    if not isinstance(model, str) or model not in _DEFAULT_L1_RATIO:
        names = ", ".join(map(repr, _DEFAULT_L1_RATIO))
        raise ValueError(f"model must be one of {names}; got {model!r}")
    ratio = _DEFAULT_L1_RATIO[model]
    if l1_ratio is not None:
        given = check_number(l1_ratio, "l1_ratio", 0, 1)
        if model in ("elastic_net", "huber"):
            ratio = given
        elif given != ratio:
            warn(f"l1_ratio has no effect on model={model!r}; use model='elastic_net'")
    if delta is not None:
        delta = check_number(delta, "delta", 0, strict=True)
        if model != "huber":
            warn(f"delta has no effect on model={model!r}; use model='huber'")
    return Model(model, ratio, options, delta)


def check_alphas(alphas: int | ArrayLike) -> int | Floats:
    """Return a count as it is, or the values as a falling array."""
    if isinstance(alphas, (Integral, bool)):
        return check_count(alphas, "alphas")
    values = np.atleast_1d(finite_array(alphas, "alphas"))
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"alphas must be a count or a list of values, got shape {values.shape}")
    require_non_negative(values, "alphas")
    return np.sort(values)[::-1].copy()


def require_rows(data: object, reason: str) -> Dataset:
    """Refuse a summary, or moments, where the rows themselves are needed."""
    if not isinstance(data, Dataset):
        raise TypeError(f"X is a summary, which holds only moments, but {reason}; pass X and y")
    return data
