"""A fitted model on a whole table: its predictions in batches, and its scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regscale.data.types import Floats
from regscale.encoding.doubts import INCOMPLETE, Tally
from regscale.encoding.inference import EncodingOptions, read_as
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells, cells_of
from regscale.readers.options import ReadOptions
from regscale.readers.table import Table
from regscale.runtime.spelling import option
from regscale.runtime.warnings import warn
from regscale.study.choices import Reading, Source
from regscale.study.model_file import TableModel
from regscale.study.prediction import Predictor
from regscale.study.survival import survival_chances
from regscale.study.table.required import Required
from regscale.study.table.roles import Roles
from regscale.study.table.target import find_required
from regscale.study.wording import warn_of_outlier


@dataclass(frozen=True, eq=False)
class Predictions:
    """An open table, with a model set to its names and spelling."""

    table: Table
    predictor: Predictor
    tally: Tally = field(default_factory=Tally)

    def __iter__(self) -> Iterator[tuple[Batch, Floats]]:
        """Yield each batch of rows with its linear predictor."""
        for batch in self.table.batches(self.table.names):
            yield batch, self.predictor.linear_predictor(batch, self.tally)

    def linear_predictor(self) -> Floats:
        """Return that of every row."""
        nothing = np.empty((*self.predictor.model.outcome.outputs, 0))
        return np.concatenate([nothing, *(eta for _, eta in self)], axis=-1)

    def survival(self, at: Floats) -> Iterator[tuple[Batch, Floats]]:
        """Yield each batch of rows with their chances of outlasting each time."""
        outcome = self.predictor.model.outcome
        if not outcome.baselines:
            raise ValueError(
                f"{option('at')} needs a survival model, fitted with {option('event')}"
            )
        if at.max() > (last := max(each.times[-1] for each in outcome.baselines)):
            warn(f"training saw no event after {last:g}, so later chances are those at that time")
        own = self.table.find([outcome.strata]) if outcome.strata else []
        return (
            (batch, survival_chances(outcome.baselines, eta, strata, at, self.tally))
            for batch, eta in self
            for strata in [Cells(batch, own[0]) if own else None]
        )


@contextmanager
def open_predictions(
    model: TableModel, source: Source, reading: Reading, target: str | None = None
) -> Iterator[Predictions]:
    """Open a table to predict: every row, or those with a ``target``. Warns as the block ends."""
    used = next((column.name for column in model.without_unused_columns().columns), None)
    options = ReadOptions(wanted=target or used, every_row=target is None)
    with reading.open(source, options) as table:
        predictions = Predictions(table, Predictor.of(model, table, reading.conventions(table)))
        yield predictions
    skipped = [f"{p.file.label}: {n}" for p in table.parts for n in p.notes if "skipped" in n]
    gaps = predictions.predictor.new_gaps(predictions.tally)
    for doubt in (*table.warnings, *skipped, *predictions.tally.messages(), *gaps):
        warn(doubt)


def score_table(
    model: TableModel, source: Source, reading: Reading, roles: Roles
) -> dict[str, Any]:
    """Return every metric that suits the target, on the rows that have an outcome."""
    dropped, parts = Tally(), []
    with open_predictions(model, source, reading, roles.target) as predictions:
        table, predictor = predictions.table, predictions.predictor
        required = _find_outcome(predictor, table, roles, reading)
        for batch in table.batches(list(dict.fromkeys([*required.names, *predictor.own_names]))):
            complete, y, others = required.read(batch, dropped)
            if len(y):
                eta = predictor.linear_predictor(batch.take(complete), predictions.tally)
                parts.append((y, eta, others))
        doubts = dropped.messages(required=True)
        if not parts:
            causes = "".join(f": {doubt}" for doubt in doubts[:1])
            raise ValueError(
                f"no row of {table.label} has a usable {required.target.name!r}{causes}"
            )
    for doubt in doubts:
        warn(doubt)
    ys, etas, rest = zip(*parts, strict=True)
    others = {role: np.concatenate([each[role] for each in rest]) for role in rest[0]}
    predicted = model.outcome.beside(np.concatenate(ys), np.concatenate(etas, axis=-1), others)
    warn_of_outlier(predicted)
    counts = {"rows": predicted.rows.n_rows, "dropped_rows": dropped.of(INCOMPLETE)}
    return {"target": model.target, **counts, **predicted.scores()}


def _find_outcome(predictor: Predictor, table: Table, roles: Roles, reading: Reading) -> Required:
    if table.n_rows == 0:
        raise ValueError(f"{table.label} has no rows to score")
    outcome = predictor.model.outcome
    exposure = predictor.own_names[-1] if outcome.exposure else None
    given: dict[str, Any] = {"family": outcome.family, "exposure": exposure, **outcome.companions}
    roles = replace(roles, **given).in_table(table)
    names = [roles.target, *roles.single.values()]
    cells = cells_of(table.sample(list(dict.fromkeys(names))))
    options = EncodingOptions(roles.labels, keep=names[1:], target=roles.target)
    columns = read_as(cells, reading.conventions(table), options, Tally())
    if exposure:
        columns[exposure] = replace(predictor.columns[-1], name=exposure)
    # No logarithm is taken: a model is judged in the target's units, where zero is an outcome.
    required = find_required(roles, columns, cells)
    known = replace(required.outcome, classes=outcome.classes, parameter=outcome.parameter)
    return replace(required, outcome=known)
