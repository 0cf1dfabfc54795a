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

from regscale.cli.files import check_outputs
from regscale.cli.output import Report
from regscale.cli.reading import conventions, open_data, reading_doubts, show_progress
from regscale.data.types import Floats
from regscale.runtime.atomic import atomic_write
from regscale.tables.csv_output import CsvDialect
from regscale.tables.encoding.doubts import Tally
from regscale.tables.model_file import read_model
from regscale.tables.outcome import Outcome
from regscale.tables.prediction import Predictor
from regscale.tables.readers.batch import Batch
from regscale.tables.readers.progress import progress_bar
from regscale.tables.readers.table import Table

Results: TypeAlias = dict[str, NDArray[Any]]

_RESULT = "prediction"


def run(arguments: Namespace) -> Report:
    """Write the CSV as the rows are read, or gather the predictions for --json."""
    if arguments.json and arguments.out:
        raise ValueError("--out writes CSV, so it cannot be used with --json")
    check_outputs({"--out": arguments.out}, [arguments.model_file, arguments.data])
    model, tally = read_model(arguments.model_file), Tally()
    if arguments.interval is not None and not model.outcome.residuals:
        cause = "it was streamed in one pass, or is of an earlier release; refit it in memory"
        if model.outcome.classes:
            cause = "it predicts classes, whose probabilities already say how sure it is"
        raise ValueError(f"{arguments.model_file} has no residuals for --interval: {cause}")
    results = partial(_results, model.outcome, arguments.interval)
    nothing = results(np.empty((*model.outcome.outputs, 0)))
    wanted = next((column.name for column, coefs in model.by_column() if coefs.any()), None)
    with open_data(arguments.data, arguments, wanted, every_row=True, as_typed=True) as table:
        predictor = Predictor.of(model, table, conventions(table, arguments))
        predicted = (
            (batch, results(predictor.linear_predictor(batch, tally)))
            for batch in table.batches(table.names)
        )
        fields: dict[str, object] = {"rows": table.n_rows, "columns": model.coefs.shape[-1]}
        if arguments.json:
            parts = [nothing, *(part for _, part in predicted)]
            fields |= {name: np.concatenate([part[name] for part in parts]) for name in nothing}
        else:
            with _destination(arguments.out) as file:
                _write_csv(
                    file, table, CsvDialect.of(table, predictor.columns), [*nothing], predicted
                )
    return Report(
        fields, [], [*reading_doubts(table), *tally.messages(), *predictor.new_gaps(tally)]
    )


def _results(outcome: Outcome, level: float | None, eta: Floats) -> Results:
    """Return the columns to add, by name."""
    mean = outcome.mean(eta)
    if len(outcome.classes) == 2:
        return {_RESULT: outcome.labels(eta), "probability": np.atleast_2d(mean)[-1]}
    if outcome.classes:
        names = [f"probability_{label}" for label in outcome.classes]
        return {_RESULT: outcome.labels(eta), **dict(zip(names, mean, strict=True))}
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
    show = show_progress() and not file.isatty()
    with progress_bar("predicting", show, total=table.n_rows) as bar:
        for batch, results in predicted:
            cells = list(map(batch.column, batch.names))
            file.write(pending + dialect.lines(cells, results.values()))
            pending = b""
            bar.update(len(batch))
    file.write(pending)
