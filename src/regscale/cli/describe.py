"""The parts that the reports of `forecast`, `sweep` and `fit` share."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from regscale.cli.output import Report, count, paragraph
from regscale.cli.training_set import TrainingSet
from regscale.tables.encoding.columns import Column, Kind
from regscale.tables.encoding.doubts import INCOMPLETE, MISSING
from regscale.tables.readers.names import listing
from regscale.theory.units import convert_penalty

_LABEL_WIDTH = 17
_FEW, _MANY = 10, 50
_ORDERS = {True: " (day first)", False: " (month first)", None: ""}


def finish(data: TrainingSet, fields: Mapping[str, Any], lines: Sequence[str]) -> Report:
    """Add to a command's findings what was done to the table, and the doubts about it."""
    recipe, audit, arguments = data.recipe, data.audit, data.arguments
    shared = {
        "rows": data.n_rows,
        "columns": recipe.width,
        "target": recipe.target.name,
        "model": arguments.model,
        "l1_ratio": data.l1_ratio,
        "standardize": arguments.standardize,
    }
    handling = {
        "streamed": data.y is None,
        "encoding": {c.name: {"kind": c.kind, "outputs": c.outputs()} for c in recipe.columns},
        "dropped_columns": recipe.dropped,
        "dropped_rows": audit.dropped_rows.of(INCOMPLETE),
        "missing_cells": audit.cells.of(MISSING),
        "notes": _notes(data),
    }
    text = [*lines, "", *_handling(data)]
    return Report({**shared, **fields, **handling}, text, list(_warnings(data)))


def alpha_phrase(data: TrainingSet, alpha: float) -> str:
    """Name an alpha, with all that is needed to use it."""
    return f"alpha = {alpha:.3g} ({setting(data)})"


def setting(data: TrainingSet) -> str:
    """Name the model, and the scale of the columns that it penalises."""
    model = data.arguments.model.replace("_", " ").replace("huber", "Huber")
    if data.arguments.model in ("elastic_net", "huber"):
        model += f" with l1_ratio {data.l1_ratio:g}"
    return f"{model}, {'' if data.arguments.standardize else 'un'}standardised columns"


def testing(data: TrainingSet) -> str:
    """Say which rows the splits hold out."""
    split = data.recipe.split
    if split is None:
        return "on shuffled folds"
    return (
        f"forward in time by {split.name}"
        if data.arguments.time
        else f"on unseen {split.name} groups"
    )


def equivalents(data: TrainingSet, alpha: float, n_rows: int) -> tuple[dict[str, Any], list[str]]:
    """Give the same penalty as fields, and as code for other libraries."""
    model, standardize = data.arguments.model, data.arguments.standardize
    penalty = {"alpha": alpha}
    if model in ("elastic_net", "huber"):
        penalty["l1_ratio"] = data.l1_ratio
    options = ", ".join(f"{name}={value:.3g}" for name, value in penalty.items())
    if model == "huber":
        code = f"Huber({options}, standardize={standardize})"
        return {}, [f"  regscale  {code}", "  scikit-learn and glmnet have no such model."]
    estimator = f"{model.title().replace('_', '')}({options})"
    if standardize:
        estimator = f"make_pipeline(StandardScaler(), {estimator})"
    same = convert_penalty(model, "glmnet", n=n_rows, y_std=data.spreads[-1], **penalty)
    glmnet = {"lambda": same["lambda_"], "alpha": same["mixing"]}
    flags = "" if standardize else ", standardize = FALSE"
    call = f"glmnet(x, y, alpha = {glmnet['alpha']:.3g}, lambda = {glmnet['lambda']:.3g}{flags})"
    return {"glmnet": glmnet}, [f"  scikit-learn  {estimator}", f"  glmnet        {call}"]


