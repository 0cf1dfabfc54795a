"""Models of rows that stay out of memory."""

import sys
from functools import partial

from regscale.data.dataset import Dataset, check_offset
from regscale.data.stream import Reducer, RowStream
from regscale.losses import Loss
from regscale.models.arguments import Arguments, check_loss, check_model
from regscale.models.model import Model
from regscale.solvers.newton.streamed import StreamedSolver


def reducer_of(name: str, arguments: Arguments) -> Reducer | None:
    """Return the way to pass over a Dask X, if the model is fitted in passes.

    A loss of residuals is not: least squares has `summarize`, and Huber's scale needs every row.
    """
    X = arguments["X"]
    if "dask" not in sys.modules or not sys.modules["dask"].is_dask_collection(X):
        return None
    if check_loss(name, arguments).is_of_residuals:
        return None
    from regscale.data.partitions import collection_reducer

    vectors = {key: arguments.get(key) for key in ("y", "sample_weight", "offset")}
    return collection_reducer(X, vectors, bool(arguments.get("progress")))


def check_stream(
    name: str, arguments: Arguments, reducer: Reducer, n_cells: int = 1, key: int = 0
) -> tuple[RowStream, Model]:
    """Survey the rows, and validate them and the model."""
    loss = check_loss(name, arguments)
    stream = survey_stream(reducer, loss, n_cells, key)
    loss.check(stream.outcomes())
    model = check_model(name, arguments, stream.n_columns)
    if any(model.relax):
        raise ValueError("relax needs the rows in memory; call X.compute() first")
    return stream, model


def survey_stream(reducer: Reducer, loss: Loss, n_cells: int, key: int) -> RowStream:
    """Make the first pass, which checks each value for the loss."""
    return RowStream(reducer, None if loss.has_classes else partial(_check, loss), n_cells, key)


def stream_solver(stream: RowStream, model: Model) -> StreamedSolver:
    """Bind a model to rows past memory."""
    return StreamedSolver(stream, model.loss, model.options)


def _check(loss: Loss, chunk: Dataset) -> None:
    """Check each value. Unlike all the rows, a chunk may lack an outcome."""
    check_offset(None if chunk.offset is None else chunk.offset.T, chunk.n_rows, ())
    if chunk.y.min() < 0 or not loss.missing_outcomes(chunk).size:
        loss.check_target(chunk)
