"""``regscale predict``: every row of a table, with a `prediction` column."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regscale.cli.flags import keywords
from regscale.cli.output import Report
from regscale.data.types import Floats
from regscale.encoding.csv_output import CsvDialect
from regscale.readers.batch import Batch
from regscale.readers.progress import progress_bar
from regscale.readers.table import Table
from regscale.runtime.atomic import atomic_write
from regscale.study.choices import Reading
from regscale.study.model import load_model
from regscale.study.outcome import Outcome
from regscale.study.outputs import check_outputs

Results: TypeAlias = dict[str, NDArray[Any]]

_RESULT = "prediction"


def run(arguments: Namespace) -> Report:
    """Write the CSV as the rows are read, or gather the predictions for --json."""
    if arguments.json and arguments.out:
        raise ValueError("--out writes CSV, so it cannot be used with --json")
    check_outputs({"--out": arguments.out}, [arguments.model_file, arguments.data])
    fitted = load_model(arguments.model_file)
    outcome = fitted.stored.outcome
    if arguments.interval is not None:
        outcome.require_residuals()
    results = partial(_results, outcome, arguments.interval) if arguments.at is None else _chances
    with fitted.predict_batches(arguments.data, **keywords(Reading, arguments)) as predictions:
        table = predictions.table
        fields: dict[str, object] = {"rows": table.n_rows, "columns": len(fitted.stored.names)}
        found: Iterable[tuple[Batch, Floats]] = predictions
        if arguments.at is not None:
            found = ((b, each[:, 0]) for b, each in predictions.survival(np.array([arguments.at])))
        nothing = np.empty((*outcome.outputs, 0))
        if arguments.json:
            fields |= results(np.concatenate([nothing, *(each for _, each in found)], axis=-1))
        else:
            dialect = CsvDialect.of(table, predictions.predictor.columns)
            predicted = ((batch, results(each)) for batch, each in found)
            with _destination(arguments.out) as file:
                _write_csv(file, table, dialect, [*results(nothing)], predicted)
    return Report(fields, [])


def _chances(chances: Floats) -> Results:
    return {_RESULT: chances}


def _results(outcome: Outcome, level: float | None, eta: Floats) -> Results:
    """Return the columns to add, by name."""
    mean = outcome.mean(eta)
    if len(outcome.classes) == 2:
        return {_RESULT: outcome.labels(eta), "probability": np.atleast_2d(mean)[-1]}
    if outcome.classes:
        names = [f"probability_{label}" for label in outcome.classes]
        return {_RESULT: outcome.labels(eta), **dict(zip(names, mean, strict=True))}
    if outcome.trials:
        return {_RESULT: mean, "probability": mean}
    if level is None:
        return {_RESULT: mean}
    lower, upper = outcome.interval(eta, level)
    return {_RESULT: mean, "lower": lower, "upper": upper}


@contextmanager
def _destination(path: str | None) -> Iterator[BinaryIO]:
    if path is not None:
        with atomic_write(path) as file:
            yield file
    elif hasattr(sys.stdout, "buffer"):
        yield sys.stdout.buffer
    else:  # a caller has redirected it to text
        with io.BytesIO() as buffer:
            yield buffer
            sys.stdout.write(buffer.getvalue().decode())


def _write_csv(
    file: BinaryIO,
    table: Table,
    dialect: CsvDialect,
    added: list[str],
    predicted: Iterable[tuple[Batch, Results]],
) -> None:
    names, taken = [], {*table.names, *added}
    for name in table.names:
        if name in added:
            while name in taken:
                name += "_input"
            taken.add(name)
        names.append(name)
    # The header waits for the first rows, so that a table refused at once prints nothing.
    pending = dialect.header([*names, *added])
    show = sys.stderr.isatty() and not file.isatty()
    with progress_bar("predicting", show, total=table.n_rows) as bar:
        for batch, results in predicted:
            cells = list(map(batch.column, batch.names))
            file.write(pending + dialect.lines(cells, results.values()))
            pending = b""
            bar.update(len(batch))
    file.write(pending)
