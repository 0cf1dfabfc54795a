"""Choosing how to use a table's rows: loaded, summarised, in passes, or sampled."""

from argparse import Namespace
from bisect import bisect_right
from enum import Enum
from math import prod

from regscale.cli.output import size
from regscale.models.table import MODELS
from regscale.selection.metrics import check_metric
from regscale.solvers.newton.streamed import MOST_VARIABLES
from regscale.streaming.memory import summary_bytes
from regscale.tables.recipe import Recipe

_LOADED_SHARE = 1 / 2  # of --memory: the solvers may copy the rows once
_STREAMED_SHARE = 1 / 16  # beyond this, a summary gives the same fits in less memory
_FEWEST_SAMPLED = 1000


class Method(Enum):
    """What stands for the rows. Each value says what limits the columns."""

    LOADED = "the limit of 10,000 columns"
    SUMMARY = "a summary within --memory"
    PASSES = f"the limit of {MOST_VARIABLES:,} streamed coefficients"
    SAMPLE = "a sample's limit of 10,000 columns"


def check_streaming(arguments: Namespace, recipe: Recipe | None = None) -> None:
    """Refuse to stream what cannot be streamed, as early as that is known."""
    if _is_asked(arguments) and (flag := _needing_rows(arguments, recipe)):
        raise ValueError(f"{flag} needs the rows in memory, so leave out --stream and --scheduler")


def most_columns(arguments: Namespace, recipe: Recipe) -> int:
    """Return how many of the encoded columns there is room for, once streaming is the only way."""
    if _can_load(arguments, recipe) or _needing_rows(arguments, recipe):
        return recipe.width
    return min(_room(arguments, recipe), recipe.width)


def choose_method(arguments: Namespace, recipe: Recipe) -> Method:
    """Choose between loading and streaming, or refuse a table too large for both."""
    budget, flag = arguments.memory, _needing_rows(arguments, recipe)
    rows, summary = recipe.loaded_bytes, summary_bytes(recipe.width)
    method, room = _streamed(arguments, recipe), _room(arguments, recipe)
    can_stream = flag is None and recipe.width <= room
    if _can_load(arguments, recipe):
        needs_more = arguments.weight or arguments.log_target or recipe.has_own_splits
        is_plain = method is Method.SUMMARY and not needs_more
        pays = is_plain and rows > max(_STREAMED_SHARE * budget, summary)
        return method if can_stream and pays else Method.LOADED
    if can_stream:
        return method
    needs = [] if _is_asked(arguments) else [f"{size(rows / _LOADED_SHARE)} to load"]
    needs += [f"{size(summary)} to stream"] * (not flag and method is Method.SUMMARY)
    subject = f"{recipe.table_rows:,} rows of {recipe.width:,} encoded columns"
    if not needs:
        raise ValueError(
            f"{subject} cannot be streamed: {method.value} allows {room:,} columns here; "
            "--drop some, lower --max-levels, or leave out --stream and --scheduler"
        )
    raise ValueError(
        f"{subject} need {' or '.join(needs)}, and the limit is {size(budget)}; raise --memory, "
        "or --drop some columns"
        + (f", or stream the table by leaving out {flag}" if flag else "")
        + f"; at most {room:,} can be streamed" * (not flag and method is Method.PASSES)
    )


def sampled_share(arguments: Namespace, recipe: Recipe) -> float:
    """Return the share of the rows that a sample takes."""
    fitting = _STREAMED_SHARE * arguments.memory / recipe.loaded_bytes
    return float(max(fitting, _FEWEST_SAMPLED / recipe.table_rows))


def _is_asked(arguments: Namespace) -> bool:
    return bool(arguments.stream or arguments.scheduler)


def _can_load(arguments: Namespace, recipe: Recipe) -> bool:
    return not _is_asked(arguments) and recipe.loaded_bytes <= _LOADED_SHARE * arguments.memory


def _streamed(arguments: Namespace, recipe: Recipe) -> Method:
    uses_moments = recipe.outcome.loss.uses_moments
    if arguments.may_sample and (recipe.has_own_splits or not uses_moments):
        return Method.SAMPLE
    if arguments.command == "compare" and recipe.has_own_splits:
        return Method.SAMPLE
    return Method.SUMMARY if uses_moments else Method.PASSES


def _room(arguments: Namespace, recipe: Recipe) -> int:
    method = _streamed(arguments, recipe)
    if method is Method.SUMMARY:
        return bisect_right(range(1, recipe.width + 1), arguments.memory, key=summary_bytes)
    return (
        MOST_VARIABLES // prod(recipe.outcome.outputs) if method is Method.PASSES else recipe.width
    )


def _needing_rows(arguments: Namespace, recipe: Recipe | None) -> str | None:
    """Name the flag that streaming cannot serve, if there is one."""
    kind = MODELS[arguments.model]
    if kind.loss and not kind.loss.uses_moments:
        return f"--model {arguments.model}"
    if recipe is None or (method := _streamed(arguments, recipe)) is Method.SAMPLE:
        return None
    metric = check_metric(arguments.metric, recipe.outcome.loss)
    if not (metric.uses_moments if method is Method.SUMMARY else metric.is_mean):
        return f"--metric {metric.name}"
    return f"--model {arguments.model}" if kind.relax and method is Method.PASSES else None
