"""Models of rows that stay out of memory."""

import sys
from functools import partial

from regscale.data.dataset import Dataset, check_offset
from regscale.data.inputs import Inputs
from regscale.data.stream import Reducer, RowStream
from regscale.losses import Loss
from regscale.models.arguments import ModelSpec
from regscale.models.model import Model


def reducer_of(inputs: Inputs, loss: Loss, progress: bool = False) -> Reducer | None:
    """Return the way to pass over a Dask X, if the model is fitted in passes.

    A loss of residuals is not: least squares has `summarize`, and Huber's scale needs every row.
    """
    X = inputs.X
    if "dask" not in sys.modules or not sys.modules["dask"].is_dask_collection(X):
        return None
    if loss.spans_rows:
        raise ValueError(f"a {loss.label} model cannot be streamed; call X.compute() first")
    if loss.is_of_residuals:
        return None
    from regscale.data.partitions import collection_reducer

    vectors = {"y": inputs.y, "sample_weight": inputs.sample_weight, "offset": inputs.offset}
    return collection_reducer(X, vectors, progress)


def check_stream(
    spec: ModelSpec, reducer: Reducer, n_cells: int = 1, key: int = 0
) -> tuple[RowStream, Model]:
    """Survey the rows, and validate them and the model."""
    stream = survey_stream(reducer, spec.loss, n_cells, key)
    spec.loss.check(stream.outcomes())
    model = spec.check(stream.n_columns)
    if any(model.relax):
        raise ValueError("relax needs the rows in memory; call X.compute() first")
    return stream, model


def survey_stream(reducer: Reducer, loss: Loss, n_cells: int, key: int) -> RowStream:
    """Make the first pass, which checks each value for the loss."""
    return RowStream(reducer, None if loss.has_classes else partial(_check, loss), n_cells, key)


def _check(loss: Loss, chunk: Dataset) -> None:
    """Check each value. Unlike all the rows, a chunk may lack an outcome."""
    check_offset(None if chunk.offset is None else chunk.offset.T, chunk.n_rows, ())
    if chunk.y.min() < 0 or not loss.missing_outcomes(chunk).size:
        loss.check_target(chunk)
