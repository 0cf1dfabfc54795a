"""Choosing how to use a table's rows: loaded, summarised, in passes, or sampled."""

from bisect import bisect_right
from dataclasses import dataclass
from enum import Enum, auto
from math import prod

from regscale.runtime.figures import size
from regscale.runtime.spelling import option
from regscale.selection.metrics import check_metric
from regscale.selection.term_search import MOST_ROWS, MOST_TERMS
from regscale.solvers.newton.streamed import MOST_VARIABLES
from regscale.streaming.memory import summary_bytes
from regscale.study.choices import Choices
from regscale.study.table.recipe import Recipe

_LOADED_SHARE = 1 / 2  # of --memory: the solvers may copy the rows once
_STREAMED_SHARE = 1 / 16  # beyond this, a summary gives the same fits in less memory
_FEWEST_SAMPLED = 1000
_USUAL_TERMS = 200


class Task(Enum):
    """What the rows are wanted for."""

    FIT = auto()
    COMPARE = auto()
    SIZES = auto()  # a sweep, a forecast or a plan, which passes cannot serve


class Method(Enum):
    """What stands for the rows. Each value says what limits the columns."""

    LOADED = "the limit of 10,000 columns"
    SUMMARY = "a summary within the memory allowed"
    PASSES = f"the limit of {MOST_VARIABLES:,} streamed coefficients"
    SAMPLE = "a sample's limit of 10,000 columns"


def check_streaming(choices: Choices, obstacle: str | None = None) -> None:
    """Refuse to stream what cannot be streamed. Some models show that before the table is read."""
    if choices.resources.must_stream and (cause := obstacle or _model_needing_rows(choices)):
        raise ValueError(f"{cause} needs the rows in memory, so leave out {_streaming_options()}")


@dataclass(frozen=True)
class Budget:
    """A table's encoded rows, set against the memory allowed."""

    choices: Choices
    recipe: Recipe
    task: Task

    @property
    def obstacle(self) -> str | None:
        """The option that streaming cannot serve, if there is one."""
        modelling, method = self.choices.modelling, self._streamed
        if (model := _model_needing_rows(self.choices)) or method is Method.SAMPLE:
            return model
        metric = check_metric(modelling.metric, self.recipe.outcome.loss)
        if not (metric.uses_moments if method is Method.SUMMARY else metric.is_mean):
            return option("metric", metric.name)
        is_relaxed = modelling.kind.relax and method is Method.PASSES
        return option("model", modelling.model) if is_relaxed else None

    @property
    def most_columns(self) -> int:
        """How many of the encoded columns there is room for, once streaming is the only way."""
        width = self.recipe.design_width
        return width if self._can_load or self.obstacle else min(self._room, width)

    @property
    def most_terms(self) -> int:
        """How many curves and pairs there is room for, beside the columns."""
        recipe, spare = self.recipe, _LOADED_SHARE * self._memory - self.recipe.loaded_bytes
        if self.method() is Method.LOADED:
            return min(int(spare / (8 * recipe.table_rows)), MOST_TERMS)
        return min(self._room - recipe.design_width, MOST_TERMS)

    @property
    def sampled_share(self) -> float:
        """The share of the rows that a sample takes."""
        fitting = _STREAMED_SHARE * self._memory / self.recipe.loaded_bytes
        if not self.choices.modelling.is_linear:
            fitting = min(fitting, MOST_ROWS / self.recipe.table_rows)
        return float(max(fitting, _FEWEST_SAMPLED / self.recipe.table_rows))

    def method(self) -> Method:
        """Choose between loading and streaming, or refuse a table too large for both."""
        recipe, roles, method = self.recipe, self.choices.roles, self._streamed
        can_stream = self.obstacle is None and recipe.design_width <= self._room
        if not (self._can_load or can_stream):
            raise ValueError(self._refusal())
        needs_more = roles.weight or roles.log_target or recipe.has_own_splits
        is_large = recipe.loaded_bytes > max(
            _STREAMED_SHARE * self._memory, summary_bytes(recipe.design_width)
        )
        pays = can_stream and method is Method.SUMMARY and is_large and not needs_more
        if can_stream and self.task is Task.FIT and not self.choices.modelling.is_linear:
            with_terms = recipe.loaded_bytes + 8 * _USUAL_TERMS * recipe.table_rows
            pays |= recipe.table_rows > MOST_ROWS and with_terms > _LOADED_SHARE * self._memory
        return Method.LOADED if self._can_load and not pays else method

    def _refusal(self) -> str:
        recipe, method, obstacle, room = self.recipe, self._streamed, self.obstacle, self._room
        needs = []
        if not self.choices.resources.must_stream:
            needs.append(f"{size(recipe.loaded_bytes / _LOADED_SHARE)} to load")
        if not obstacle and method is Method.SUMMARY:
            needs.append(f"{size(summary_bytes(recipe.design_width))} to stream")
        subject = f"{recipe.table_rows:,} rows of {recipe.design_width:,} encoded columns"
        if not needs:
            return (
                f"{subject} cannot be streamed: {method.value} allows {room:,} columns here; "
                f"{option('drop')} some, lower {option('max_levels')}, or leave out "
                f"{_streaming_options()}"
            )
        return (
            f"{subject} need {' or '.join(needs)}, and the limit is {size(self._memory)}; raise "
            f"{option('memory')}, or {option('drop')} some columns"
            + (f"; {obstacle} needs the rows in memory" if obstacle else "")
            + f"; at most {room:,} can be streamed" * (not obstacle and method is Method.PASSES)
        )

    @property
    def _memory(self) -> float:
        return self.choices.resources.memory

    @property
    def _can_load(self) -> bool:
        fits = self.recipe.loaded_bytes <= _LOADED_SHARE * self._memory
        return fits and not self.choices.resources.must_stream

    @property
    def _streamed(self) -> Method:
        uses_moments = self.recipe.outcome.loss.uses_moments
        needs_rows = self.recipe.has_own_splits or self.choices.modelling.estimator is not None
        if self.task is not Task.FIT and needs_rows:
            return Method.SAMPLE
        if uses_moments:
            return Method.SUMMARY
        return Method.SAMPLE if self.task is Task.SIZES else Method.PASSES

    @property
    def _room(self) -> int:
        widest = self.recipe.design_width + MOST_TERMS
        if self._streamed is Method.SUMMARY:
            return bisect_right(range(1, widest + 1), self._memory, key=summary_bytes)
        if self._streamed is Method.PASSES:
            return MOST_VARIABLES // prod(self.recipe.outcome.outputs)
        return widest


def _model_needing_rows(choices: Choices) -> str | None:
    if choices.roles.event:
        return f"a Cox model ({option('event')}) cannot be streamed: it"
    if choices.roles.trials:
        return option("trials")
    loss = choices.modelling.kind.loss
    return option("model", choices.modelling.model) if loss and not loss.uses_moments else None


def _streaming_options() -> str:
    return f"{option('stream')} and {option('scheduler')}"
