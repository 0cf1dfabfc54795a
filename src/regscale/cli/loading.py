"""Checking the flags against the table, and loading or streaming its rows."""

import tempfile
from argparse import Namespace
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from regscale.cli.cluster import Cluster, connect
from regscale.cli.files import check_outputs
from regscale.cli.output import size
from regscale.cli.reading import conventions, open_data, show_progress
from regscale.cli.training_set import TrainingSet
from regscale.models.table import DEFAULT_FAMILY, FAMILIES, MODELS
from regscale.selection.metrics import check_metric
from regscale.streaming.memory import summary_bytes
from regscale.streaming.one_pass import summarize
from regscale.tables.encoding.inference import EncodingOptions
from regscale.tables.readers.names import listing
from regscale.tables.readers.progress import progress_bar
from regscale.tables.readers.table import Mapper, Table
from regscale.tables.recipe import Audit, Recipe, TrainingRows
from regscale.tables.roles import Roles
from regscale.tables.training import learn_recipe, require_varied_target

_LOADED_SHARE = 1 / 2  # of --memory: the solvers may copy the rows once
_STREAMED_SHARE = 1 / 16  # beyond this, streaming gives the same fits in less memory


def load_training_set(arguments: Namespace) -> TrainingSet:
    """Read and encode the table."""
    _check(arguments)
    with ExitStack() as stack:
        cluster = stack.enter_context(connect(arguments.scheduler)) if arguments.scheduler else None
        mapper = cluster.map if cluster else map
        source = arguments.data
        if arguments.example:
            source = _write_example(stack.enter_context(tempfile.TemporaryDirectory()))
        table = stack.enter_context(open_data(source, arguments, arguments.target, mapper))
        if arguments.example:
            table = replace(table, label=f"the {arguments.example} example")
        recipe = _learn(arguments, table, mapper)
        _check_outcome(arguments, recipe)
        if _streams(arguments, recipe):
            data = _stream(arguments, table, recipe, cluster)
        else:
            data = _load(arguments, table, recipe)
    require_varied_target(recipe, data.audit)
    return data


def _learn(arguments: Namespace, table: Table, mapper: Mapper) -> Recipe:
    """Learn the encoding, with as many levels as there is room for."""
    roles, spelling = _roles(arguments, table), conventions(table, arguments)
    options = EncodingOptions(
        min_count=arguments.min_count, max_levels=arguments.max_levels, calendar=arguments.calendar
    )
    recipe = learn_recipe(table, roles, spelling, options, mapper)
    if _can_load(arguments, recipe) or _needing_rows(arguments, recipe) or arguments.max_levels:
        return recipe
    room = bisect_right(range(1, recipe.width + 1), arguments.memory, key=summary_bytes)
    if room == recipe.width:
        return recipe
    return learn_recipe(table, roles, spelling, replace(options, max_width=room), mapper)


def _check(arguments: Namespace) -> None:
    if (arguments.data is None) == (arguments.example is None):
        order = "; put it before --drop, --keep and --categorical" * (arguments.data is None)
        raise ValueError(f"give either --example diabetes or a table to read{order}")
    if arguments.l1_ratio is not None and not MODELS[arguments.model].mixes:
        mixing = " or ".join(name for name, kind in MODELS.items() if kind.mixes)
        raise ValueError(f"--l1-ratio needs --model {mixing}, not {arguments.model}")
    if arguments.scheduler and arguments.data in (None, "-"):
        raise ValueError("--scheduler needs a file or a folder that the workers can read")
    _check_streaming(arguments)
    outputs = {"--out": getattr(arguments, "out", None), "--plot": arguments.plot}
    check_outputs(outputs, [arguments.data])


def _check_streaming(arguments: Namespace, recipe: Recipe | None = None) -> None:
    if (arguments.stream or arguments.scheduler) and (cause := _needing_rows(arguments, recipe)):
        raise ValueError(f"{cause} needs the rows in memory, so leave out --stream and --scheduler")


def _check_outcome(arguments: Namespace, recipe: Recipe) -> None:
    """Refuse the flags that do not suit the target."""
    outcome, own_loss = recipe.outcome, MODELS[arguments.model].loss
    fitted = f"{recipe.target.name!r} is fitted as {'classes' if outcome.classes else 'a number'}"
    if own_loss and outcome.family != DEFAULT_FAMILY:
        others = listing([name for name, kind in MODELS.items() if not kind.loss])
        raise ValueError(
            f"--model {arguments.model} has a loss of its own, so it cannot fit the "
            f"{outcome.family} family; use one of {others}"
        )
    metrics = (own_loss or outcome.loss).metrics
    if arguments.metric not in (None, *metrics):
        raise ValueError(
            f"{fitted}, so its metric cannot be {arguments.metric}; use one of {listing(metrics)}, "
            "or another --family"
        )
    _check_streaming(arguments, recipe)


