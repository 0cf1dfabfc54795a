"""``regscale predict``: every row of a table, with a `prediction` column."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from regscale.cli.csv_output import CsvDialect
from regscale.cli.files import check_outputs
from regscale.cli.output import Report, count
from regscale.cli.reading import conventions, open_data, show_progress
from regscale.runtime.atomic import atomic_write
from regscale.tables.encoding.doubts import MISSING, UNREADABLE, Tally
from regscale.tables.model_file import TableModel, load_model
from regscale.tables.prediction import Predictor
from regscale.tables.readers.progress import progress_bar

_RESULT = "prediction"


def run(arguments: Namespace) -> Report:
    """Write the CSV as the rows are read, or gather the predictions for --json."""
    if arguments.json and arguments.out:
        raise ValueError("--out writes CSV, so it cannot be used with --json")
    check_outputs({"--out": arguments.out}, [arguments.model_file, arguments.data])
    model, tally = load_model(arguments.model_file), Tally()
    wanted = next((column.name for column, coefs in model.by_column() if coefs.any()), None)
    with open_data(arguments.data, arguments, wanted, every_row=True) as table:
        predictor = Predictor.of(model, table, conventions(table, arguments))
        fields: dict[str, object] = {"rows": table.n_rows, "columns": len(model.coefs)}
        if arguments.json:
            results = [values for _, values in predictor.predict(tally)]
            fields[_RESULT] = np.concatenate([np.empty(0), *results])
        else:
            with _destination(arguments.out) as file:
                _write_csv(file, predictor, tally)
    skipped = [f"{p.file.label}: {n}" for p in table.parts for n in p.notes if "skipped" in n]
    return Report(fields, [], [*table.warnings, *skipped, *_warnings(predictor.model, tally)])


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


def _write_csv(file: BinaryIO, predictor: Predictor, tally: Tally) -> None:
    table, decimal = predictor.table, predictor.decimal_mark()
    separator = table.parts[0].file.separator
    dialect = CsvDialect(";" if len(table.names) == 1 and decimal == "," else separator, decimal)
    earlier = _RESULT
    while earlier in table.names:
        earlier += "_input"
    # The header waits for the first rows, so that a table refused at once prints nothing.
    pending = dialect.header([*(earlier if n == _RESULT else n for n in table.names), _RESULT])
    show = show_progress() and not file.isatty()
    with progress_bar("predicting", show, total=table.n_rows) as bar:
        for batch, values in predictor.predict(tally):
            file.write(pending + dialect.lines(list(map(batch.column, batch.names)), [values]))
            pending = b""
            bar.update(len(values))
    file.write(pending)


def _warnings(model: TableModel, tally: Tally) -> list[str]:
    messages = tally.messages()
    for column in model.columns:
        name = column.name
        gaps = tally.counts[MISSING, name] - tally.counts[UNREADABLE, name]
        if gaps and not column.indicator:
            treatment = "no level" if column.kind == "category" else "the training median"
            messages.append(
                f"{name!r} is missing in {count(gaps, 'row')}, and was not in training; "
                f"a gap counts as {treatment}"
            )
    return messages
