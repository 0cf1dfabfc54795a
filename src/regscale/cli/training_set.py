"""The regression that the flags describe: its rows, loaded or streamed, and its options."""

import tempfile
from argparse import Namespace
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regscale.cli.cluster import Cluster, connect
from regscale.cli.files import check_outputs
from regscale.cli.output import size
from regscale.cli.reading import conventions, open_data, show_progress
from regscale.data.summary import Summary, total_moments
from regscale.data.types import Floats
from regscale.models.arguments import check_model
from regscale.streaming.memory import summary_bytes
from regscale.streaming.one_pass import summarize
from regscale.tables.encoding.inference import EncodingOptions
from regscale.tables.readers.names import listing
from regscale.tables.readers.progress import progress_bar
from regscale.tables.readers.table import Mapper, Table
from regscale.tables.recipe import Audit, Recipe, TrainingRows
from regscale.tables.roles import Roles
from regscale.tables.training import learn_recipe, require_varied_target

_FOLDS = 5
_LOADED_SHARE = 1 / 2  # of --memory: the solvers may copy the rows once
_STREAMED_SHARE = 1 / 16  # beyond this, streaming gives the same fits in less memory


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Encoded rows, or their summary, with what was met on the way."""

    arguments: Namespace
    table: Table
    recipe: Recipe
    audit: Audit
    X: Floats | sparse.csr_array | Summary
    y: Floats | None = None
    keys: NDArray[Any] | None = None

    @property
    def n_rows(self) -> int:
        """Number of rows used."""
        return self.audit.rows_used

    @property
    def l1_ratio(self) -> float:
        """The L1 share of the penalty."""
        given = self.arguments.l1_ratio
        return check_model(self.arguments.model, {"l1_ratio": given}, 1).penalty.l1_ratio

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviation of each encoded column, and last that of the target."""
        if isinstance(self.X, Summary):
            return np.sqrt(total_moments(self.X).second_moments(centred=True).diagonal())
        spreads = _sparse_spreads(self.X) if sparse.issparse(self.X) else map(np.std, self.X.T)
        return np.array([*spreads, np.std(np.asarray(self.y))])

    def options(self) -> dict[str, Any]:
        """Return the keywords that `forecast`, `sweep` and `cv_path` share."""
        arguments = self.arguments
        mixed = {} if arguments.l1_ratio is None else {"l1_ratio": arguments.l1_ratio}
        return mixed | {
            "model": arguments.model,
            "standardize": arguments.standardize,
            "n_jobs": arguments.jobs,
            "random_state": arguments.seed,
            "progress": show_progress(),
        }

    def splits(self) -> dict[str, Any]:
        """Return the keywords for the splits that --group or --time asks for."""
        if self.keys is None or self.recipe.split is None:
            return {}
        distinct, name = np.unique(self.keys), self.recipe.split.name
        if len(distinct) < 2:
            raise ValueError(f"{name!r} has only one value, so it cannot split the rows")
        if self.arguments.group is not None:
            return {"cv": min(_FOLDS, len(distinct)), "groups": self.keys}
        # The later half is tested in stretches. Rows of one time are never parted.
        starts = np.quantile(self.keys, np.linspace(0.5, 1, _FOLDS + 1)[:-1], method="higher")
        edges = [*np.unique(np.maximum(starts, distinct[1])), np.inf]
        return {
            "cv": [
                (np.flatnonzero(self.keys < a), np.flatnonzero((a <= self.keys) & (self.keys < b)))
                for a, b in pairwise(edges)
            ]
        }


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
    if _can_load(arguments, recipe) or _needing_rows(arguments) or arguments.max_levels:
        return recipe
    room = bisect_right(range(1, recipe.width + 1), arguments.memory, key=summary_bytes)
    if room == recipe.width:
        return recipe
    return learn_recipe(table, roles, spelling, replace(options, max_width=room), mapper)


