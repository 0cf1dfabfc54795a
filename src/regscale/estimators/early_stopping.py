"""`EarlyStoppingRegressor`."""

from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset, check_dataset
from regscale.data.types import Matrix, Seed
from regscale.data.validation import (
    check_count,
    check_number,
    check_random_state,
    require_finite,
)
from regscale.estimators.base import LinearModel
from regscale.runtime.warnings import warn_unconverged
from regscale.solvers.early_stopping import descend_until_overfit


class EarlyStoppingRegressor(LinearModel):
    """Gradient descent on the mean squared error from ``w = 0``, stopped by a validation set.

    Parameters
    ----------
    learning_rate : float, default 0.2
        The step, as a fraction (at most 1) of one over the loss's largest curvature. It has no
        units, and the descent cannot diverge.
    validation_fraction : float, default 0.2
        The share of rows held out at random, unless ``fit`` is given a validation set.
    n_iter_no_change : int, default 20
        Stop after this many steps that have not lowered the validation loss by a fraction ``tol``.
    tol : float, default 1e-4
    max_iter : int, default 100000
    fit_intercept : bool, default True
    standardize : bool, default True
        Descend as if each column were divided by its standard deviation on the training rows.
        Otherwise the columns on small scales move too slowly to be used.
    random_state : int or Generator, optional
        Seeds the split.

    Attributes
    ----------
    coef_, intercept_
        The iterate of least validation loss.
    best_iteration_, n_iter_ : int
        Its number, and the number of steps taken.
    train_loss_, validation_loss_ : ndarray of shape (n_iter_ + 1,)
        Mean squared errors, in the units of y squared. Entry 0 is that of ``w = 0``.
    """

    def __init__(
        self,
        *,
        learning_rate: float = 0.2,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 20,
        tol: float = 1e-4,
        max_iter: int = 100_000,
        fit_intercept: bool = True,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Matrix = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Descend on ``(X, y)`` and watch ``(X_val, y_val)``, or else rows split off at random."""
        train = self._rows(X, y, sample_weight, "early stopping holds out rows")
        options = self._options()
        check_number(self.learning_rate, "learning_rate", 0, strict=True)
        rate = check_number(self.learning_rate, "learning_rate", 0, 1)
        patience = check_count(self.n_iter_no_change, "n_iter_no_change")
        if X_val is None and y_val is None and sample_weight_val is None:
            train, validation = self._split(train)
        else:
            validation = self._validation_set(X_val, y_val, sample_weight_val)
        descent = descend_until_overfit(train, validation, rate, patience, options)
        if not descent.stopped:
            warn_unconverged(
                f"the validation loss may still fall after max_iter={options.max_iter} steps; "
                "raise max_iter or learning_rate"
            )
        self.coef_, self.intercept_ = descent.coef, np.float64(descent.intercept)
        self.train_loss_, self.validation_loss_ = descent.train_loss, descent.validation_loss
        self.best_iteration_ = int(np.argmin(descent.validation_loss))
        self.n_iter_ = len(descent.train_loss) - 1
        return self

    def _split(self, data: Dataset) -> tuple[Dataset, Dataset]:
        fraction = check_number(self.validation_fraction, "validation_fraction", 0, 1, strict=True)
        if not data.is_sparse:
            require_finite(data.X, "X")
        rows = check_random_state(self.random_state).permutation(np.flatnonzero(data.shares()))
        count = ceil(fraction * len(rows))
        if count == len(rows):
            raise ValueError(
                f"validation_fraction={fraction:g} leaves no training rows from {count} sample(s)"
            )
        return data.take(np.sort(rows[count:])), data.take(np.sort(rows[:count]))

    def _validation_set(self, X: Matrix, y: ArrayLike | None, weights: ArrayLike | None) -> Dataset:
        if X is None or y is None:
            raise ValueError("X_val and y_val must be given together")
        X = self._matrix(X, reset=False, name="X_val")
        try:
            return check_dataset(X, y, weights, scan=False)
        except (TypeError, ValueError) as error:
            raise type(error)(f"in X_val, y_val or sample_weight_val: {error}") from None
