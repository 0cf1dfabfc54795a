"""The parts that the reports of the training commands share."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from regscale.cli.output import Report, paragraph
from regscale.encoding.columns import Kind
from regscale.encoding.doubts import INCOMPLETE, MISSING
from regscale.readers.names import listing
from regscale.runtime.figures import count, percent
from regscale.study.facts import Facts
from regscale.study.rows.methods import Method
from regscale.study.table.recipe import Recipe

_LABEL_WIDTH = 17
_FEW = 3
_ALWAYS = ("file", "classes", "rows dropped", "left out", "words", "gaps filled")


def finish(data: Facts, fields: Mapping[str, Any], lines: Sequence[str], verbose: bool) -> Report:
    """Add to a command's findings what was done to the table."""
    recipe, audit, penalty = data.recipe, data.audit, data.model.penalty
    shared = {
        "rows": data.n_rows,
        "columns": recipe.width,
        "target": recipe.target.name,
        "model": data.estimator or data.model.name,
        "family": recipe.outcome.family,
        "classes": recipe.outcome.classes or None,
        "log_target": recipe.outcome.log_target,
        **({name: recipe.outcome.parameter} if (name := data.model.loss.parameter) else {}),
        "metric": data.metric.name,
        "l1_ratio": penalty.l1_ratio,
        "standardize": penalty.standardize,
    }
    handling = {
        "streamed": data.method is not Method.LOADED,
        "split": _split_fields(recipe),
        "sampled_rows": data.sampled_rows,
        "encoding": {c.name: {"kind": c.kind, "outputs": c.outputs()} for c in recipe.columns},
        "dropped_columns": recipe.left_out,
        "dropped_rows": audit.dropped_rows.of(INCOMPLETE),
        "missing_cells": audit.cells.of(MISSING),
        "notes": list(data.origin.notes),
        "hints": recipe.hints,
    }
    hints = (paragraph(f"Hint: {hint}") for hint in recipe.hints)
    text = sections(
        lines, paragraph(data.why_split), _sampling(data), *hints, _handling(data, verbose)
    )
    return Report({**shared, **fields, **handling}, text)


def sections(*parts: Sequence[str]) -> list[str]:
    """Join the parts that have lines, with a blank one between."""
    return [line for part in parts if part for line in ("", *part)][1:]


def base_rate(data: Facts) -> str:
    """Give, as a further sentence, the share of the class that a reader would compare with."""
    label, share = data.base_rate or ("", 0)
    return f" The base rate is {percent(share)} {label!r}." if data.base_rate else ""


def _split_fields(recipe: Recipe) -> dict[str, Any]:
    if recipe.split:
        return {"kind": recipe.split.reason, "columns": recipe.split.names, "chosen": True}
    given = {
        role: c.name for role, c in recipe.required.others.items() if role in ("group", "time")
    }
    kind = "_and_".join(sorted(given)) or "shuffled"
    return {"kind": kind, "columns": [given[role] for role in sorted(given)], "chosen": False}


def _sampling(data: Facts) -> list[str]:
    if data.sampled_rows is None:
        return []
    return paragraph(
        f"This rests on a uniform sample of {data.sampled_rows:,} of the {data.n_rows:,} rows, so "
        "any figure for more rows than the sample's is a forecast. More --memory samples more."
    )


def _handling(data: Facts, is_full: bool) -> list[str]:
    origin, recipe = data.origin, data.recipe
    source = origin.label + f" ({origin.n_files:,} files)" * (origin.n_files > 1)
    verb = "Used" if data.method is Method.LOADED else "Streamed"
    entries = _entries(data)
    lines = paragraph(
        f"{verb} {count(data.n_rows, 'row')} of {source} to predict {recipe.target.name} from "
        f"{count(len(recipe.columns) + len(recipe.texts), 'column')}, encoded as {recipe.width:,}."
        + ("" if is_full else " --verbose says how.")
    )
    for label in entries if is_full else _ALWAYS:
        shown = listing(entries[label], len(entries[label]) if is_full else _FEW)
        lines += paragraph(shown, f"  {label}", _LABEL_WIDTH)
    if is_full and any(column.pooled for column in recipe.columns):
        lines.append(" " * _LABEL_WIDTH + "* rare levels pooled")
    return lines


def _entries(data: Facts) -> dict[str, list[str]]:
    """Return what to list under each label."""
    recipe, audit = data.recipe, data.audit
    numbers, dates, times, categories, _ = (
        [column for column in recipe.columns if column.kind == kind] for kind in get_args(Kind)
    )
    lost, gaps = audit.dropped_rows.of(INCOMPLETE), audit.cells.of(MISSING)
    filled = [
        f"{c.name} ({gaps[c.name]:,} {'as a level' if c.kind == 'category' else 'by the median'})"
        for c in recipe.columns
        if c.name in gaps
    ]
    spelled = [f"{c.name} ({how})" for c in (recipe.target, *numbers) if (how := c.spelling())]
    return {
        "file": list(data.origin.notes),
        "classes": list(recipe.outcome.classes),
        "rows dropped": [f"{n:,} with no usable {name}" for name, n in lost.items()],
        "left out": [f"{name} ({why})" for name, why in recipe.left_out.items()],
        "numbers": [column.name for column in numbers],
        "read as": spelled,
        "dates to days": [c.name + f" ({c.spelling()})" * bool(c.spelling()) for c in dates],
        "times to hours": [column.name for column in times],
        "calendar": [f"{c.name} ({', '.join(c.cycles())})" for c in recipe.columns if c.calendar],
        "gaps filled": filled,
        "words": [f"{column.name} ({column.width:,})" for column in recipe.texts],
        "one-hot": [column.name + "*" * column.pooled for column in categories],
    }