def _check(arguments: Namespace) -> None:
    if (arguments.data is None) == (arguments.example is None):
        order = "; put it before --drop, --keep and --categorical" * (arguments.data is None)
        raise ValueError(f"give either --example diabetes or a table to read{order}")
    if arguments.l1_ratio is not None and arguments.model in ("lasso", "ridge"):
        raise ValueError(f"--l1-ratio needs --model elastic_net or huber, not {arguments.model}")
    if arguments.scheduler and arguments.data in (None, "-"):
        raise ValueError("--scheduler needs a file or a folder that the workers can read")
    if (arguments.stream or arguments.scheduler) and (flag := _needing_rows(arguments)):
        raise ValueError(f"{flag} needs the rows in memory, so leave out --stream and --scheduler")
    outputs = {"--out": getattr(arguments, "out", None), "--plot": arguments.plot}
    check_outputs(outputs, [arguments.data])


def _write_example(folder: str) -> str:
    from sklearn.datasets import load_diabetes

    path = Path(folder) / "diabetes.csv"
    load_diabetes(as_frame=True).frame.to_csv(path, index=False)
    return str(path)


def _roles(arguments: Namespace, table: Table) -> Roles:
    target = arguments.target or (arguments.example and "target")
    if not target:
        raise ValueError(f"name the column to predict with --target: {listing(table.names, 12)}")
    split_by = arguments.group if arguments.time is None else arguments.time
    in_time = arguments.time is not None
    return Roles(target, arguments.drop, arguments.keep, arguments.categorical, split_by, in_time)


def _needing_rows(arguments: Namespace) -> str | None:
    if arguments.model == "huber":
        return "--model huber"
    return "--group" if arguments.group else "--time" if arguments.time else None


def _can_load(arguments: Namespace, recipe: Recipe) -> bool:
    asked = arguments.stream or arguments.scheduler
    return not asked and recipe.loaded_bytes <= _LOADED_SHARE * arguments.memory


def _streams(arguments: Namespace, recipe: Recipe) -> bool:
    """Choose between loading and streaming, or refuse a table too large for both."""
    budget, flag = arguments.memory, _needing_rows(arguments)
    rows, summary = recipe.loaded_bytes, summary_bytes(recipe.width)
    asked = bool(arguments.stream or arguments.scheduler)
    can_load = _can_load(arguments, recipe)
    can_stream = flag is None and summary <= budget
    if can_load or can_stream:
        return can_stream and (not can_load or rows > max(_STREAMED_SHARE * budget, summary))
    needs = [] if asked else [f"{size(rows / _LOADED_SHARE)} to load"]
    needs += [] if flag else [f"{size(summary)} to stream"]
    raise ValueError(
        f"{recipe.table_rows:,} rows of {recipe.width:,} encoded columns need "
        f"{' or '.join(needs)}, and the limit is {size(budget)}; raise --memory, "
        "or --drop some columns" + (f", or stream the table by leaving out {flag}" if flag else "")
    )


def _encoded(table: Table, recipe: Recipe, audit: Audit) -> Iterator[TrainingRows]:
    with progress_bar("reading", show_progress(), total=table.n_rows) as bar:
        done = 0
        for rows in recipe.apply(table.batches(recipe.names), audit):
            yield rows
            bar.update(audit.rows_read - done)
            done = audit.rows_read


def _load(arguments: Namespace, table: Table, recipe: Recipe) -> TrainingSet:
    audit, pieces, targets, keys = recipe.new_audit(), [], [], []
    dense = None if recipe.is_sparse else np.empty((table.n_rows, recipe.width))
    for rows in _encoded(table, recipe, audit):
        if dense is None:
            pieces.append(rows.X.to_sparse())
        else:
            dense[audit.rows_used - len(rows.y) : audit.rows_used] = rows.X.to_dense()
        targets.append(rows.y)
        keys += [] if rows.keys is None else [rows.keys]
    y, joined = np.concatenate(targets), np.concatenate(keys) if keys else None
    X = sparse.vstack(pieces, format="csr") if dense is None else dense[: len(y)]
    return TrainingSet(arguments, table, recipe, audit, X, y, joined)


def _sparse_spreads(X: sparse.csr_array) -> Floats:
    """Sum squares about the mean, since dates lie far from zero."""
    n_rows, n_columns = X.shape
    means = np.bincount(X.indices, X.data, n_columns) / n_rows
    squares = np.bincount(X.indices, (X.data - means[X.indices]) ** 2, n_columns)
    zeros = n_rows - np.bincount(X.indices, minlength=n_columns)
    return np.asarray(np.sqrt((squares + zeros * means**2) / n_rows))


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
