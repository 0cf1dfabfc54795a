"""What every linear estimator shares: validation, fitted attributes and prediction."""

from dataclasses import replace
from inspect import Parameter, signature
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from regscale.data.base import Data
from regscale.data.columns import (
    NotNumericError,
    column_names,
    require_no_times,
    require_numeric_columns,
)
from regscale.data.dataset import Dataset, check_dataset
from regscale.data.inputs import Inputs
from regscale.data.row_order import require_same_order
from regscale.data.summary import Summary
from regscale.data.types import Floats, Matrix
from regscale.data.validation import real_array, require_finite
from regscale.models.arguments import FitSettings, ModelSpec
from regscale.models.model import Model
from regscale.models.table import DEFAULT_FAMILY, Family
from regscale.solvers.options import Fit, FitOptions

# scikit-learn's names for its solvers of smooth losses. Here they all mean the one Newton solver.
NEWTON_SOLVERS = ("auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose old pickles stay usable when its constructor gains a parameter."""

    def _given(self, name: str, default: Any = None) -> Any:
        """Return a parameter, unless it holds a word by which scikit-learn leaves one unset."""
        value = getattr(self, name)
        return default if isinstance(value, str) and value in ("warn", "deprecated") else value

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A new parameter's default must therefore mean what the class did without it.
        parameters = signature(type(self).__init__).parameters.values()
        defaults = {
            one.name: one.default for one in parameters if one.default is not Parameter.empty
        }
        super().__setstate__(defaults | state)


class LinearEstimator(Estimator):
    """A regressor or classifier whose linear predictor is ``X @ coef_.T + intercept_``."""

    coef_: Floats
    intercept_: float | Floats
    dual_gap_: Any
    n_iter_: Any
    _multi_output = False
    _family: ClassVar[str] = DEFAULT_FAMILY

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._multi_output
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _fitted_values(self, X: Matrix) -> Floats:
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _new_rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return self._matrix(X, reset=False)

    def _matrix(self, X: Matrix, *, reset: bool, name: str = "X") -> Matrix:
        """Convert X, and record or compare its columns. Fitting finds NaN in its own first pass."""
        if isinstance(X, Summary):
            X.rows("a prediction needs rows")
        require_numeric_columns(X, name)
        if np.ma.isMaskedArray(X):
            X = real_array(X, name)
        try:
            return validate_data(
                self,
                self._as_pandas(X, reset),
                reset=reset,
                accept_sparse=["csr", "csc"],
                dtype=[np.float64, np.float32],
                ensure_all_finite=not reset,
            )
        except ValueError as error:
            raise ValueError(f"{name} cannot be used: {error}") from None

    def _as_pandas(self, X: Matrix, reset: bool) -> Matrix:
        """Give a table the one form in which every scikit-learn reads its names."""
        names = column_names(X)
        if names is None:
            return X
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X), columns=list(names), copy=False)
        if not reset and not all(isinstance(name, str) for name in names):
            spelt = list(map(str, names))  # as a summary keeps them
            if set(spelt) == set(getattr(self, "feature_names_in_", ())):
                return X.set_axis(spelt, axis=1)
        return X

    def _source(
        self,
        X: Matrix,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        offset: ArrayLike | None = None,
    ) -> tuple[Data, Floats | None]:
        """Validate the arguments of ``fit``. A two-dimensional y is returned too, as it is."""
        if isinstance(X, Summary):
            self.n_features_in_ = X.n_columns
            self.__dict__.pop("feature_names_in_", None)
            if X.columns is not None:
                self.feature_names_in_ = np.array(X.columns, dtype=object)
            return Inputs(X, y, sample_weight, offset).check(), None
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        require_same_order(X, y=y, sample_weight=sample_weight, offset=offset)
        X, target = self._matrix(X, reset=True), self._target(y)
        if isinstance(sample_weight, Real):
            sample_weight = np.full(X.shape[0], sample_weight)
        first, targets = (target, None) if target.ndim == 1 else (target[:, 0], target)
        labels = is_classifier(self)
        return check_dataset(X, first, sample_weight, offset, labels=labels, scan=False), targets

    def _target(self, y: ArrayLike) -> Floats:
        if np.ma.isMaskedArray(y):
            y = real_array(y, "y")
        try:
            require_no_times(np.asarray(y), "y")
            target = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False)
            target = target if self._multi_output else column_or_1d(target, warn=True)
        except NotNumericError:
            raise
        except (TypeError, ValueError) as error:
            raise ValueError(f"y cannot be used: {error}") from None
        require_finite(target, "y")
        return np.asarray(target)

    def _rows(
        self, X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None, reason: str
    ) -> Dataset:
        """Validate the arguments of a ``fit`` that a summary cannot serve."""
        return self._source(X, y, sample_weight)[0].rows(reason)

    def _settings(self) -> FitSettings:
        """Gather those of the shared options that this estimator has."""
        given = vars(self)
        return FitSettings(**{name: given[name] for name in FitSettings._fields if name in given})

    def _family_given(self) -> Family:
        return self._family

    def _options(self) -> FitOptions:
        return self._settings().check(self.n_features_in_)

    def _model(
        self, name: str, l1_ratio: float | None = None, chooses: bool = False, family: str = ""
    ) -> Model:
        """Validate this estimator's parameters as those of a named model."""
        relax, blocks, delta = map(vars(self).get, ("relax", "blocks", "delta"))
        spec = ModelSpec(
            name, family or self._family_given(), l1_ratio, relax, blocks, delta, self._settings()
        )
        return spec.check(self.n_features_in_, chooses)


class LinearModel(RegressorMixin, LinearEstimator):  # type: ignore[misc]
    """A regressor that predicts ``X @ coef_.T + intercept_``. Its numbers are NumPy scalars."""

    def predict(self, X: Matrix) -> Floats:
        """Return the fitted value for each row of X, in the units of y."""
        return self._fitted_values(self._new_rows(X))

    def _store(self, fits: list[Fit], targets: Floats | None = None) -> None:
        """Keep one solution for each target, in the shapes that scikit-learn gives them."""
        coefs = np.concatenate([fit.coefs for fit in fits])
        intercepts = np.concatenate([fit.intercepts for fit in fits])
        self.coef_ = coefs[0] if len(coefs) == 1 else coefs
        several = targets is not None and self.fit_intercept
        self.intercept_ = intercepts if several else intercepts[0]

    def _store_single(self, fit: Fit) -> None:
        self._store([fit])
        self.dual_gap_, self.n_iter_ = fit.gaps[0], max(int(fit.iterations[0]), 1)


def each_target(source: Data, targets: Floats | None) -> list[Data]:
    """Return the data once for each column of ``targets``, sharing X."""
    if targets is None or not isinstance(source, Dataset):
        return [source]
    return [replace(source, y=np.ascontiguousarray(column)) for column in targets.T]
