"""The parts that the reports of the training commands share."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

from regscale.cli.methods import Method
from regscale.cli.output import Report, count, figure, paragraph, percent
from regscale.cli.training_set import TrainingSet
from regscale.data.dataset import Dataset
from regscale.selection.assessment import base_class
from regscale.selection.effects import is_ridge_in_effect
from regscale.tables.encoding.columns import Column, Kind
from regscale.tables.encoding.doubts import INCOMPLETE, MISSING
from regscale.tables.readers.names import listing
from regscale.tables.recipe import Recipe

_LABEL_WIDTH = 17
_FEW = 3
_ALWAYS = ("file", "classes", "rows dropped", "left out", "gaps filled")
# For each default split: how rows are tested, and why.
_SPLITS = {
    "subjects": ("on unseen {} subjects", "Held out whole subjects: {} has several rows for each"),
    "time": ("forward in time by {}", "Held out later rows: neighbours in {} share their errors"),
    "copies": ("with copies in one fold", "Held out copies together: rows repeat beyond chance"),
    "counts": ("with equal rows in one fold", "Held out equal rows together: weights count them"),
}
_ORDERS = {True: " (day first)", False: " (month first)", None: ""}


def finish(
    data: TrainingSet, fields: Mapping[str, Any], lines: Sequence[str], doubts: Iterable[str] = ()
) -> Report:
    """Add to a command's findings what was done to the table, and the doubts about it."""
    recipe, audit, arguments = data.recipe, data.audit, data.arguments
    shared = {
        "rows": data.n_rows,
        "columns": recipe.width,
        "target": recipe.target.name,
        "model": arguments.model,
        "family": recipe.outcome.family,
        "classes": recipe.outcome.classes or None,
        "log_target": recipe.outcome.log_target,
        "metric": data.metric.name,
        "l1_ratio": data.l1_ratio,
        "standardize": arguments.standardize,
    }
    handling = {
        "streamed": data.method is not Method.LOADED,
        "split": _split_fields(recipe),
        "sampled_rows": data.sampled_rows,
        "encoding": {c.name: {"kind": c.kind, "outputs": c.outputs()} for c in recipe.columns},
        "dropped_columns": recipe.dropped,
        "dropped_rows": audit.dropped_rows.of(INCOMPLETE),
        "missing_cells": audit.cells.of(MISSING),
        "notes": _notes(data),
        "hints": recipe.hints,
    }
    hints = (paragraph(f"Hint: {hint}") for hint in recipe.hints)
    text = sections(lines, _splitting(data), _sampling(data), *hints, _handling(data))
    return Report({**shared, **fields, **handling}, text, [*_warnings(data), *doubts])


def sections(*parts: Sequence[str]) -> list[str]:
    """Join the parts that have lines, with a blank one between."""
    return [line for part in parts if part for line in ("", *part)][1:]


def alpha_phrase(data: TrainingSet, alpha: float) -> str:
    """Name an alpha, with all that is needed to use it."""
    if data.model.penalty.counts_columns:
        return f"{count(int(alpha), 'column')} ({data.kind.label})"
    return f"alpha = {alpha:.3g} ({setting(data)})"


def setting(data: TrainingSet) -> str:
    """Name the model, and the scale of the columns that it penalises."""
    model, loss = data.kind.label, data.model.loss
    if not loss.is_of_residuals:
        model = f"{loss.label} {model}"
    if data.kind.mixes:
        model += f" with l1_ratio {data.l1_ratio:g}"
    return f"{model}, {'' if data.arguments.standardize else 'un'}standardised columns"


def testing(data: TrainingSet) -> str:
    """Say which rows the splits hold out."""
    if split := data.recipe.split:
        return _SPLITS[split.reason][0].format(", ".join(split.names))
    time, group = data.recipe.required.time, data.recipe.required.group
    ways = [f"forward in time by {time.name}"] if time else []
    ways += [f"on unseen {group.name} groups"] if group else []
    return " and ".join(ways) or "on shuffled folds"


def base_rate(data: TrainingSet) -> str:
    """Give, as a further sentence, the share of the class that a reader would compare with."""
    outcome = data.recipe.outcome
    if not outcome.classes:
        return ""
    assert isinstance(data.source, Dataset)
    assert data.source.classes is not None
    code, share = base_class(data.source)
    label = outcome.classes[int(data.source.classes[code])]  # a sample may lack a class
    return f" The base rate is {percent(share)} {label!r}."


