"""`TermExpander`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from regscale.data.inputs import Inputs
from regscale.data.types import Matrix, Seed
from regscale.data.validation import check_choice
from regscale.estimators.base import Estimator
from regscale.models.arguments import FitSettings, ModelSpec, check_problem
from regscale.selection.learner import Validation
from regscale.selection.term_search import MOST_ROWS, TermSearch
from regscale.terms import AUTO, KINDS
from regscale.terms.ramps import ALONE


class TermExpander(TransformerMixin, Estimator):  # type: ignore[misc]
    """Add to X the curves and pairs that a cross-validated lasso selects, as `Study` does.

    A curve is made of ramps, ``clip(x, low, high) - centre``, and a pair of products of two. Follow
    it with a standardised penalised model. It looks at y, so keep it inside any cross-validation.

    Parameters
    ----------
    terms : {"auto", "linear", "curves", "pairs"}, default "auto"
        "auto" takes the simplest kind that no other clearly beats.
    family : str, optional
        As in `lasso_path`. By default, classes for labels or two values, and else "gaussian".
    cv : int, splitter or list of splits, default 5
        As in `cv_path`. With a count, terms are chosen on at most 15,000 rows.
    n_jobs, random_state
        As in `cv_path`.

    Attributes
    ----------
    terms_ : str
        The kind that was used.
    alpha_ : float
        The lasso's penalty, for standardised columns.
    """

    def __init__(
        self,
        terms: str = AUTO,
        *,
        family: str | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.terms = terms
        self.family = family
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the terms. Rows with one label in ``groups`` stay in one fold."""
        check_choice(self.terms, "terms", (*KINDS, AUTO))
        X, y = validate_data(self, X, y, accept_sparse=["csr", "csc"], ensure_min_samples=2)
        family = self.family or _family(np.asarray(y))
        spec = ModelSpec("lasso", family, settings=FitSettings(standardize=True))
        data, model = check_problem(Inputs(X, y, sample_weight), spec)
        rows = data.rows("terms need rows")
        checked = Validation.of(spec.loss, self.cv, groups, None, self.random_state, self.n_jobs)
        if isinstance(self.cv, int) and groups is None and rows.n_rows > MOST_ROWS:
            rows = rows.take(np.sort(checked.rng.choice(rows.n_rows, MOST_ROWS, replace=False)))
        sources = np.arange(rows.n_columns, dtype=np.intp)
        tuned = TermSearch(rows, model, sources, checked).choose(self.terms)
        self._terms, self.terms_, self.alpha_ = tuned.grow(0), tuned.kind, tuned.alpha
        return self

    def transform(self, X: Matrix) -> Matrix:
        """Return the columns of X, and then one for each term."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=["csr", "csc"], dtype=np.float64, reset=False)
        return self._terms.append_to(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the columns: ``area``, ``area[40, 75]`` for a ramp, and two of those for a pair."""
        check_is_fitted(self)
        own = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        names = list(own if input_features is None else np.asarray(input_features))
        if hasattr(self, "feature_names_in_") and names != list(own):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != len(own):
            raise ValueError(f"input_features should have length equal to {len(own)}")
        ramps = self._terms.ramps
        spans = zip(ramps.column, ramps.low, ramps.high, strict=True)
        named = [f"{names[j]}[{low:.10g}, {high:.10g}]" for j, low, high in spans]
        pairs = zip(self._terms.first, self._terms.second, strict=True)
        names += [" * ".join(named[k] for k in places if k != ALONE) for places in pairs]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _family(y: NDArray[Any]) -> str:
    if type_of_target(y, "y", raise_unknown=True) == "binary" and len(np.unique(y)) == 2:
        return "binomial"
    return "gaussian" if y.dtype.kind in "biuf" else "multinomial"
