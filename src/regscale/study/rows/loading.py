"""Checking the choices against the table, and loading or streaming its rows."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale.data.base import Data
from regscale.data.summary_file import SLOTS
from regscale.data.types import Floats, Matrix
from regscale.encoding.doubts import FENCED
from regscale.models.arguments import check_data
from regscale.models.streams import survey_stream
from regscale.models.table import DEFAULT_FAMILY, MODELS
from regscale.readers.names import listing
from regscale.readers.options import ReadOptions
from regscale.readers.table import Mapper, Table
from regscale.runtime.spelling import option
from regscale.runtime.warnings import warn
from regscale.streaming.accumulator import draw_keys
from regscale.study.choices import Choices, Source
from regscale.study.facts import Origin
from regscale.study.rows.cluster import Cluster, ClusterTable, connect
from regscale.study.rows.encoded import EncodedTable
from regscale.study.rows.methods import Budget, Method, Task, check_streaming
from regscale.study.rows.training_set import TrainingSet
from regscale.study.table.parameter import with_parameter
from regscale.study.table.recipe import Recipe, TrainingRows
from regscale.study.table.training import learn_recipe, require_varied_target
from regscale.study.wording import target_kind


@contextmanager
def open_training_set(source: Source, choices: Choices, task: Task) -> Iterator[TrainingSet]:
    """Read and encode the table, and keep it open for further passes."""
    reading, address = choices.reading, choices.resources.scheduler
    with ExitStack() as stack:
        cluster = stack.enter_context(connect(address, reading.progress)) if address else None
        mapper = cluster.map if cluster else map
        table = stack.enter_context(reading.open(source, _read_options(choices), mapper))
        budget = _learn(choices, table, task, mapper)
        method, recipe = budget.method(), with_parameter(budget.recipe, table)
        budget = replace(budget, recipe=recipe)
        if method is not Method.LOADED and not choices.modelling.is_linear:
            method = Method.SAMPLE  # to choose the terms on
        rows = _read(budget, method, table, cluster)
        if not table.reservoir.is_whole and rows.audit.cells.counts[FENCED, recipe.target.name] > 1:
            # The sample did not show that such targets recur, and so are real.
            required = replace(recipe.required, target=replace(recipe.target, fence=None))
            budget = replace(budget, recipe=replace(recipe, required=required))
            rows = _read(budget, method, table, cluster)

        def read_all(recipe: Recipe) -> TrainingSet:
            return _read(replace(budget, recipe=recipe), budget.method(), table, cluster)

        rows = replace(rows, most_terms=budget.most_terms, raw=_raw(table, rows))
        rows = rows if method is budget.method() else replace(rows, read_all=read_all)
        require_varied_target(rows.recipe, rows.audit)
        yield rows


def _raw(table: Table, rows: TrainingSet) -> Any:
    """Return the rows as a data frame, if the user's estimator encodes them itself."""
    if isinstance(estimator := rows.choices.modelling.estimator, str | None):
        return None
    from regscale.selection.predicting_learner import encodes_tables  # slow to import
    from regscale.study.rows.raw import raw_rows

    if not encodes_tables(estimator):
        return None
    if rows.method is not Method.LOADED:
        raise ValueError(f"a pipeline needs every row in memory; raise {option('memory')}")
    return raw_rows(table, rows.recipe, rows.choices.roles)


def _read_options(choices: Choices) -> ReadOptions:
    """Let the reader convert all but the columns that are named as labels."""
    roles, labels = choices.roles, choices.roles.labels
    verbatim = (*labels, *",".join(labels).split(",")) if labels else ()
    # Temporary files may be held in memory.
    scratch = choices.resources.memory / 2
    return ReadOptions(wanted=roles.target or None, verbatim=verbatim, scratch_bytes=scratch)


