"""The parts that the reports of `forecast`, `sweep` and `fit` share."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from regscale.cli.output import Report, count, paragraph
from regscale.cli.problem import Problem
from regscale.tables.columns import Column, Kind
from regscale.tables.names import listing
from regscale.theory.units import convert_penalty

_LABEL_WIDTH = 16
_FEW, _MANY = 10, 50
_ORDERS = {True: " (day first)", False: " (month first)", None: ""}


def finish(problem: Problem, fields: Mapping[str, Any], lines: Sequence[str]) -> Report:
    """Add to a command's findings what was done to the table, and the doubts about it."""
    plan, audit, arguments = problem.plan, problem.audit, problem.arguments
    shared = {
        "rows": problem.n_rows,
        "columns": plan.width,
        "target": plan.target.name,
        "model": arguments.model,
        "l1_ratio": problem.l1_ratio,
        "standardize": arguments.standardize,
    }
    handling = {
        "streamed": problem.y is None,
        "encoding": {c.name: {"kind": c.kind, "outputs": c.outputs()} for c in plan.columns},
        "dropped_columns": plan.dropped,
        "dropped_rows": audit.dropped_rows.of("incomplete"),
        "missing_cells": audit.cells.of("missing"),
        "notes": _notes(problem),
    }
    text = [*lines, "", *_handling(problem)]
    return Report({**shared, **fields, **handling}, text, list(_warnings(problem)))


def alpha_phrase(problem: Problem, alpha: float) -> str:
    """Name an alpha, with all that is needed to use it."""
    return f"alpha = {alpha:.3g} ({setting(problem)})"


def setting(problem: Problem) -> str:
    """Name the model, and the scale of the columns that it penalises."""
    model = problem.arguments.model.replace("_", " ").replace("huber", "Huber")
    if problem.arguments.model in ("elastic_net", "huber"):
        model += f" with l1_ratio {problem.l1_ratio:g}"
    return f"{model}, {'' if problem.arguments.standardize else 'un'}standardised columns"


def testing(problem: Problem) -> str:
    """Say which rows the splits hold out."""
    split = problem.plan.split
    if split is None:
        return "on shuffled folds"
    return (
        f"forward in time by {split.name}"
        if problem.arguments.time
        else f"on unseen {split.name} groups"
    )


def equivalents(problem: Problem, alpha: float, n_rows: int) -> tuple[dict[str, Any], list[str]]:
    """Give the same penalty as fields, and as code for other libraries."""
    model, standardize = problem.arguments.model, problem.arguments.standardize
    penalty = {"alpha": alpha}
    if model in ("elastic_net", "huber"):
        penalty["l1_ratio"] = problem.l1_ratio
    options = ", ".join(f"{name}={value:.3g}" for name, value in penalty.items())
    if model == "huber":
        code = f"Huber({options}, standardize={standardize})"
        return {}, [f"  regscale  {code}", "  scikit-learn and glmnet have no such model."]
    estimator = f"{model.title().replace('_', '')}({options})"
    if standardize:
        estimator = f"make_pipeline(StandardScaler(), {estimator})"
    same = convert_penalty(model, "glmnet", n=n_rows, y_std=problem.spreads()[-1], **penalty)
    glmnet = {"lambda": same["lambda_"], "alpha": same["mixing"]}
    flags = "" if standardize else ", standardize = FALSE"
    call = f"glmnet(x, y, alpha = {glmnet['alpha']:.3g}, lambda = {glmnet['lambda']:.3g}{flags})"
    return {"glmnet": glmnet}, [f"  scikit-learn  {estimator}", f"  glmnet        {call}"]


def _warnings(problem: Problem) -> Iterator[str]:
    plan, audit = problem.plan, problem.audit
    required = [plan.target, plan.split] if plan.split else [plan.target]
    yield from audit.dropped_rows.unreadable(required, "dropped")
    yield from audit.cells.unreadable(plan.columns, "treated as missing")
    if audit.totals.found():
        yield (
            f"the last row's {plan.target.name!r} is the sum of the others; if that is a row of "
            "totals, it ruins the result: remove it"
        )
    if name := plan.in_time_order:
        yield (
            f"the rows are in time order (by {name!r}). Shuffled folds train on the future, so "
            f"the error on later rows may be much larger; check with --time {shlex.quote(name)}"
        )
    if not problem.arguments.group and (copies := audit.duplicates.share()):
        yield (
            f"{copies:.0%} of the rows are duplicates of another row, so the error on new rows "
            "may be larger; remove the copies, or keep them in one fold with --group"
        )
    for name, share in plan.leaks.items():
        yield (
            f"{name!r} alone nearly determines the target ({share:.1%} of its variance); if it is "
            f"not known beforehand, it is a leak: use --drop {shlex.quote(name)}"
        )


def _notes(problem: Problem) -> list[str]:
    files = problem.table.files
    return [f"{f.label}: {note}" if len(files) > 1 else note for f in files for note in f.notes]


def _handling(problem: Problem) -> list[str]:
    table, plan = problem.table, problem.plan
    source = table.label + (f" ({len(table.files):,} files)" if len(table.files) > 1 else "")
    verb = "Streamed" if problem.y is None else "Used"
    lines = paragraph(
        f"{verb} {count(problem.n_rows, 'row')} of {source} to predict {plan.target.name} from "
        f"{count(len(plan.columns), 'column')}, encoded as {plan.width:,}."
    )
    for label, (entries, limit) in _entries(problem).items():
        lines += paragraph(listing(entries, limit), f"  {label}", _LABEL_WIDTH)
    if any(column.pooled for column in plan.columns):
        lines.append(" " * _LABEL_WIDTH + "* rare levels pooled")
    return lines


def _entries(problem: Problem) -> dict[str, tuple[list[str], int]]:
    """Return what to list under each label, and how many to name."""
    plan, audit = problem.plan, problem.audit
    numbers, dates, categories = (
        [column for column in plan.columns if column.kind == kind] for kind in get_args(Kind)
    )
    lost, gaps = audit.dropped_rows.of("incomplete"), audit.cells.of("missing")
    filled = [
        f"{c.name} ({gaps[c.name]:,} {'as a level' if c.kind == 'category' else 'by the median'})"
        for c in plan.columns
        if c.name in gaps
    ]
    spelled = [f"{c.name} ({how})" for c in (plan.target, *numbers) if (how := _spelling(c))]
    return {
        "file": (_notes(problem), _FEW),
        "rows dropped": ([f"{n:,} with no usable {name}" for name, n in lost.items()], _FEW),
        "left out": ([f"{name} ({why})" for name, why in plan.dropped.items()], _MANY),
        "numbers": ([column.name for column in numbers], _FEW),
        "read as": (spelled, _FEW),
        "dates to days": ([column.name + _ORDERS[column.dayfirst] for column in dates], _MANY),
        "gaps filled": (filled, _MANY),
        "one-hot": ([column.name + "*" * column.pooled for column in categories], _MANY),
    }


def _spelling(column: Column) -> str:
    notes = ["decimal comma"] * (column.decimal == ",") + [f"in {column.unit}"] * bool(column.unit)
    return ", ".join(notes)
