"""Setting a stored model's predictions beside the outcomes in a labelled table."""

from dataclasses import replace

import numpy as np

from regscale.selection.assessment import Predicted
from regscale.tables.encoding.conventions import Conventions
from regscale.tables.encoding.doubts import Tally
from regscale.tables.encoding.inference import EncodingOptions, read_as
from regscale.tables.prediction import Predictor
from regscale.tables.readers.cells import cells_of
from regscale.tables.readers.table import Table
from regscale.tables.roles import Roles
from regscale.tables.target import find_required


def predict_labelled(
    predictor: Predictor,
    table: Table,
    roles: Roles,
    conventions: Conventions,
    tally: Tally,
    dropped: Tally,
) -> Predicted:
    """Predict the rows that have an outcome, and note the others in ``dropped``."""
    if table.n_rows == 0:
        raise ValueError(f"{table.label} has no rows to score")
    outcome = predictor.model.outcome
    exposure = predictor.own_names[-1] if outcome.exposure else None
    roles = replace(roles, family=outcome.family, exposure=exposure).in_table(table)
    names = [name for name in (roles.target, roles.weight, roles.exposure) if name]
    cells = cells_of(table.sample(list(dict.fromkeys(names))))
    labels = [roles.target] if outcome.classes else []
    columns = read_as(cells, conventions, EncodingOptions(labels, keep=names), Tally())
    if exposure:
        columns[exposure] = replace(predictor.columns[-1], name=exposure)
    # No logarithm is taken: a model is judged in the target's units, where zero is an outcome.
    required = find_required(roles, columns, cells)
    required = replace(required, outcome=replace(required.outcome, classes=outcome.classes))
    targets, etas, weights = [], [], []
    for batch in table.batches(list(dict.fromkeys([*names, *predictor.own_names]))):
        complete, y, others = required.read(batch, dropped)
        if len(y):
            targets.append(y)
            weights.append(others.get("weight", np.ones(len(y))))
            etas.append(predictor.linear_predictor(batch.take(complete), tally))
    if not targets:
        causes = "".join(f": {message}" for message in dropped.messages(required=True)[:1])
        raise ValueError(f"no row of {table.label} has a usable {roles.target!r}{causes}")
    eta = np.concatenate(etas, axis=-1)
    return outcome.beside(np.concatenate(targets), eta, np.concatenate(weights))