def penalty_doubts(data: TrainingSet, alpha: float) -> Iterator[str]:
    """Warn of a penalty that does not do what its name says, at today's alpha."""
    if is_ridge_in_effect(data.model, alpha, data.n_rows, data.spreads):
        yield (
            f"the {data.kind.label} penalty is ridge in effect: {data.modelled!r} has a standard "
            f"deviation of {figure(data.spreads[-1])}, and in such units the L1 part selects next "
            "to nothing; rescale the target, or use --log-target or --model lasso"
        )


def _splitting(data: TrainingSet) -> list[str]:
    if (split := data.recipe.split) is None:
        return []
    reason = _SPLITS[split.reason][1].format(", ".join(split.names))
    return paragraph(f"{reason} (--shuffle does not).")


def _split_fields(recipe: Recipe) -> dict[str, Any]:
    if recipe.split:
        return {"kind": recipe.split.reason, "columns": recipe.split.names, "chosen": True}
    given = {
        role: c.name for role, c in recipe.required.others.items() if role in ("group", "time")
    }
    kind = "_and_".join(sorted(given)) or "shuffled"
    return {"kind": kind, "columns": [given[role] for role in sorted(given)], "chosen": False}


def _sampling(data: TrainingSet) -> list[str]:
    if data.sampled_rows is None:
        return []
    return paragraph(
        f"This rests on a uniform sample of {data.sampled_rows:,} of the {data.n_rows:,} rows, so "
        "any figure for more rows than the sample's is a forecast. More --memory samples more."
    )


def _warnings(data: TrainingSet) -> Iterator[str]:
    recipe, audit = data.recipe, data.audit
    yield from recipe.doubts
    yield from audit.dropped_rows.messages(required=True)
    yield from audit.cells.messages()
    if limit := recipe.level_limit:
        pooled = listing([column.name for column in recipe.columns if column.pooled])
        cause = data.method.value
        yield (
            f"{cause} leaves room for {limit:,} levels of a column, so the rarer ones were pooled "
            f"in {pooled}; choose with --max-levels, or --drop other columns"
        )
    if audit.totals.found():
        yield (
            f"the last row's {recipe.target.name!r} is the sum of the others; if that is a row of "
            "totals, it ruins the result: remove it"
        )
    if name := recipe.possible_subject:
        yield (
            f"{name!r} looks like an identifier with several rows each. These folds train and test "
            "on the same ones, so the error for new ones may be much larger; check with "
            f"--group {shlex.quote(name)}"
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
    verb = "Used" if data.method is Method.LOADED else "Streamed"
    entries, is_full = _entries(data), data.arguments.verbose
    lines = paragraph(
        f"{verb} {count(data.n_rows, 'row')} of {source} to predict {recipe.target.name} from "
        f"{count(len(recipe.columns), 'column')}, encoded as {recipe.width:,}."
        + ("" if is_full else " --verbose says how.")
    )
    for label in entries if is_full else _ALWAYS:
        shown = listing(entries[label], len(entries[label]) if is_full else _FEW)
        lines += paragraph(shown, f"  {label}", _LABEL_WIDTH)
    if is_full and any(column.pooled for column in recipe.columns):
        lines.append(" " * _LABEL_WIDTH + "* rare levels pooled")
    return lines


def _entries(data: TrainingSet) -> dict[str, list[str]]:
    """Return what to list under each label."""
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
        "file": _notes(data),
        "classes": list(recipe.outcome.classes),
        "rows dropped": [f"{n:,} with no usable {name}" for name, n in lost.items()],
        "left out": [f"{name} ({why})" for name, why in recipe.dropped.items()],
        "numbers": [column.name for column in numbers],
        "read as": spelled,
        "dates to days": [column.name + _ORDERS[column.dayfirst] for column in dates],
        "times to hours": [column.name for column in times],
        "calendar": [f"{c.name} ({_cycles(c)})" for c in recipe.columns if c.calendar],
        "gaps filled": filled,
        "one-hot": [column.name + "*" * column.pooled for column in categories],
    }


def _spelling(column: Column) -> str:
    notes = ["decimal comma"] * (column.decimal == ",") + [f"in {column.unit}"] * bool(column.unit)
    return ", ".join(notes + ["k as thousands"] * column.multipliers)


def _cycles(column: Column) -> str:
    return ", ".join(dict.fromkeys(season.partition("=")[0] for season in column.calendar))
