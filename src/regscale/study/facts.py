"""How a table was used, which every result of a `Study` carries, and the doubts about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.models.table import MODELS, ModelKind
from regscale.readers.names import listing
from regscale.readers.table import Table
from regscale.runtime.figures import count, figure
from regscale.runtime.spelling import option
from regscale.runtime.warnings import warn
from regscale.selection.metrics import Metric
from regscale.study.rows.methods import Method
from regscale.study.table.recipe import Audit, Recipe
from regscale.study.wording import RiskWording
from regscale.terms import AUTO, KINDS

_FAINT = 0.05  # of the noise in a correlation: a threshold that stops one idle column in 25
_LOPSIDED = 100
_TESTS = {
    "subjects": "on unseen {} subjects",
    "time": "forward in time by {}",
    "copies": "with copies in one fold",
    "counts": "with equal rows in one fold",
}
_SPLITS = {
    "subjects": "Held out whole subjects: {} has several rows for each",
    "time": "Held out later rows: neighbours in {} share their errors",
    "copies": "Held out copies together: rows repeat beyond chance",
    "counts": "Held out equal rows together: weights count them",
}


class Origin(NamedTuple):
    """Where the rows came from, and what the reader noted."""

    label: str
    n_files: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table) -> "Origin":
        """Keep what outlives an open table."""
        several = len(table.parts) > 1
        notes = (f"{p.file.label}: " * several + note for p in table.parts for note in p.notes)
        return cls(table.label, len(table.parts), tuple(notes))


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """The encoding, the model and the metric behind a result. It holds no rows."""

    origin: Origin
    recipe: Recipe
    audit: Audit
    method: Method
    model: Model
    metric: Metric
    deviations: Floats  # of each encoded column, and last of the target
    mean_weight: float  # what a row counts for, in a penalty that is set against a sum over rows
    base_rate: tuple[str, float] | None  # the class that a reader would compare with, and its share
    sampled_rows: int | None
    estimator: str | None = None  # the name of one that is measured in the place of ``model``

    def __repr__(self) -> str:
        return f"Facts({self.n_rows:,} rows of {self.origin.label!r}, tested {self.testing})"

    @property
    def n_rows(self) -> int:
        """Number of rows used."""
        return self.audit.rows_used

    @property
    def kind(self) -> ModelKind:
        """What the model's name stands for."""
        return MODELS[self.model.name]

    @property
    def wording(self) -> RiskWording:
        """How to state the risks."""
        return RiskWording(self.metric, float(self.deviations[-1] ** 2))

    @property
    def modelled(self) -> str:
        """What the risks are about: the target, or its logarithm."""
        name = self.recipe.target.name
        return f"log({name})" if self.recipe.outcome.log_target else name

    @property
    def testing(self) -> str:
        """Which rows the splits hold out."""
        if split := self.recipe.split:
            return _TESTS[split.reason].format(", ".join(split.names))
        time, group = self.recipe.required.time, self.recipe.required.group
        ways = [f"forward in time by {time.name}"] if time else []
        ways += [f"on unseen {group.name} groups"] if group else []
        return " and ".join(ways) or "on shuffled folds"

    @property
    def why_split(self) -> str:
        """Why the table itself chose those splits, if it did."""
        if (split := self.recipe.split) is None:
            return ""
        reason = _SPLITS[split.reason].format(", ".join(split.names))
        return f"{reason} ({option('shuffle', True)} does not)."

    @property
    def setting(self) -> str:
        """The model, and the scale of the columns that it penalises."""
        if self.estimator:
            return self.estimator
        name, loss, penalty = self.kind.label, self.model.loss, self.model.penalty
        if not loss.is_of_residuals:
            name = f"{loss.label} {name}"
        if loss.parameter:
            name += f", {loss.parameter} {self.recipe.outcome.parameter:g}"
        if self.kind.mixes:
            name += f" with l1_ratio {penalty.l1_ratio:g}"
        return f"{name}, {'' if penalty.standardize else 'un'}standardised columns"

    def describe_model(self, terms: str) -> str:
        """Name the model with its kind of terms."""
        shapes = {KINDS[0]: "as a straight line", AUTO: "with any terms that they support"}
        shape = shapes.get(terms, f"with {terms}")
        return self.estimator or f"the {self.kind.label} {shape}"

    def alpha_phrase(self, alpha: float, terms: str = KINDS[0]) -> str:
        """Name an alpha, with all that is needed to use it."""
        if self.model.penalty.counts_columns:
            return f"{count(int(alpha), 'column')} ({self.kind.label})"
        shape = "" if terms == KINDS[0] else f"{option('terms', terms)} and "
        return f"{shape}alpha = {alpha:.3g} ({self.setting})"

    def warn_of_table(self) -> None:
        """Warn of each doubt about the table's cells and columns."""
        for doubt in self._doubts():
            warn(doubt)

    def warn_of_penalty(self, alpha: float) -> None:
        """Warn if the units of y leave the L1 part of a mixed penalty with nothing to do.

        That part is set against correlations, which grow with y's units. The L2 part is not.
        """
        penalty, target = self.model.penalty, self.deviations[-1]
        ratio, column = (
            penalty.l1_ratio,
            1.0 if penalty.standardize else np.median(self.deviations[:-1]),
        )
        if not (0 < ratio < 1 and alpha > 0 and self.model.loss.is_of_residuals):
            return
        is_faint = alpha * ratio < _FAINT * column * target / np.sqrt(self.n_rows)
        if is_faint and (1 - ratio) * target > _LOPSIDED * ratio * column:
            warn(
                f"the {self.kind.label} penalty is ridge in effect: {self.modelled!r} has a "
                f"standard deviation of {figure(target)}, and in such units the L1 part selects "
                f"next to nothing; rescale the target, or use {option('log_target', True)} or "
                f"{option('model', 'lasso')}"
            )

    def _doubts(self) -> Iterator[str]:
        recipe, audit = self.recipe, self.audit
        yield from recipe.doubts
        yield from audit.dropped_rows.messages(required=True)
        yield from audit.cells.messages()
        if limit := recipe.level_limit:
            pooled = listing([column.name for column in recipe.columns if column.pooled])
            yield (
                f"{self.method.value} leaves room for {limit:,} levels of a column, so the rarer "
                f"ones were pooled in {pooled}; choose with {option('max_levels')}, or "
                f"{option('drop')} other columns"
            )
        if audit.totals.found():
            yield (
                f"the last row's {recipe.target.name!r} is the sum of the others; if that is a row "
                "of totals, it ruins the result: remove it"
            )
        if name := recipe.possible_subject:
            yield (
                f"{name!r} looks like an identifier with several rows each. These folds train and "
                "test on the same ones, so the error for new ones may be much larger; check with "
                f"{option('group', name)}"
            )
        for name, share in recipe.leaks.items():
            yield (
                f"{name!r} alone nearly determines the target ({share:.1%} of its variance); if it "
                f"is not known beforehand, it is a leak: use {option('drop', [name])}"
            )
