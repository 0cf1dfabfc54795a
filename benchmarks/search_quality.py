"""Regret of ExtrapolatedSearchCV from 1000 rows to 8000, beside scikit-learn's searches.

    python benchmarks/search_quality.py [TABLE ...]

Regret is the true loss at the chosen value, over the least true loss, less one. Results are kept
in benchmarks/.cache, and computed again once the code that they came from changes.
"""

import hashlib
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables
import sklearn
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import regscale as rs

PILOT_ROWS, TARGET_ROWS, TEST_ROWS = 1000, 8000, 5000
COLUMNS = 30
TRUE_DRAWS = 4
# Halving has all 8000 rows, which makes it steady enough for fewer draws.
DRAWS = {"keep": 6, "extrapolated": 6, "halving": 2}
GROUPS = {
    "held out": real_tables.SEARCH_HELD_OUT,
    "tuning": real_tables.SEARCH_TUNING,
    "synthetic": real_tables.SYNTHETIC,
}

memory = Memory(Path(__file__).parent / ".cache" / "search", verbose=0)


def tree_curve(X, y, X_test, y_test, leaves):
    """Trees grow best first, so the one with k leaves is the first 2k - 1 nodes of the largest."""
    model = DecisionTreeRegressor(max_leaf_nodes=leaves[-1], random_state=0).fit(X, y)
    paths = model.decision_path(X_test)
    means = model.tree_.value.ravel()
    reached = (
        np.maximum.reduceat(paths.indices * (paths.indices < 2 * k - 1), paths.indptr[:-1])
        for k in leaves
    )
    return [np.mean((means[nodes] - y_test) ** 2) for nodes in reached]


def neighbours_curve(X, y, X_test, y_test, counts):
    finder = NearestNeighbors(n_neighbors=counts[-1], algorithm="brute").fit(X)
    sums = np.cumsum(y[finder.kneighbors(X_test, return_distance=False)], axis=1)
    return [np.mean((sums[:, k - 1] / k - y_test) ** 2) for k in counts]


def logistic_curve(X, y, X_test, y_test, strengths):
    model = LogisticRegression(solver="newton-cholesky", warm_start=True)
    return [
        log_loss(y_test, model.set_params(C=C).fit(X, y).predict_proba(X_test)) for C in strengths
    ]


@dataclass(frozen=True)
class Family:
    estimator: BaseEstimator
    param: str
    values: np.ndarray
    scoring: str
    true_curve: Callable
    true_values: np.ndarray


def _integers(low, high):
    return np.unique(np.geomspace(low, high, 50).round().astype(int))


FAMILIES = {
    "tree": Family(
        DecisionTreeRegressor(random_state=0),
        "max_leaf_nodes",
        2 ** np.arange(1, 9),
        "neg_mean_squared_error",
        tree_curve,
        _integers(2, 4096),
    ),
    "neighbours": Family(
        KNeighborsRegressor(algorithm="brute"),
        "n_neighbors",
        2 ** np.arange(8),
        "neg_mean_squared_error",
        neighbours_curve,
        _integers(1, 512),
    ),
    "logistic": Family(
        LogisticRegression(solver="newton-cholesky"),
        "C",
        np.logspace(-4, 3, 8),
        "neg_log_loss",
        logistic_curve,
        np.logspace(-5, 5, 21),
    ),
}


def fingerprint(*paths):
    """Name the code that a cached result came from."""
    files = [Path(real_tables.__file__), *paths]
    grids = [(f.estimator, f.values, f.scoring, f.true_values) for f in FAMILIES.values()]
    settings = (sklearn.__version__, PILOT_ROWS, TARGET_ROWS, TEST_ROWS, COLUMNS, TRUE_DRAWS, grids)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + repr(settings).encode()).digest()


@memory.cache
def load(table, code):
    X, y = real_tables.load(table, products=None)
    return X[:, :COLUMNS], y


def draw(table, family, seed):
    """Return training and test rows. The logistic target is whether y is above its median."""
    X, y = load(table, fingerprint())
    if family == "logistic":
        y = y > np.median(y)
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = order[:TARGET_ROWS], order[TARGET_ROWS:][:TEST_ROWS]
    return X[train], y[train], X[test], y[test]


@memory.cache
def true_losses(table, family, code):
    spec = FAMILIES[family]
    draws = (draw(table, family, 1000 + seed) for seed in range(TRUE_DRAWS))
    return np.mean([spec.true_curve(*rows, spec.true_values) for rows in draws], axis=0)


@memory.cache
def choose(table, family, method, seed, code):
    """Return a method's value for 8000 rows, and the processor seconds that it took."""
    spec = FAMILIES[family]
    X, y, _, _ = draw(table, family, seed)
    grid, shared = {spec.param: spec.values}, {"scoring": spec.scoring, "refit": False}
    if method == "halving":
        search = HalvingGridSearchCV(
            spec.estimator, grid, random_state=seed, return_train_score=False, **shared
        )
    elif method == "keep":
        search = GridSearchCV(spec.estimator, grid, **shared)
    else:
        search = rs.ExtrapolatedSearchCV(
            spec.estimator, spec.param, spec.values, n=TARGET_ROWS, random_state=seed, **shared
        )
    rows = TARGET_ROWS if method == "halving" else PILOT_ROWS
    start = time.process_time()
    search.fit(X[:rows], y[:rows])
    return search.best_params_[spec.param], time.process_time() - start


def measure(table, family):
    package = Path(rs.__file__).parent
    ours = [package / "scaling/trend.py", *sorted(package.glob("estimators/search*.py"))]
    losses = true_losses(table, family, fingerprint())
    for method, draws in DRAWS.items():
        code = fingerprint(*ours) if method == "extrapolated" else fingerprint()
        chosen = [choose(table, family, method, seed, code) for seed in range(draws)]
        values, seconds = np.transpose(chosen)
        loss = np.interp(np.log(values), np.log(FAMILIES[family].true_values), losses).mean()
        yield {
            "group": next(group for group, names in GROUPS.items() if table in names),
            "table": table,
            "family": family,
            "method": method,
            "regret": 100 * (loss / losses.min() - 1),
            "seconds": seconds.mean(),
        }


def report(results):
    def pivot(frame, index, values="regret", columns="method"):
        return frame.pivot_table(values, index, columns, sort=False)

    print("Regret in percent, by table")
    print(pivot(results, ["group", "table"], columns=["family", "method"]).round(2).to_string())
    pooled = pd.concat([results, results.assign(family="mean")])
    means = pivot(pd.concat([pooled, pooled.assign(group="all")]), ["group", "family"])
    means["extrapolated / keep"] = means["extrapolated"] / means["keep"]
    print("\nMean regret in percent", means.round(2).to_string(), sep="\n")
    times = pivot(results, "family", "seconds")
    print("\nProcessor seconds a search, without the refit", times.round(2).to_string(), sep="\n")


def main(tables):
    known = [table for names in GROUPS.values() for table in names]
    if unknown := set(tables) - set(known):
        sys.exit(f"unknown tables {sorted(unknown)}; choose from {known}")
    # 128 neighbours cannot be fitted on 100 rows, and the best C is often the largest.
    warnings.simplefilter("ignore", rs.RegscaleWarning)
    cases = [(table, family) for table in tables or known for family in FAMILIES]
    with threadpool_limits(1):
        rows = [row for case in tqdm(cases, disable=None) for row in measure(*case)]
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