def _warnings(data: TrainingSet) -> Iterator[str]:
    recipe, audit = data.recipe, data.audit
    yield from recipe.doubts
    yield from audit.dropped_rows.messages(required=True)
    yield from audit.cells.messages()
    if limit := recipe.level_limit:
        pooled = listing([column.name for column in recipe.columns if column.pooled])
        cause = "a summary within --memory" if data.y is None else "the limit of 10,000 columns"
        yield (
            f"{cause} leaves room for {limit:,} levels of a column, so the rarer ones were pooled "
            f"in {pooled}; choose with --max-levels, or --drop other columns"
        )
    if audit.totals.found():
        yield (
            f"the last row's {recipe.target.name!r} is the sum of the others; if that is a row of "
            "totals, it ruins the result: remove it"
        )
    if name := recipe.in_time_order:
        yield (
            f"the rows are in time order (by {name!r}). Shuffled folds train on the future, so "
            f"the error on later rows may be much larger; check with --time {shlex.quote(name)}"
        )
    if not data.arguments.group and (copies := audit.duplicates.share()):
        yield (
            f"{copies:.0%} of the rows are duplicates of another row, so the error on new rows "
            "may be larger; remove the copies, or keep them in one fold with --group"
        )
    for name, share in recipe.leaks.items():
        yield (
            f"{name!r} alone nearly determines the target ({share:.1%} of its variance); if it is "
            f"not known beforehand, it is a leak: use --drop {shlex.quote(name)}"
        )


def _notes(data: TrainingSet) -> list[str]:
    parts = data.table.parts
    return [
        f"{p.file.label}: {note}" if len(parts) > 1 else note for p in parts for note in p.notes
    ]


def _handling(data: TrainingSet) -> list[str]:
    table, recipe = data.table, data.recipe
    source = table.label + (f" ({len(table.parts):,} files)" if len(table.parts) > 1 else "")
    verb = "Streamed" if data.y is None else "Used"
    lines = paragraph(
        f"{verb} {count(data.n_rows, 'row')} of {source} to predict {recipe.target.name} from "
        f"{count(len(recipe.columns), 'column')}, encoded as {recipe.width:,}."
    )
    for label, (entries, limit) in _entries(data).items():
        lines += paragraph(listing(entries, limit), f"  {label}", _LABEL_WIDTH)
    if any(column.pooled for column in recipe.columns):
        lines.append(" " * _LABEL_WIDTH + "* rare levels pooled")
    return lines


def _entries(data: TrainingSet) -> dict[str, tuple[list[str], int]]:
    """Return what to list under each label, and how many to name."""
    recipe, audit = data.recipe, data.audit
    numbers, dates, times, categories = (
        [column for column in recipe.columns if column.kind == kind] for kind in get_args(Kind)
    )
    lost, gaps = audit.dropped_rows.of(INCOMPLETE), audit.cells.of(MISSING)
    filled = [
        f"{c.name} ({gaps[c.name]:,} {'as a level' if c.kind == 'category' else 'by the median'})"
        for c in recipe.columns
        if c.name in gaps
    ]
    spelled = [f"{c.name} ({how})" for c in (recipe.target, *numbers) if (how := _spelling(c))]
    return {
        "file": (_notes(data), _FEW),
        "rows dropped": ([f"{n:,} with no usable {name}" for name, n in lost.items()], _FEW),
        "left out": ([f"{name} ({why})" for name, why in recipe.dropped.items()], _MANY),
        "numbers": ([column.name for column in numbers], _FEW),
        "read as": (spelled, _FEW),
        "dates to days": ([column.name + _ORDERS[column.dayfirst] for column in dates], _MANY),
        "times to hours": ([column.name for column in times], _MANY),
        "calendar": ([f"{c.name} ({_cycles(c)})" for c in recipe.columns if c.calendar], _FEW),
        "gaps filled": (filled, _MANY),
        "one-hot": ([column.name + "*" * column.pooled for column in categories], _MANY),
    }


def _spelling(column: Column) -> str:
    notes = ["decimal comma"] * (column.decimal == ",") + [f"in {column.unit}"] * bool(column.unit)
    return ", ".join(notes + ["k as thousands"] * column.multipliers)


def _cycles(column: Column) -> str:
    return ", ".join(dict.fromkeys(season.partition("=")[0] for season in column.calendar))