def _write_example(folder: str) -> str:
    from sklearn.datasets import load_diabetes

    path = Path(folder) / "diabetes.csv"
    load_diabetes(as_frame=True).frame.to_csv(path, index=False)
    return str(path)


def _roles(arguments: Namespace, table: Table) -> Roles:
    target = arguments.target or (arguments.example and "target")
    if not target:
        raise ValueError(f"name the column to predict with --target: {listing(table.names, 12)}")
    flags = {each.name: getattr(arguments, each.name) for each in fields(Roles)}
    return replace(Roles(**flags), target=target)


def _needing_rows(arguments: Namespace, recipe: Recipe | None = None) -> str | None:
    """Name what a summary of the rows cannot serve, if there is anything."""
    loss, family = MODELS[arguments.model].loss, arguments.family
    if loss and not loss.uses_moments:
        return f"--model {arguments.model}"
    if family and not FAMILIES[family].uses_moments:
        return f"--family {family}"
    for name in "group", "time", "exposure", "weight", "log_target":
        if getattr(arguments, name):
            return f"--{name.replace('_', '-')}"
    if recipe and recipe.outcome.classes:
        return "a target of classes"
    metric = arguments.metric
    if metric in FAMILIES[DEFAULT_FAMILY].metrics:
        uses_moments = check_metric(metric, FAMILIES[DEFAULT_FAMILY]()).uses_moments
        return None if uses_moments else f"--metric {metric}"
    return None


def _can_load(arguments: Namespace, recipe: Recipe) -> bool:
    asked = arguments.stream or arguments.scheduler
    return not asked and recipe.loaded_bytes <= _LOADED_SHARE * arguments.memory


def _streams(arguments: Namespace, recipe: Recipe) -> bool:
    """Choose between loading and streaming, or refuse a table too large for both."""
    budget, flag = arguments.memory, _needing_rows(arguments, recipe)
    rows, summary = recipe.loaded_bytes, summary_bytes(recipe.width)
    asked = bool(arguments.stream or arguments.scheduler)
    can_load = _can_load(arguments, recipe)
    can_stream = flag is None and summary <= budget
    if can_load or can_stream:
        return can_stream and (not can_load or rows > max(_STREAMED_SHARE * budget, summary))
    needs = [] if asked else [f"{size(rows / _LOADED_SHARE)} to load"]
    needs += [] if flag else [f"{size(summary)} to stream"]
    is_optional = flag and flag.startswith("--")
    raise ValueError(
        f"{recipe.table_rows:,} rows of {recipe.width:,} encoded columns need "
        f"{' or '.join(needs)}, and the limit is {size(budget)}; raise --memory, "
        "or --drop some columns"
        + (f", or stream the table by leaving out {flag}" if is_optional else "")
    )


def _encoded(table: Table, recipe: Recipe, audit: Audit) -> Iterator[TrainingRows]:
    with progress_bar("reading", show_progress(), total=table.n_rows) as bar:
        done = 0
        for rows in recipe.apply(table.batches(recipe.names), audit):
            yield rows
            bar.update(audit.rows_read - done)
            done = audit.rows_read


def _load(arguments: Namespace, table: Table, recipe: Recipe) -> TrainingSet:
    audit, pieces, targets, others = recipe.new_audit(), [], [], []
    dense = None if recipe.is_sparse else np.empty((table.n_rows, recipe.width))
    for rows in _encoded(table, recipe, audit):
        if dense is None:
            pieces.append(rows.X.to_sparse())
        else:
            dense[audit.rows_used - len(rows.y) : audit.rows_used] = rows.X.to_dense()
        targets.append(rows.y)
        others.append(rows.others)
    y = np.concatenate(targets)
    joined = {role: np.concatenate([each[role] for each in others]) for role in others[0]}
    X = sparse.vstack(pieces, format="csr") if dense is None else dense[: len(y)]
    return TrainingSet(arguments, table, recipe, audit, X, y, joined)


def _stream(
    arguments: Namespace, table: Table, recipe: Recipe, cluster: Cluster | None
) -> TrainingSet:
    audit = recipe.new_audit()
    options = {"random_state": arguments.seed, "max_memory": arguments.memory}
    if cluster:
        summary = cluster.summarize(table, recipe, audit, **options)
    else:
        pairs = recipe.chunks(_encoded(table, recipe, audit))
        summary = summarize(pairs, n_jobs=arguments.jobs, **options)
    return TrainingSet(arguments, table, recipe, audit, summary)
