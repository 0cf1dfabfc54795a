"""``regscale predict``: every row of a table, with a `prediction` column."""

import codecs
import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO, cast

import numpy as np
import pandas as pd

from regscale.cli.files import check_outputs
from regscale.cli.output import Report, count, printable
from regscale.cli.reading import conventions, open_data, show_progress
from regscale.data.types import Floats
from regscale.runtime.atomic import atomic_write
from regscale.tables.cells import MISSING, Series
from regscale.tables.columns import Tally
from regscale.tables.model_file import TableModel, load_model
from regscale.tables.numbers import is_number
from regscale.tables.prediction import predict
from regscale.tables.progress import progress_bar

_RESULT = "prediction"
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|\t")


def run(arguments: Namespace) -> Report:
    """Write the CSV as the rows are read, or gather the predictions for --json."""
    if arguments.json and arguments.out:
        raise ValueError("--out writes CSV, so it cannot be used with --json")
    check_outputs({"--out": arguments.out}, [arguments.model_file, arguments.data])
    model, tally = load_model(arguments.model_file), Tally()
    with open_data(arguments.data, arguments, every_row=True) as table:
        chunks = predict(model, table, conventions(table, arguments), tally)
        fields: dict[str, object] = {"rows": table.n_rows, "columns": len(model.coefs)}
        if arguments.json:
            fields[_RESULT] = np.concatenate([np.empty(0), *(values for _, values in chunks)])
        else:
            with _destination(arguments.out) as file:
                _write_csv(file, table.names, chunks, table.n_rows)
    skipped = [f"{f.label}: {note}" for f in table.files for note in f.notes if "skipped" in note]
    return Report(fields, [], [*skipped, *_warnings(model, tally)])


@contextmanager
def _destination(path: str | None) -> Iterator[TextIO]:
    if path is not None:
        with atomic_write(path) as file:
            yield cast(TextIO, codecs.getwriter("utf-8")(file))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    yield sys.stdout


def _write_csv(
    file: TextIO, names: Sequence[str], chunks: Iterable[tuple[pd.DataFrame, Floats]], total: int
) -> None:
    earlier = _RESULT
    while earlier in names:
        earlier += "_input"
    header = [_inert(earlier if name == _RESULT else name) for name in names] + [_RESULT]
    # The header waits for the first chunk, so that a table refused at once prints nothing.
    pending = pd.DataFrame([header]).to_csv(header=False, index=False, lineterminator="\n")
    with progress_bar("predicting", show_progress() and not file.isatty(), total=total) as bar:
        for frame, values in chunks:
            rows = pd.DataFrame(
                {place: _inert_cells(frame[name]) for place, name in enumerate(names)}
            )
            rows[len(names)] = values
            text = rows.to_csv(header=False, index=False, lineterminator="\n")
            file.write(pending + text)
            pending = ""
            bar.update(len(values))
    file.write(pending)


def _inert_cells(cells: Series) -> Series:
    if cells.dtype.kind in "biufM":
        return cells
    return cells.astype(object).map(lambda cell: _inert(str(cell)), na_action="ignore")


def _inert(text: str) -> str:
    """Keep a terminal from obeying a cell, and a spreadsheet from computing it."""
    if not text.isprintable():
        text = _CONTROLS.sub(lambda match: printable(match[0]), text)
    if _FORMULA.match(text) and text not in MISSING and not is_number(text.strip()):
        return f"'{text}"
    return text


def _warnings(model: TableModel, tally: Tally) -> list[str]:
    messages = tally.unreadable(model.columns, "treated as missing")
    others, missing = tally.of("other"), tally.of("missing")
    for column in model.columns:
        name = column.name
        if name in others and not column.pooled:
            messages.append(
                f"{tally.first['other', name]} is a level that training never saw "
                f"({count(others[name], 'such cell')}); it gets no coefficient"
            )
        gaps = missing.get(name, 0) - tally.of("unreadable").get(name, 0)
        if gaps and not column.indicator:
            treatment = "no level" if column.kind == "category" else "the training median"
            messages.append(
                f"{name!r} is missing in {count(gaps, 'row')}, and was not in training; "
                f"a gap counts as {treatment}"
            )
    return messages