def _learn(choices: Choices, table: Table, task: Task, mapper: Mapper) -> Budget:
    """Learn the encoding, with as many levels as there is room for."""
    if not choices.roles.target:
        columns = listing(table.names, 12)
        raise ValueError(f"name the column to predict with {option('target')}: {columns}")
    modelling = choices.modelling
    options = replace(choices.encoding, words=not modelling.is_linear)
    as_number = bool(modelling.kind.loss) or modelling.metric in ("mse", "mae")
    roles, spelling = (
        replace(choices.roles, as_number=as_number),
        choices.reading.conventions(table),
    )
    budget = Budget(choices, learn_recipe(table, roles, spelling, options, mapper), task)
    _check_outcome(choices, budget.recipe)
    check_streaming(choices, budget.obstacle)
    if options.max_levels or budget.most_columns == budget.recipe.design_width:
        return budget
    narrower = replace(options, max_width=budget.most_columns)
    return replace(budget, recipe=learn_recipe(table, roles, spelling, narrower, mapper))


def _check_outcome(choices: Choices, recipe: Recipe) -> None:
    """Refuse a model or a metric that does not suit the target."""
    outcome, modelling = recipe.outcome, choices.modelling
    if modelling.kind.loss and outcome.family != DEFAULT_FAMILY:
        others = listing([name for name, kind in MODELS.items() if not kind.loss])
        raise ValueError(
            f"{option('model', modelling.model)} has a loss of its own, so it cannot fit the "
            f"{outcome.family} family; use one of {others}"
        )
    metrics = (modelling.kind.loss or outcome.loss).metrics
    if modelling.metric not in (None, *metrics):
        raise ValueError(
            f"{recipe.target.name!r} is fitted as {target_kind(outcome)}, "
            f"so its metric cannot be {modelling.metric}; use one of {listing(metrics)}, "
            f"or another {option('family')}"
        )


def _read(budget: Budget, method: Method, table: Table, cluster: Cluster | None) -> TrainingSet:
    choices, recipe = budget.choices, budget.recipe
    (key,), loss = draw_keys(choices.modelling.seed), recipe.outcome.loss
    # The mean of a logged target needs the held-out residuals, which no summary has.
    is_tested = recipe.design_width == recipe.width  # or that was done as the terms were chosen
    smears = recipe.outcome.log_target and budget.task is Task.FIT and not recipe.has_own_splits
    rereads = method is Method.PASSES or (method is Method.SUMMARY and smears and is_tested)
    # A summary and passes shuffle the rows, so other splits are made of a sample.
    tests_sample = is_tested and recipe.has_own_splits and method in (Method.SUMMARY, Method.PASSES)
    keeps, resources = rereads or tests_sample, choices.resources
    encoded: ClusterTable | EncodedTable
    if cluster:
        encoded = ClusterTable(cluster, recipe, table, keeps)
    else:
        encoded = EncodedTable(recipe, table, keeps, resources.threads, choices.reading.progress)

    def of(data: Data, **rest: Any) -> TrainingSet:
        return TrainingSet(choices, Origin.of(table), recipe, encoded.audit, method, data, **rest)

    def in_memory(pieces: Iterable[TrainingRows], most_rows: int) -> TrainingSet:
        X, y, others = _join(recipe, pieces, most_rows)
        require_varied_target(recipe, encoded.audit)
        return of(check_data(recipe.outcome.inputs(X, y, others), loss), others=others)

    def sample() -> TrainingSet:
        pieces = encoded.sample(key, budget.sampled_share)
        return in_memory(pieces, sum(len(rows.y) for rows in pieces))

    if method is Method.SAMPLE:
        return sample()
    if isinstance(encoded, EncodedTable) and method is Method.LOADED:
        return in_memory(encoded, table.n_rows)
    summary = stream = None
    if method is Method.SUMMARY:
        seed = choices.modelling.seed
        summary = encoded.summarize(random_state=seed, max_memory=resources.memory)
    if rereads:
        stream = survey_stream(encoded.reduce, loss, SLOTS, key)
        require_varied_target(recipe, encoded.audit)
        loss.check(stream.outcomes())
        if not encoded.keeps:
            warn(
                "the temporary folder had no room for the encoded rows, so every pass parsed the "
                "table again; to save that time, set TMPDIR to a folder on a larger disk"
            )
    data = summary or stream
    assert data is not None
    return of(data, stream=stream, sample=sample() if tests_sample else None)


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
