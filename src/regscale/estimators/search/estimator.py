"""A search for one hyperparameter on few rows, extrapolated to many."""

from collections.abc import Callable
from copy import deepcopy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from regscale.data.row_order import require_same_order
from regscale.data.types import Floats, Indices, Matrix, Seed
from regscale.data.validation import (
    check_count,
    check_flag,
    check_jobs,
    check_random_state,
    finite_array,
    require_non_negative,
)
from regscale.estimators.search.splits import draw_subsamples
from regscale.estimators.search.sweep import run_search
from regscale.selection.estimator_learner import SearchTask, count_rows

Params = dict[str, Any]


def _delegates(name: str) -> Callable[["ExtrapolatedSearchCV"], bool]:
    def check(search: "ExtrapolatedSearchCV") -> bool:
        if not search.refit:
            raise AttributeError(f"{name} needs refit=True; or fit a model with best_params_")
        return hasattr(getattr(search, "best_estimator_", search.estimator), name)

    return check


def _delegated_method(name: str) -> Any:
    def method(self: "ExtrapolatedSearchCV", X: Matrix, **params: Any) -> Any:
        return getattr(self._refitted(), name)(X, **params)

    method.__name__, method.__doc__ = name, f"Call ``{name}`` on ``best_estimator_``."
    return available_if(_delegates(name))(method)


