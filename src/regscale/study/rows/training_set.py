"""The regression that the choices describe: its rows, loaded or streamed, its model and folds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from regscale.data.base import Data
from regscale.data.stream import RowStream
from regscale.data.types import Indices
from regscale.models.arguments import FitSettings, ModelSpec
from regscale.models.model import Model
from regscale.runtime.spelling import option
from regscale.selection.assessment import base_class
from regscale.selection.forward_splits import forward_splits
from regscale.selection.learner import Validation
from regscale.selection.metrics import Metric, check_metric
from regscale.selection.term_search import MOST_ROWS, TermSearch
from regscale.study.choices import Choices
from regscale.study.facts import Facts, Origin
from regscale.study.rows.methods import Method
from regscale.study.table.recipe import Audit, Recipe
from regscale.terms.growth import with_terms
from regscale.terms.ramps import Terms

Made = TypeVar("Made")
FOLDS = 5
_SPLITS = ("group", "time")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Encoded rows, or what stands for them, with what was met on the way."""

    choices: Choices
    origin: Origin
    recipe: Recipe
    audit: Audit
    method: Method
    data: Data
    others: dict[str, NDArray[Any]] = field(default_factory=dict)  # see `Required.read`
    stream: RowStream | None = None  # if the rows are to be read again
    sample: "TrainingSet | None" = None  # to test on, if the rows are streamed and not exchangeable
    most_terms: int = 0  # that a fit to all the rows has room for
    # If these rows are a sample to choose terms on, reads them all. It needs the open table.
    read_all: "Callable[[Recipe], TrainingSet] | None" = None
    raw: Any = None  # the same rows as a data frame, for an estimator that encodes them itself
    _made: dict[Any, Any] = field(default_factory=dict)  # which its variants share

    @property
    def n_rows(self) -> int:
        """Number of rows used."""
        return self.audit.rows_used

    @property
    def sampled_rows(self) -> int | None:
        """Number of rows that stand for them all, if those are a sample."""
        is_sample = self.stream is None and self.data.n_rows < self.n_rows
        return self.data.n_rows if is_sample else None

    @cached_property
    def model(self) -> Model:
        """The validated model."""
        chosen, family = self.choices.modelling, self.recipe.outcome.as_family
        blocks = None
        if chosen.kind.needs_blocks:
            blocks = self.recipe.blocks if self.recipe.width else np.zeros(1)
        columns, imposed = self.recipe.columns, self.recipe.constraints
        settings = FitSettings(
            standardize=chosen.standardize,
            penalty_factor=imposed.penalty_factor(columns),
            bounds=imposed.bounds(columns),
        )
        spec = ModelSpec(chosen.model, family, chosen.l1_ratio, blocks=blocks, settings=settings)
        return spec.check(max(self.recipe.width, 1))

    @property
    def metric(self) -> Metric:
        """What the risks measure."""
        return check_metric(self.choices.modelling.metric, self.model.loss)

    @cached_property
    def facts(self) -> Facts:
        """What a report needs to know, without the rows."""
        base_rate, classes = None, self.recipe.outcome.classes
        if classes and self.stream is None:
            code, share = base_class(self.data.rows("a base rate counts rows"))
            base_rate = classes[int(self.data.classes[code])], share  # a sample may lack a class
        return Facts(
            self.origin,
            self.recipe,
            self.audit,
            self.method,
            self.model,
            self.metric,
            np.delete(self.data.deviations(), slice(self.recipe.width, -1)),
            self.data.weight / self.data.n_rows,
            base_rate,
            self.sampled_rows,
            None if self.choices.modelling.estimator is None else self.choices.modelling.name,
        )

    @property
    def has_terms(self) -> bool:
        """Whether the model may have curves, pairs or words."""
        return bool(self.recipe.texts) or not self.choices.modelling.is_linear

    def straight(self) -> "TrainingSet":
        """Return every row, with the encoded columns alone."""
        return self.with_terms(Terms.none(), words=False)

    def for_terms(self) -> "TrainingSet":
        """Return these rows, or a uniform sample if they are more than terms are chosen on."""
        if self.data.n_rows <= MOST_ROWS:
            return self
        rng = np.random.default_rng(self.choices.modelling.seed)
        kept = np.sort(rng.choice(self.data.n_rows, MOST_ROWS, replace=False))
        others = {role: values[kept] for role, values in self.others.items()}
        return replace(self, data=self.data.rows("terms need rows").take(kept), others=others)

    def once(self, task: object, make: Callable[[], Made]) -> Made:
        """Do a task on these rows and this model, unless an earlier question already has."""
        chosen, shape = self.choices.modelling, (self.data.n_rows, self.data.n_columns)
        key = task, chosen.model, chosen.l1_ratio, self.metric.name, shape, tuple(self.others)
        if key not in self._made:
            self._made[key] = make()
        return cast(Made, self._made[key])

    def term_search(self, alpha: float | None = None, rule: str = "min") -> TermSearch:
        """Prepare to choose terms on these rows."""
        data, sources = self.data.rows("terms need rows"), self.recipe.sources
        search = TermSearch(
            data, self.model, sources, self.validation(), alpha, rule, self.most_terms
        )
        return self.once((TermSearch, alpha, rule), lambda: search)

    def with_terms(self, terms: Terms, words: bool) -> "TrainingSet":
        """Return every row, with or without its words, and with a column for each term."""
        recipe = replace(self.recipe, texts=self.recipe.texts if words else (), terms=terms)
        if self.read_all:
            return self.read_all(recipe)
        if recipe.design_width == self.data.n_columns and not len(terms):
            return self
        data = self.data.rows("terms need rows")
        if len(recipe.texts) < len(self.recipe.texts):
            data = data.select(np.arange(recipe.width))
            data = data if recipe.is_sparse else replace(data, X=data.X.toarray())
        return replace(self, recipe=recipe, data=with_terms(data, terms))

    def with_modelling(self, **changes: Any) -> "TrainingSet":
        """Return the same rows, for another model."""
        return replace(self, choices=self.choices.with_modelling(**changes))

    def without_constant_splits(self) -> "TrainingSet":
        """Return the same rows, with shuffled folds in place of a group or a time of one value."""
        given = (role for role in _SPLITS if role in self.recipe.required.others)
        constant = {r: None for r in given if r in self.others and not np.ptp(self.others[r])}
        recipe = replace(self.recipe, required=replace(self.recipe.required, **constant))  # type: ignore[arg-type]
        others = {role: values for role, values in self.others.items() if role not in constant}
        return replace(self, recipe=recipe, others=others)

    def shuffled(self, cv: Any = FOLDS) -> Validation:
        """Return plain folds and the metric, with a newly seeded generator."""
        choices = self.choices
        rng, threads = np.random.default_rng(choices.modelling.seed), choices.resources.threads
        return Validation(cv, None, self.metric, rng, threads, choices.reading.progress)

    def validation(self, plain: int | None = FOLDS) -> Validation:
        """Hold out groups or later rows if the table has them, and else ``plain`` folds."""
        distinct = {r: len(np.unique(self.others[r])) for r in _SPLITS if r in self.others}
        for role in (role for role in distinct if distinct[role] < 2):
            name = self.recipe.required.others[role].name
            raise ValueError(f"{name!r} has only one value, so it cannot split the rows")
        groups, times = self.others.get("group"), self.others.get("time")
        if times is None:
            cv = plain if groups is None else min(FOLDS, distinct["group"])
            return replace(self.shuffled(cv), groups=groups)
        if not (pairs := forward_splits(times, FOLDS, groups, self.choices.modelling.seed)):
            both = f"{option('group')} with {option('time')}"
            raise ValueError(f"{both} leaves no earlier rows of other groups to train on")
        return self.shuffled(self._scorable(pairs) if self.recipe.split else pairs)

    def _scorable(self, pairs: list[tuple[Indices, Indices]]) -> list[tuple[Indices, Indices]]:
        """Leave out the stretches of one class, if the metric compares classes."""
        y = self.data.rows("later rows are held out").y
        return [pair for pair in pairs if self.metric.is_mean or np.ptp(y[pair[1]])] or pairs
