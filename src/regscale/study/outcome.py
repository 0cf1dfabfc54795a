"""What a table's target is to a model: a number, a rate, a class, a share or a survival time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.survival import check_survival
from regscale.data.types import Floats, Matrix
from regscale.encoding.columns import Column
from regscale.encoding.doubts import UNREADABLE, UNSEEN, Doubt, Tally
from regscale.encoding.levels import loose_key, repeated_keys
from regscale.encoding.values import read_values
from regscale.losses import Loss
from regscale.losses.base import LogLinkLoss
from regscale.models.table import DEFAULT_FAMILY, FAMILIES, Family
from regscale.readers.cells import Cells, is_missing
from regscale.readers.names import listing
from regscale.runtime.spelling import option
from regscale.selection import conformal
from regscale.selection.assessment import Predicted
from regscale.study.survival import Baseline

COMPANIONS = ("trials", "event", "start", "strata")


@dataclass(frozen=True)
class Outcome:
    """How cells become y, and how the linear predictor ``eta`` becomes a prediction."""

    family: str = DEFAULT_FAMILY
    classes: tuple[str, ...] = ()
    exposure: Column | None = None  # its logarithm is part of eta
    log_target: bool = False
    smearing: float = 1.0  # for a logged target, the mean over exp(eta)
    residuals: tuple[float, ...] = ()  # from `conformal.residual_quantiles`
    non_negative: bool = False  # whether no training target was below zero
    ceiling: tuple[float, ...] = ()  # an eta above the second counts as the first, before exposure
    parameter: float | None = None  # of the family, if it has one
    # The names of the columns that complete the target.
    trials: str | None = None
    event: str | None = None
    start: str | None = None
    strata: str | None = None
    baselines: tuple[Baseline, ...] = ()

    @property
    def loss(self) -> Loss:
        """The family's loss."""
        kind = FAMILIES[self.family]
        return kind(*[self.parameter] * (self.parameter is not None))

    @property
    def as_family(self) -> Family:
        """The family, as `lasso_path` takes it."""
        return self.family if self.parameter is None else self.loss

    @property
    def has_labels(self) -> bool:
        """Whether the target's cells name classes."""
        return self.loss.has_classes and not self.trials

    @property
    def is_amount(self) -> bool:
        """Whether the target's cell is itself what is predicted."""
        return not (self.loss.has_classes or self.event)

    @property
    def companions(self) -> dict[str, str]:
        """The names of the columns that complete the target, by role."""
        return {role: name for role in COMPANIONS if (name := getattr(self, role))}

    @property
    def outputs(self) -> tuple[int, ...]:
        """The shape of one row's ``eta``."""
        return self.loss.outputs(
            Dataset(np.empty((0, 0)), np.empty(0), classes=np.array(self.classes))
        )

    @property
    def is_exponential(self) -> bool:
        """Whether the prediction is in proportion to ``exp(eta)``."""
        return self.log_target or isinstance(self.loss, LogLinkLoss)

    def read(self, target: Column, cells: Cells, dropped: Tally) -> Floats:
        """Return y, with NaN for a row that has none. A class is its place among ``classes``."""
        if self.has_labels:
            return self._read_classes(cells, dropped)
        y = read_values(target, cells, dropped)
        least = np.nanmin(y, initial=np.inf)
        if self.log_target and least <= 0:
            raise ValueError(
                f"{cells.locate(int(np.nanargmin(y)))} has no logarithm; for a target that can be "
                f"zero, use {option('family', 'poisson')} in place of {option('log_target', True)}"
            )
        if least < 0 and not self.is_amount:
            noun = "time" if self.event else "count"
            raise ValueError(f"{cells.locate(int(np.nanargmin(y)))} is a negative {noun}")
        if least <= 0 and self.is_amount and not self._allows(least):
            bound = "of at least zero" if self._allows(0) else "above zero"
            raise ValueError(
                f"{cells.locate(int(np.nanargmin(y)))} does not suit the {self.loss.label} family, "
                f"which needs a target {bound}"
            )
        return np.log(y) if self.log_target else y

    def mean(self, eta: Floats) -> Floats:
        """Return the expected target in its own units, or as `Loss.mean` does for classes."""
        return self.smearing * self._in_own_units(self.loss.mean(eta))

    def labels(self, eta: Floats) -> NDArray[np.object_]:
        """Return the likeliest class of each row."""
        codes = (eta > 0).astype(np.intp) if eta.ndim == 1 else eta.argmax(axis=0)
        return np.array(self.classes, dtype=np.object_)[codes]

    def interval(self, eta: Floats, level: float) -> tuple[Floats, Floats]:
        """Return bounds, in the target's units, that hold a share ``level`` of new outcomes."""
        bound = conformal.residual_bound(np.array(self.residuals), level)
        lower, upper = conformal.interval(self.loss, eta, bound)
        return self._in_own_units(lower), self._in_own_units(upper)

    def require_residuals(self) -> None:
        """Refuse to give intervals without the residuals that they come from."""
        if not self.residuals:
            cause = "it was streamed in one pass, or is of an earlier release; refit it in memory"
            if not self.is_amount:
                cause = "it predicts classes or chances, whose probabilities say how sure it is"
            raise ValueError(f"the model has no residuals for intervals: {cause}")

    def inputs(self, X: Matrix, y: Floats, others: Mapping[str, Any]) -> Inputs:
        """Lay out what `Required.read` returns as the array functions take it."""
        offset = np.log(others["exposure"]) if "exposure" in others else None
        if self.event:
            y = np.column_stack([*([others["start"]] if self.start else []), y, others["event"]])
        return Inputs(X, y, others.get("weight"), offset, others.get("strata"))

    def beside(self, y: Floats, eta: Floats, others: Mapping[str, Any]) -> Predicted:
        """Pair outcomes, in the target's own units, with their predictions."""
        eta = self.mean(eta) if self.loss.is_of_residuals else eta
        labels = self.classes or (0, 1) * bool(self.trials)
        classes = np.array(labels, dtype=object) if labels else None
        found = Predicted.of(self.loss, y, eta, weights=others.get("weight"), classes=classes)
        if not self.event:
            return found
        follow_up = check_survival(self.inputs(None, y, others).y, others.get("strata"))[1]
        return replace(found, rows=replace(found.rows, follow_up=follow_up))

    def _in_own_units(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values = np.exp(values) if self.log_target else values
        return np.maximum(values, 0) if self.non_negative else values

    def _allows(self, value: float) -> bool:
        try:
            self.loss.check_target(Dataset(np.empty((2, 0)), np.array([value, 1.0])))
        except ValueError:
            return False
        return True

    def _read_classes(self, cells: Cells, dropped: Tally) -> Floats:
        """Match labels as levels are matched. Until the classes are known, each label is zero."""
        texts, unseen = cells.distinct, -1
        exact = {label: code for code, label in enumerate(self.classes)}
        ambiguous = repeated_keys(exact)
        alike = {key: exact[c] for c in exact if (key := loose_key(c)) not in ambiguous}
        codes = [
            exact.get(text, alike.get(loose_key(text), unseen if exact else 0))
            if is_label(text)
            else np.nan
            for text in texts.texts
        ]
        y = np.array([*codes, np.nan])[texts.codes]
        dropped.add(Doubt(UNREADABLE, "is a missing class", "dropped"), cells, np.isnan(y))
        complaint = f"is not among the model's classes ({listing(self.classes)})"
        dropped.add(Doubt(UNSEEN, complaint, "dropped"), cells, y == unseen)
        return np.where(y == unseen, np.nan, y)


def is_label(text: str) -> bool:
    """Whether a cell names a class. "None" does: it is an answer, as it is in a category."""
    return not is_missing(text) or text.lower() == "none"


def sorted_classes(counts: Mapping[str, int]) -> tuple[str, ...]:
    """Sort labels by value if they are all numbers, or else alphabetically."""
    try:
        return tuple(sorted(counts, key=float))
    except ValueError:
        return tuple(sorted(counts, key=lambda label: (label.casefold(), label)))


def read_positive(column: Column, cells: Cells, role: str, tally: Tally, fate: str) -> Floats:
    """Return exposures or weights, with NaN for one that is missing or not above zero."""
    values = read_values(column, cells, Tally())
    is_usable = values > 0
    tally.add(Doubt(role, f"is no {role} above zero", fate), cells, ~is_usable)
    return np.where(is_usable, values, np.nan)
