"""The regression that the flags describe: its rows, loaded or streamed, and its options."""

from argparse import Namespace
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale.cli.methods import Method
from regscale.cli.reading import show_progress
from regscale.cli.risks import RiskWording
from regscale.data.source import Sample, Source
from regscale.data.stream import RowStream
from regscale.data.summary import Summary, total_moments
from regscale.data.types import Floats, Indices
from regscale.models.arguments import check_data, check_model
from regscale.models.model import Model
from regscale.models.table import MODELS, ModelKind
from regscale.selection.effects import standard_deviations
from regscale.selection.forward_splits import forward_splits
from regscale.selection.metrics import Metric, check_metric
from regscale.selection.scoring import Validation, check_validation
from regscale.tables.readers.table import Table
from regscale.tables.recipe import Audit, Recipe

_FOLDS = 5
_SPLITS = ("group", "time")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Encoded rows, or what stands for them, with what was met on the way."""

    arguments: Namespace
    table: Table
    recipe: Recipe
    audit: Audit
    method: Method
    X: Floats | sparse.csr_array | Summary | Sample | None = None
    y: Floats | None = None
    others: dict[str, NDArray[Any]] = field(default_factory=dict)  # see `Required.read`
    stream: RowStream | None = None  # if the rows are to be read again
    sample: "TrainingSet | None" = None  # to test on, if the rows are streamed and not exchangeable

    @property
    def n_rows(self) -> int:
        """Number of rows used."""
        return self.audit.rows_used

    @property
    def sampled_rows(self) -> int | None:
        """Number of rows that stand for them all, if those are a sample."""
        return self.source.n_rows if isinstance(self.X, Sample) else None

    @property
    def modelled(self) -> str:
        """Name what the risks are about: the target, or its logarithm."""
        name = self.recipe.target.name
        return f"log({name})" if self.recipe.outcome.log_target else name

    @property
    def kind(self) -> ModelKind:
        """What --model stands for."""
        return MODELS[self.arguments.model]

    @cached_property
    def source(self) -> Source | RowStream:
        """The validated data."""
        if self.stream and self.X is None:
            self.model.loss.check(self.stream.outcomes())
            return self.stream
        return check_data(self.model.loss, {"X": self.X, "y": self.y, **self.options()})

    @cached_property
    def model(self) -> Model:
        """The validated model."""
        return check_model(self.arguments.model, self.options(), self.recipe.width)

    @property
    def metric(self) -> Metric:
        """What the risks measure."""
        return check_metric(self.arguments.metric, self.model.loss)

    @property
    def wording(self) -> RiskWording:
        """How to state them."""
        return RiskWording(self.metric, float(self.spreads[-1] ** 2))

    @property
    def l1_ratio(self) -> float:
        """The L1 share of the penalty."""
        return self.model.penalty.l1_ratio

    @property
    def mean_weight(self) -> float:
        """What a row counts for, in a penalty that is set against a sum over rows."""
        rows = total_moments(self.source) if isinstance(self.source, Summary) else self.source
        return rows.weight / rows.n_rows

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviation of each encoded column, and last that of the target."""
        return standard_deviations(self.source)

    @property
    def has_own_splits(self) -> bool:
        """Whether groups or times take the place of shuffled folds."""
        return self.recipe.has_own_splits

    def with_flags(self, **flags: Any) -> "TrainingSet":
        """Return the same rows, as if some flags had other values."""
        return replace(self, arguments=Namespace(**vars(self.arguments) | flags))

    def without_constant_splits(self) -> "TrainingSet":
        """Return the same rows, with shuffled folds in place of a group or a time of one value."""
        given = (role for role in _SPLITS if role in self.recipe.required.others)
        constant = {r: None for r in given if r in self.others and not np.ptp(self.others[r])}
        recipe = replace(self.recipe, required=replace(self.recipe.required, **constant))  # type: ignore[arg-type]
        others = {role: values for role, values in self.others.items() if role not in constant}
        return replace(self, recipe=recipe, others=others)

    def options(self) -> dict[str, Any]:
        """Return the keywords that `forecast`, `plan`, `sweep` and `cv_path` share."""
        arguments, exposure = self.arguments, self.others.get("exposure")
        options = {
            "model": arguments.model,
            "family": self.recipe.outcome.family,
            "metric": arguments.metric,
            "l1_ratio": arguments.l1_ratio,
            "blocks": self.recipe.blocks if self.kind.needs_blocks else None,
            "offset": None if exposure is None else np.log(exposure),
            "sample_weight": self.others.get("weight"),
            "standardize": arguments.standardize,
            "n_jobs": arguments.jobs,
            "random_state": arguments.seed,
            "progress": show_progress(),
        }
        return {name: value for name, value in options.items() if value is not None}

    def splits(self) -> dict[str, Any]:
        """Return the keywords for the splits by groups or by time."""
        distinct = {r: len(np.unique(self.others[r])) for r in _SPLITS if r in self.others}
        for role in (role for role in distinct if distinct[role] < 2):
            name = self.recipe.required.others[role].name
            raise ValueError(f"{name!r} has only one value, so it cannot split the rows")
        groups, times = self.others.get("group"), self.others.get("time")
        if times is None:
            return (
                {} if groups is None else {"cv": min(_FOLDS, distinct["group"]), "groups": groups}
            )
        if not (pairs := forward_splits(times, _FOLDS, groups, self.arguments.seed)):
            raise ValueError(
                "--group with --time leaves no earlier rows of other groups to train on"
            )
        return {"cv": self._scorable(pairs) if self.recipe.split else pairs}

    def _scorable(self, pairs: list[tuple[Indices, Indices]]) -> list[tuple[Indices, Indices]]:
        """Leave out the stretches of one class, if the metric compares classes."""
        assert self.y is not None
        return [pair for pair in pairs if self.metric.is_mean or np.ptp(self.y[pair[1]])] or pairs

    def validation(self) -> Validation:
        """Return how rows are held out and scored, with a newly seeded generator."""
        return check_validation(self.options() | self.splits(), self.model.loss)
