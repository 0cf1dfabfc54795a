"""A model of a table, as `Study.fit` and `load_model` return it."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscale import plots
from regscale.data.results import Result, describe
from regscale.data.types import Floats
from regscale.data.validation import check_number, non_negative_array
from regscale.study.applying import Predictions, open_predictions, score_table
from regscale.study.choices import Reading, check_source
from regscale.study.effects import list_effects, shapes
from regscale.study.model_file import TableModel, read_model, save_model
from regscale.study.table.roles import Roles
from regscale.study.wording import target_kind
from regscale.terms import KINDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regscale.study.fitting import Evidence

_DRAWN = 12


def load_model(path: str | os.PathLike[str]) -> "SavedModel":
    """Open a file that ``regscale fit`` or `SavedModel.save` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SavedModel
    """
    return SavedModel(read_model(os.fspath(path)))


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel(Result):
    """A fitted model with its encoding.

    Its methods take a raw pandas, Polars or Arrow table, or a path. Columns are matched by name,
    and spare ones are ignored. ``reading`` stands for the keywords of `Study` that settle an
    ambiguous file, such as ``decimal`` and ``date_order``.

    Attributes
    ----------
    evidence : Evidence or None
        The held-out risk and scores. A model that was loaded from a file has none.
    """

    _model: TableModel
    evidence: "Evidence | None" = None

    @property
    def stored(self) -> TableModel:
        """What the model file holds: ``columns``, ``coefs``, ``intercept`` and ``training``."""
        return self._model

    @property
    def alpha(self) -> float | None:
        """The penalty that it was fitted with, or the size of a best subset."""
        return self._model.training.get("alpha")

    @property
    def terms(self) -> str:
        """The kind of terms that it has: "linear", "curves" or "pairs"."""
        return str(self._model.training.get("terms", KINDS[0]))

    @property
    def classes_(self) -> NDArray[np.object_]:
        """The labels, as text, in the order of `predict_proba`. A numeric target has none."""
        return np.array(self._model.outcome.classes, dtype=object)

    def predict(self, frame: Any, *, at: ArrayLike | None = None, **reading: Any) -> NDArray[Any]:
        """Return each row's expected target, in its own units, or its likeliest class.

        With trials it is the chance of success. For a survival time it is the hazard over that of
        the average training row, or else the chance of outlasting the time ``at``; several times
        give a column each. A row that lacks an exposure or a stratum that it needs gets NaN.
        """
        if at is not None:
            times = non_negative_array(at, "at")
            with self.predict_batches(frame, **reading) as predictions:
                chances = [each for _, each in predictions.survival(times.ravel())]
            return np.concatenate([np.empty((0, times.size)), *chances]).reshape(-1, *times.shape)
        outcome, eta = self._model.outcome, self._linear_predictor(frame, reading)
        return outcome.labels(eta) if outcome.classes else outcome.mean(eta)

    def predict_proba(self, frame: Any, **reading: Any) -> Floats:
        """Return the probabilities of ``classes_``, or of failure and success, in a column each."""
        if not (outcome := self._model.outcome).loss.has_classes:
            kind = target_kind(outcome)
            raise TypeError(f"{self._model.target!r} was fitted as {kind}, so use predict")
        chances = outcome.mean(self._linear_predictor(frame, reading))
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances.T

    def predict_interval(self, frame: Any, level: float = 0.9, **reading: Any) -> Floats:
        """Return bounds that hold a share ``level`` of new outcomes, of shape (n_rows, 2).

        They are in the target's units, and come from the residuals of held-out rows.
        """
        outcome, level = self._model.outcome, check_number(level, "level", 0, 1, strict=True)
        outcome.require_residuals()
        return np.column_stack(outcome.interval(self._linear_predictor(frame, reading), level))

    def predict_batches(self, frame: Any, **reading: Any) -> AbstractContextManager[Predictions]:
        """Open a table too large for memory, to go through its rows a batch at a time."""
        return open_predictions(self._model, check_source(frame), Reading(**reading))

    def score(
        self, frame: Any, *, target: str | None = None, weight: str | None = None, **reading: Any
    ) -> dict[str, Any]:
        """Measure the model on a labelled table, in the target's own units.

        Parameters
        ----------
        frame : table or path
        target : str, optional
            The column of outcomes, if it is not named as in training.
        weight : str, optional
            A column of how much each row counts.

        Returns
        -------
        dict
            ``rows``, ``dropped_rows``, ``target``, and every metric that suits the target.
        """
        roles = Roles(target or self._model.target, weight=weight)
        return score_table(self._model, check_source(frame), Reading(**reading), roles)

    def effects(self) -> "DataFrame":
        """Return a row for each column and pair, from the largest effect.

        ``size`` is the standard deviation of its part of the linear predictor. ``selected`` is the
        share of random halves of the rows on which it was used. A straight line has a row for each
        encoded column, with its ``coef``, whose sign ``size`` then has. NaN is for what the model
        does not record. Where the link is a log or a logit, ``ratio`` is the odds, rate or hazard
        ratio for one unit of a column that is in no curve or pair.
        """
        from pandas import DataFrame

        columns = ["term", "kind", "coef", "size", "selected"]
        columns += ["ratio"] * bool(self._model.outcome.loss.ratio)
        return DataFrame(list_effects(self._model), columns=columns)

    def to_frame(self) -> "DataFrame":
        """Return `effects`."""
        return self.effects()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve of each important column, and the top pairs, in panels within ``ax``."""
        return plots.draw_shapes(self.shapes(), self._model.outcome.classes, self._model.scale, ax)

    def shapes(self, most: int = _DRAWN) -> list[plots.Shape]:
        """Return what `plot` draws: the largest effects, each on a grid of its columns' values."""
        return [
            plots.Shape(
                [plots.Ticks(a.name, a.points[:, 0], a.labels, a.is_date) for a in axes], fit
            )
            for axes, fit in shapes(self._model, most)
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, replacing any earlier file only once the new one is complete."""
        save_model(self._model, os.fspath(path))

    def __repr__(self) -> str:
        model = self._model
        return describe(
            "SavedModel",
            target=model.target,
            family=model.outcome.family,
            columns=len(model.columns),
            terms=self.terms,
            alpha=self.alpha,
        )

    def _linear_predictor(self, frame: Any, reading: dict[str, Any]) -> Floats:
        with self.predict_batches(frame, **reading) as predictions:
            return predictions.linear_predictor()
