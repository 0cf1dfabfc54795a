"""What the logistic classifiers share: predictions, class weights and scikit-learn's options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix
from regscale.data.validation import (
    check_choice,
    check_flag,
    check_number,
    finite_array,
    real_array,
    require_non_negative,
)
from regscale.estimators.base import NEWTON_SOLVERS, LinearEstimator
from regscale.losses import Loss
from regscale.losses.classes import class_weights
from regscale.models.model import Model
from regscale.runtime.warnings import warn
from regscale.solvers.options import Fit

_SOLVERS = (*NEWTON_SOLVERS, "liblinear", "sag", "saga")
_L1_RATIOS = {"l1": 1.0, "l2": 0.0, None: 0.0}  # the values of `penalty` that fix the ratio


class LogisticClassifier(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    """Predicts from the log odds of two classes, or from a linear predictor for each of more.

    A *solution* has a row for each row of ``coef_``: the coefficients, and then the intercept.
    """

    classes_: NDArray[Any]
    _one_against_rest = False

    def decision_function(self, X: Matrix) -> Floats:
        """Return the last of two classes' log odds, or with more a column for each class."""
        product = self._new_rows(X) @ self.coef_.T
        eta = (product.toarray() if sparse.issparse(product) else product) + self.intercept_
        return np.asarray(eta[:, 0] if eta.shape[1] == 1 else eta)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        eta = self.decision_function(X)
        return self.classes_.take(eta > 0 if eta.ndim == 1 else eta.argmax(axis=1))

    def predict_log_proba(self, X: Matrix) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        eta = self.decision_function(X)
        if eta.ndim == 1:
            return np.asarray(log_expit(np.column_stack([-eta, eta])))
        return np.asarray(log_softmax(log_expit(eta) if self._one_against_rest else eta, axis=1))

    def predict_proba(self, X: Matrix) -> Floats:
        """Return each row's probability of each of ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_).toarray()
        return self

    def _target(self, y: ArrayLike) -> NDArray[Any]:
        # NumPy would spell a NaN in a list of text as a label.
        labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asanyarray(y)
        return labels if labels.ndim == 1 else np.asarray(column_or_1d(labels, warn=True))

    def _labelled_rows(
        self, X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> Dataset:
        """Validate the arguments of ``fit``, and note the classes and how they are modelled."""
        check_choice(self.solver, "solver", _SOLVERS)
        check_choice(self.multi_class, "multi_class", ("auto", "multinomial", "ovr", "deprecated"))
        check_choice(self.penalty, "penalty", ("deprecated", "elasticnet", *_L1_RATIOS))
        data = self._rows(X, y, sample_weight, "the log loss needs each row's class")
        assert data.classes is not None
        self.classes_ = data.classes
        separate = self.multi_class == "ovr" or self.solver == "liblinear"
        self._one_against_rest = len(data.classes) > 2 and separate
        constant = self._constant()
        if constant is None:
            return data
        column = np.full((data.n_rows, 1), constant, dtype=data.X.dtype)
        X = (
            sparse.hstack([data.X, column], "csc")
            if data.is_sparse
            else np.hstack([data.X, column])
        )
        return replace(data, X=X)

    def _constant(self) -> float | None:
        """Return the value of the column that liblinear adds, and penalises, for an intercept."""
        if self.solver != "liblinear" or not check_flag(self.fit_intercept, "fit_intercept"):
            return None
        return check_number(
            self._given("intercept_scaling", 1), "intercept_scaling", 0, strict=True
        )

    def _weighted_by_class(self, data: Dataset) -> Dataset:
        """Multiply each row's weight by that of its class."""
        given, labels = self.class_weight, self.classes_.tolist()
        if given is None:
            return data
        if isinstance(given, Mapping):
            # A key beyond the classes may be a slip, or a class that these rows happen to lack.
            if set(given) - set(labels) and set(labels) - set(given):
                raise ValueError(f"class_weight has the keys {list(given)}, but y holds {labels}")
            factors = finite_array([given.get(label, 1) for label in labels], "class_weight")
            require_non_negative(factors, "class_weight")
        elif isinstance(given, str) and given == "balanced":
            totals = class_weights(data)
            factors = totals.mean() / np.where(totals > 0, totals, 1)
        else:
            raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {given!r}")
        weights = factors[data.y.astype(np.intp)]
        return replace(data, weights=weights if data.weights is None else weights * data.weights)

    def _l1_ratios(self, given: Floats | None, name: str) -> Floats:
        """Return the ratios given, unless ``penalty`` overrules them."""
        if self.penalty not in _L1_RATIOS:
            if given is None and self.penalty == "elasticnet":
                raise ValueError(f"penalty='elasticnet' needs {name}")
            return np.zeros(1) if given is None else given
        ratio = _L1_RATIOS[self.penalty]
        if given is not None and not np.isin(given, (0, ratio)).all():
            warn(f"{name} has no effect with penalty={self.penalty!r}; leave penalty out")
        return np.array([ratio])

    def _model_and_alphas(
        self, l1_ratio: float, strengths: Floats, chooses: bool = False
    ) -> tuple[Model, Floats]:
        """Return a model whose alpha is set against the summed loss, and its alpha for each 1/C."""
        if self.blocks is not None and (self.solver == "liblinear" or self.multi_class == "ovr"):
            raise ValueError(
                "blocks cannot be combined with solver='liblinear' or multi_class='ovr'"
            )
        l1_ratio, unit = check_number(l1_ratio, "l1_ratio", 0, 1), float(self.penalty is not None)
        if len(self.classes_) == 2 and self.multi_class == "multinomial" and self.blocks is None:
            # Each of the two classes takes half of every coefficient, which halves the L2 term.
            l1_ratio, unit = 2 * l1_ratio / (1 + l1_ratio), unit * (1 + l1_ratio) / 2
        two_sided = len(self.classes_) <= 2 or self._one_against_rest
        family = "binomial" if two_sided else "multinomial"
        model = self._model("elastic_net", l1_ratio, chooses, family)
        penalty = replace(model.penalty, summed=True)
        if self._constant() is not None:
            factor = None if penalty.factor is None else np.append(penalty.factor, 1)
            penalty, model = (
                replace(penalty, factor=factor),
                model.with_options(fit_intercept=False),
            )
        return model.with_options(penalty=penalty), unit * strengths

    def _solutions(self, fit: Fit) -> Floats:
        """Return a fit's solutions, stacked."""
        coefs = fit.coefs.reshape(len(fit.coefs), -1, fit.coefs.shape[-1])
        constant = self._constant()
        if constant is None:
            return np.dstack([coefs, fit.intercepts.reshape(len(coefs), -1)])
        return np.dstack([coefs[..., :-1], constant * coefs[..., -1]])

    def _store_solution(self, solution: Floats) -> None:
        self.coef_, self.intercept_ = solution[:, :-1].copy(), solution[:, -1].copy()


def check_classes(loss: Loss, data: Dataset) -> Dataset:
    """Refuse rows unless two classes have weight. Another may have none, as in a bootstrap."""
    totals = class_weights(data)
    if totals.all() or np.count_nonzero(totals) < 2:
        return loss.check(data)
    assert data.classes is not None
    warn(
        f"the classes {data.classes[totals == 0].tolist()} have no weight; each is given half a "
        "row at the mean of X, which keeps its intercept finite"
    )
    return data


def check_inverse_strengths(values: ArrayLike, name: str) -> Floats:
    """Return values of C as an array. Infinity is no penalty."""
    array = np.array(real_array(values, name), dtype=np.float64)
    if not (array > 0).all():
        raise ValueError(f"{name} must be above 0, got {values!r}")
    return array
