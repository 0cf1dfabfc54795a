"""The rows that a search may use, their folds, and its training sizes."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from regscale.data.dataset import Dataset
from regscale.data.types import Indices, Mask, Matrix
from regscale.data.validation import check_count, number_labels
from regscale.scaling.sweeps import Subsamples
from regscale.selection.estimator_learner import count_rows
from regscale.selection.folds import Folds, listed_folds, make_folds, union
from regscale.selection.subsamples import fair_order

_REPEATS = 2
_MAX_SIZES = 4
_MIN_SIZE = 20
# Subsamples take whole groups if the search's rows hold at least this many of them.
_MIN_WHOLE_GROUPS = 50


def draw_subsamples(
    X: Matrix,
    y: Matrix,
    cv: Any,
    split_params: dict[str, Any],
    *,
    search_rows: int,
    stratify: bool,
    rng: np.random.Generator,
) -> tuple[Indices, Subsamples]:
    """Draw at most ``search_rows`` rows, and nested training sets of places among them."""
    everything = np.arange(count_rows(X) or 0, dtype=np.intp)
    budget = min(search_rows, len(everything))
    strata = number_labels(np.ravel(y), "y") if stratify else np.zeros_like(everything)
    groups = units = split_params.get("groups")
    if groups is not None:
        groups = number_labels(np.ravel(groups), "groups")
        units = groups if np.bincount(groups)[groups].mean() * _MIN_WHOLE_GROUPS <= budget else None
    n_classes = int(strata.max()) + 1
    n_folds = check_count(cv, "cv", 2) if isinstance(cv, Integral) else 5
    # A rare class gets a row for each fold, unless that would upset the classes' proportions.
    guaranteed = min(n_folds, max(budget // (4 * n_classes), 1))
    rows = np.sort(fair_order(everything, strata, units, rng, guaranteed)[:budget])
    if cv is None or isinstance(cv, Integral):
        pairs = _deal(n_folds, strata[rows], None if groups is None else groups[rows], rng)
    else:
        # A splitter may depend on the rows' positions, so it sees all of them.
        chosen, given = np.isin(everything, rows), check_cv(cv).split(X, y, **split_params)
        pairs = [(_among(chosen, train), _among(chosen, test)) for train, test in given]
    if not (pairs := [(train, test) for train, test in pairs if len(train) and len(test)]):
        raise ValueError(f"cv has no split with training and test rows among the {budget} searched")
    # An unusually short split, such as the first of a time series, would hold every size down.
    usual = np.median([len(train) for train, _ in pairs])
    pairs = [(train, test) for train, test in pairs if len(train) >= 0.8 * usual]
    folds = listed_folds(pairs, budget, strata[rows], None if units is None else units[rows])
    folds = replace(folds, fewest_of_a_class=2)  # some estimators split their rows again
    largest = min(len(train) for train, _ in pairs)
    sizes = largest // 2 ** np.arange(_MAX_SIZES)
    return rows, Subsamples(folds, sizes[sizes >= min(max(_MIN_SIZE, 4 * n_classes), largest)], rng)


def _among(chosen: Mask, part: Any) -> Indices:
    """Return the places, among the chosen rows, of those that a split lists."""
    try:
        rows = np.arange(len(chosen))[np.asarray(part)] if len(part) else np.arange(0)
    except IndexError as error:
        raise ValueError(f"cv must give positions of rows of X: {error}") from None
    return np.asarray((chosen.cumsum() - 1)[rows[chosen[rows]]], dtype=np.intp)


def _deal(
    n_folds: int, strata: Indices, groups: Indices | None, rng: np.random.Generator
) -> list[tuple[Indices, Indices]]:
    if len(strata) < n_folds:
        raise ValueError(
            f"cv={n_folds} is more folds than X and search_rows allow: n_samples={len(strata)}"
        )
    labels = Dataset(np.empty((len(strata), 0)), strata.astype(float), classes=np.unique(strata))
    folds: Folds = make_folds(labels, n_folds, groups, rng, _REPEATS)
    return [(folds.rows(union(each.stripes)), folds.rows(each.test)) for each in folds.splits]