class ExtrapolatedSearchCV(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Tune one numeric hyperparameter on a sample, for the number of rows you will train on.

    The search cross-validates ``values`` on nested subsamples of up to four sizes, fits a power
    law to the value with the best score, shrinks its exponent toward zero unless the data supports
    it, and follows it to ``n`` rows.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn estimator or pipeline.
    param : str
        The parameter, as ``set_params`` names it.
    values : sequence of numbers
        Non-negative values to try, best spaced by a constant factor. The result may lie between
        or beyond them. It is an integer if they all are.
    search_rows : int, optional
        The most rows that the search may use, drawn at random. By default, all.
    n : int, optional
        The training size to tune for. By default, the rows of ``X``.
    cv : int, splitter or list of splits, default=5
        A count gives shuffled folds, twice over, stratified for a classifier and keeping
        ``groups`` apart. Anything else splits all of ``X``, and is then cut to the search's rows.
    scoring : str or callable, optional
        One scorer; higher is better. By default, the estimator's ``score``.
    refit : bool, default=True
        Fit ``best_estimator_`` on all the rows.
    n_jobs : int, optional
        Fits to run at once, through joblib.
    random_state : int, Generator or RandomState, optional
        Seeds the subsamples and folds, but not the estimator.

    Attributes
    ----------
    best_params_ : dict
        ``{param: value}`` for ``n`` rows.
    best_estimator_ : estimator
        Fitted on all the rows with that value, if ``refit``.
    sweep_ : SearchSweep
        The scores by size and value, and the exponent with its interval.
    scorer_ : callable
        The scorer used.
    """

    def __init__(
        self,
        estimator: Any,
        param: str,
        values: ArrayLike,
        *,
        search_rows: int | None = None,
        n: int | None = None,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.param = param
        self.values = values
        self.search_rows = search_rows
        self.n = n
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Matrix, y: Matrix = None, **params: Any) -> Self:
        """Search, extrapolate and refit.

        ``groups`` goes to the splitter and ``sample_weight`` to both the estimator and the
        scorer. Other ``params`` go to the estimator, subsampled if they have an entry for each
        row. With scikit-learn's metadata routing enabled, each goes where it is requested.
        """
        self._check_estimator()
        values, refit = _check_values(self.values), check_flag(self.refit, "refit")
        check_jobs(self.n_jobs)
        scorer = self._scorer()
        X, y, n_rows = self._check_data(X, y, params)
        n = n_rows if self.n is None else check_count(self.n, "n")
        limit = n_rows if self.search_rows is None else check_count(self.search_rows, "search_rows")
        fit_params, score_params, split_params = self._route(params)
        rows, splits = draw_subsamples(
            X,
            y,
            self.cv,
            split_params,
            search_rows=limit,
            stratify=is_classifier(self.estimator) and _has_one_label_a_row(y),
            rng=check_random_state(self.random_state),
        )
        per_row = {k for k, v in (fit_params | score_params).items() if count_rows(v) == n_rows}
        task = SearchTask(
            self.estimator, self.param, scorer, X, y, fit_params, score_params, per_row
        )
        self.sweep_, value = run_search(task.take(rows), splits, values, n, self.n_jobs)
        self.best_params_, self.scorer_ = {self.param: value}, scorer
        # Remove the model of an earlier search first, in case this refit fails.
        self.__dict__.pop("best_estimator_", None)
        if refit:
            self.best_estimator_ = task.fit(value)
        return self

    predict = _delegated_method("predict")
    predict_proba = _delegated_method("predict_proba")
    predict_log_proba = _delegated_method("predict_log_proba")
    decision_function = _delegated_method("decision_function")
    score_samples = _delegated_method("score_samples")
    transform = _delegated_method("transform")
    inverse_transform = _delegated_method("inverse_transform")

    @available_if(_delegates("fit"))  # type: ignore[untyped-decorator]
    def score(self, X: Matrix, y: Matrix = None, **params: Any) -> float:
        """Score ``best_estimator_`` with the search's scorer."""
        model = self._refitted()
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params).scorer.score
        return float(self.scorer_(model, *((X,) if y is None else (X, y)), **params))

    @property
    def classes_(self) -> Any:
        """The class labels of ``best_estimator_``."""
        return self._refitted().classes_

    @property
    def n_features_in_(self) -> Any:
        """The number of columns that ``best_estimator_`` saw."""
        return self._refitted().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The column names that ``best_estimator_`` saw."""
        return self._refitted().feature_names_in_

    def get_metadata_routing(self) -> Any:
        """Describe where scikit-learn's metadata routing sends the keyword arguments."""

        def calls(callee: str, *callers: str) -> Any:
            mapping = MethodMapping()
            for caller in callers:
                mapping.add(caller=caller, callee=callee)
            return mapping

        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=calls("fit", "fit"))
        router.add(scorer=self._scorer(), method_mapping=calls("score", "fit", "score"))
        # Our own folds take groups whenever they are given, as GroupKFold does.
        splitter = GroupKFold() if self.cv is None or isinstance(self.cv, Integral) else self.cv
        return router.add(splitter=splitter, method_mapping=calls("split", "fit"))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        for kind in ("input", "target", "classifier", "regressor", "transformer"):
            setattr(tags, f"{kind}_tags", getattr(inner, f"{kind}_tags"))
        tags.estimator_type = inner.estimator_type
        return tags

    def _refitted(self) -> Any:
        check_is_fitted(
            self, "best_estimator_", msg="%(name)s needs a call of fit, with refit=True"
        )
        return self.best_estimator_

    def _check_estimator(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise TypeError(f"estimator must be a scikit-learn estimator, got {self.estimator!r}")
        if not isinstance(self.param, str):
            raise TypeError(f"param must be the name of one parameter, got {self.param!r}")
        try:
            clone(self.estimator).set_params(**{self.param: 1})
        except (ValueError, AttributeError) as error:
            raise ValueError(f"param={self.param!r} cannot be set: {error}") from None

    def _scorer(self) -> Any:
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise TypeError(f"scoring must be one name or callable, got {self.scoring!r}")
        return check_scoring(self.estimator, self.scoring)

    def _check_data(self, X: Matrix, y: Matrix, params: Params) -> tuple[Matrix, Matrix, int]:
        """Check the lengths, and leave the contents to the estimator."""
        require_same_order(X, y=y)
        tags = get_tags(self.estimator)
        if y is None and (tags.target_tags.required or is_classifier(self.estimator)):
            raise ValueError("estimator requires y to be passed, but the target y is None")
        X, y = (indexable(data)[0] for data in (X, y))
        if not (n_rows := count_rows(X)):
            raise ValueError("X must be an array, table or list with at least one row")
        aligned = {k: v for k, v in params.items() if k.endswith(("groups", "sample_weight"))}
        for name, data in {"y": y, **aligned}.items():
            if data is not None and count_rows(data) != n_rows:
                raise ValueError(
                    f"{name} must have one entry for each row of X ({n_rows}), "
                    f"got {count_rows(data)}"
                )
        if tags.input_tags.pairwise:
            X = X if hasattr(X, "shape") else np.asarray(X)
            if X.shape != (n_rows, n_rows):
                raise ValueError(f"a precomputed X must be square, got shape {X.shape}")
        return X, y, n_rows

    def _route(self, params: Params) -> tuple[Params, Params, Params]:
        """Return the keyword arguments of the estimator, the scorer and the splitter."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return routed.estimator.fit, routed.scorer.score, routed.splitter.split
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        weights = params.get("sample_weight")
        score_params = {} if weights is None else {"sample_weight": weights}
        return fit_params, score_params, {"groups": params.get("groups")}


def _has_one_label_a_row(y: Matrix) -> bool:
    with np.errstate(invalid="ignore"):  # it casts infinity to an integer before refusing it
        return type_of_target(y, input_name="y") in ("binary", "multiclass")


def _check_values(values: Any) -> Floats | Indices:
    """Return the distinct values, rising, as integers if they all are."""
    if isinstance(values, str) or not np.iterable(values):
        raise TypeError(f"values must be a sequence of numbers, got {values!r}")
    items = list(values)
    if not items:
        raise ValueError("values is empty")
    for item in items:
        if isinstance(item, bool) or not isinstance(item, Real):
            hint = '; use a large number for "no limit"' if item is None else ""
            raise TypeError(f"values must hold numbers, got {item!r}{hint}")
    grid = np.unique(finite_array(items, "values"))
    require_non_negative(grid, "values")
    return grid.astype(np.intp) if all(isinstance(item, Integral) for item in items) else grid
