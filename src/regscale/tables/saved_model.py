"""A model that the command fitted, applied to data frames."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.results import describe
from regscale.data.types import Floats
from regscale.runtime.warnings import warn
from regscale.tables.encoding.conventions import Conventions
from regscale.tables.encoding.doubts import AmbiguousCellError, Tally
from regscale.tables.model_file import TableModel, read_model
from regscale.tables.prediction import Predictor
from regscale.tables.readers.batch import Batch
from regscale.tables.readers.frames import as_frame, column_labels, read_frame
from regscale.tables.readers.names import unique_names


def load_model(path: str | os.PathLike[str]) -> "SavedModel":
    """Open a file that ``regscale fit`` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SavedModel
        Its ``predict`` and ``predict_proba`` take a raw data frame.
    """
    return SavedModel(read_model(os.fspath(path)))


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """A fitted model with its encoding. Columns are matched by name, and spare ones are ignored."""

    _model: TableModel

    @property
    def classes_(self) -> NDArray[np.object_]:
        """The labels, as text, in the order of `predict_proba`. A numeric target has none."""
        return np.array(self._model.outcome.classes, dtype=object)

    def predict(self, frame: Any) -> NDArray[Any]:
        """Return each row's expected target, in its own units, or its likeliest class.

        Parameters
        ----------
        frame : pandas, Polars or Arrow table
            With the exposure, if the model has one. A row without a positive one gets NaN.
        """
        outcome, eta = self._model.outcome, self._linear_predictor(frame)
        return outcome.labels(eta) if outcome.classes else outcome.mean(eta)

    def predict_proba(self, frame: Any) -> Floats:
        """Return the probabilities of ``classes_``, of shape (n_rows, n_classes)."""
        if not self._model.outcome.classes:
            raise TypeError(f"{self._model.target!r} was fitted as a number, so use predict")
        chances = self._model.outcome.mean(self._linear_predictor(frame))
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances.T

    def __repr__(self) -> str:
        model = self._model
        return describe(
            "SavedModel",
            target=model.target,
            family=model.outcome.family,
            columns=len(model.columns),
        )

    def _linear_predictor(self, frame: Any) -> Floats:
        if (table := as_frame(frame)) is None:
            raise TypeError(f"frame must be a data frame, got {type(frame).__name__}")
        rows, tally = _Frame(table, unique_names(column_labels(table)), len(table)), Tally()
        try:
            predictor = Predictor.of(self._model, rows, Conventions())
            eta = predictor.linear_predictor(rows.sample(predictor.own_names), tally)
        except AmbiguousCellError as error:
            raise ValueError(f"{error}; convert the column to numbers or dates") from None
        for message in (*tally.messages(), *predictor.new_gaps(tally)):
            warn(message)
        return eta


@dataclass(frozen=True, eq=False)
class _Frame:
    frame: Any
    names: tuple[str, ...]
    n_rows: int
    label: str = "the frame"

    def sample(self, names: Sequence[str]) -> Batch:
        places = {name: place for place, name in enumerate(self.names)}
        return read_frame(self.frame, [places[name] for name in names], names)
