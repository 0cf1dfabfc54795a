"""Checking the flags against the table, and loading or streaming its rows."""

import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale.cli.cluster import Cluster, ClusterTable, connect
from regscale.cli.files import check_outputs
from regscale.cli.methods import Method, check_streaming, choose_method, most_columns, sampled_share
from regscale.cli.reading import conventions, open_data, show_progress
from regscale.cli.training_set import TrainingSet
from regscale.data.source import Sample
from regscale.data.summary_file import SLOTS
from regscale.data.types import Floats, Matrix
from regscale.data.validation import check_jobs
from regscale.models.streams import survey_stream
from regscale.models.table import DEFAULT_FAMILY, MODELS
from regscale.runtime.warnings import warn
from regscale.streaming.accumulator import draw_keys
from regscale.tables.encoded import EncodedTable
from regscale.tables.encoding.doubts import FENCED
from regscale.tables.encoding.inference import EncodingOptions
from regscale.tables.readers.names import listing
from regscale.tables.readers.table import Mapper, Table
from regscale.tables.recipe import Recipe, TrainingRows
from regscale.tables.roles import Roles
from regscale.tables.training import learn_recipe, require_varied_target


def load_training_set(arguments: Namespace) -> TrainingSet:
    """Read the table for work that passes cannot do: it gets the rows, a summary or a sample."""
    with open_training_set(arguments, may_sample=True) as data:
        return data


@contextmanager
def open_training_set(arguments: Namespace, may_sample: bool = False) -> Iterator[TrainingSet]:
    """Read and encode the table, and keep it open for further passes."""
    arguments = Namespace(**vars(arguments), may_sample=may_sample)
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
        data = _read(arguments, table, recipe, cluster)
        if not table.reservoir.is_whole and data.audit.cells.counts[FENCED, recipe.target.name] > 1:
            # The sample did not show that such targets recur, and so are real.
            required = replace(recipe.required, target=replace(recipe.target, fence=None))
            data = _read(arguments, table, replace(recipe, required=required), cluster)
        require_varied_target(data.recipe, data.audit)
        yield data


def _learn(arguments: Namespace, table: Table, mapper: Mapper) -> Recipe:
    """Learn the encoding, with as many levels as there is room for."""
    roles, spelling = _roles(arguments, table), conventions(table, arguments)
    options = EncodingOptions(
        min_count=arguments.min_count, max_levels=arguments.max_levels, calendar=arguments.calendar
    )
    recipe = learn_recipe(table, roles, spelling, options, mapper)
    _check_outcome(arguments, recipe)
    if arguments.max_levels or (room := most_columns(arguments, recipe)) == recipe.width:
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
    check_streaming(arguments)
    outputs = {"--out": getattr(arguments, "out", None), "--plot": arguments.plot}
    check_outputs(outputs, [arguments.data])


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
    check_streaming(arguments, recipe)


def _write_example(folder: str) -> str:
    from sklearn.datasets import load_diabetes

    path = Path(folder) / "diabetes.csv"
    load_diabetes(as_frame=True).frame.to_csv(path, index=False)
    return str(path)


def _roles(arguments: Namespace, table: Table) -> Roles:
    target = arguments.target or (arguments.example and "target")
    if not target:
        raise ValueError(f"name the column to predict with --target: {listing(table.names, 12)}")
    flags = {f.name: getattr(arguments, f.name) for f in fields(Roles) if f.name in arguments}
    of_numbers = MODELS[arguments.model].loss or arguments.metric in ("mse", "mae")
    return replace(Roles(**flags), target=target, as_number=bool(of_numbers))


def _read(
    arguments: Namespace, table: Table, recipe: Recipe, cluster: Cluster | None
) -> TrainingSet:
    method, (key,) = choose_method(arguments, recipe), draw_keys(arguments.seed)
    # The mean of a logged target needs the held-out residuals, which no summary has.
    smears = recipe.outcome.log_target and arguments.command == "fit" and not recipe.has_own_splits
    rereads = method is Method.PASSES or (method is Method.SUMMARY and smears)
    # A summary and passes shuffle the rows, so other splits are made of a sample.
    tests_sample = recipe.has_own_splits and method in (Method.SUMMARY, Method.PASSES)
    keeps = rereads or tests_sample
    encoded: ClusterTable | EncodedTable
    if cluster:
        encoded = ClusterTable(cluster, recipe, table, keeps)
    else:
        encoded = EncodedTable(recipe, table, keeps, check_jobs(arguments.jobs), show_progress())

    def sample() -> dict[str, Any]:
        pieces = encoded.sample(key, sampled_share(arguments, recipe))
        X, y, others = _join(recipe, pieces, sum(len(rows.y) for rows in pieces))
        X = Sample(X, encoded.audit.rows_used) if len(y) < encoded.audit.rows_used else X
        return {"X": X, "y": y, "others": others}

    found: dict[str, Any] = {}
    if method is Method.SUMMARY:
        found["X"] = encoded.summarize(random_state=arguments.seed, max_memory=arguments.memory)
    elif method is Method.SAMPLE:
        found = sample()
    elif isinstance(encoded, EncodedTable) and method is Method.LOADED:
        found["X"], found["y"], found["others"] = _join(recipe, encoded, table.n_rows)
    if rereads:
        found["stream"] = survey_stream(encoded.reduce, recipe.outcome.loss, SLOTS, key)
        if not encoded.keeps:
            warn(
                "the temporary folder had no room for the encoded rows, so every pass parsed the "
                "table again; to save that time, set TMPDIR to a folder on a larger disk"
            )
    if tests_sample:
        rows = sample()
        found["sample"] = TrainingSet(arguments, table, recipe, encoded.audit, method, **rows)
    return TrainingSet(arguments, table, recipe, encoded.audit, method, **found)


def _join(
    recipe: Recipe, pieces: Iterable[TrainingRows], most_rows: int
) -> tuple[Matrix, Floats, dict[str, NDArray[Any]]]:
    matrices, targets, others, done = [], [], [], 0
    dense = None if recipe.is_sparse else np.empty((most_rows, recipe.width))
    for rows in pieces:
        if dense is None:
            matrices.append(rows.X.to_sparse())
        else:
            dense[done : done + len(rows.y)] = rows.X.to_dense()
        targets.append(rows.y)
        others.append(rows.others)
        done += len(rows.y)
    joined = {role: np.concatenate([each[role] for each in others]) for role in others[0]}
    X = sparse.vstack(matrices, format="csr") if dense is None else dense[:done]
    return X, np.concatenate(targets), joined
