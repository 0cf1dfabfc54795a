"""Refit the constants of `CurvePrior`, and measure `LearningCurve.from_points`.

usage: python benchmarks/fit_curve_prior.py [fit | measure]

The curves are those of LCDB 1.0 (Mohr, Viering, Loog and van Rijn): `pip install --no-deps lcdb`.
Only data sets with an even OpenML id are read. Half of them fit the constants, and the other half
are reported. Three constants are then refitted for our own sweeps, on the curves that
`curve_quality.py tuning` has saved.
"""

import pickle
import sys
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit, minimize

import regscale as rs
from regscale.scaling.forecast.power_laws import PRIOR, log_risk
from regscale.scaling.sizes import check_points

SIZES, TARGET = [64, 128, 256, 512, 1024], 8192
TABLE_CURVES = Path(__file__).parent / ".cache" / "table_curves.pickle"
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


def lcdb_curves(metric, remainder):
    """Return mean test risks at `SIZES` and `TARGET`, for ids that leave this remainder of 4."""
    folder = Path(find_spec("lcdb").submodule_search_locations[0])
    columns = ["openmlid", "learner", "size_train", "score_test"]
    runs = pd.read_csv(folder / f"database-{metric}.csv", usecols=columns, engine="pyarrow")
    runs = runs[runs.openmlid % 4 == remainder]
    means = runs.pivot_table("score_test", ["openmlid", "learner"], "size_train")
    risks = means[[*SIZES, TARGET]].dropna().to_numpy()
    risks = 1 - risks if metric == "accuracy" else risks
    return risks[(risks > 0).all(axis=1)]


def surprise(prior, cases):
    """Return minus the mean log of the predictive density of the true gain."""
    total = 0.0
    for points, today, target, gain in cases:
        *laws, weights = prior.weigh(points, 1024)
        last = points.sizes[-1]
        change = log_risk(*laws, np.log(target / last)) - log_risk(*laws, np.log(today / last))
        misses = np.outer(np.exp(prior.gain_error * NODES), change) - np.log1p(-gain)
        spread = prior.drift_at(target / today, points.slope) / np.sqrt(2)
        density = NODE_WEIGHTS @ np.exp(-np.abs(misses) / spread) @ weights / spread
        total -= np.log(density + 1e-3)  # so that a learner that breaks down does not rule the fit
    return total / len(cases)


def refitted(prior, names, cases):
    is_mean = np.array([name.endswith("mean") for name in names])

    def with_values(free):
        return replace(
            prior, **dict(zip(names, np.where(is_mean, free, np.exp(free)), strict=True))
        )

    start = np.array([getattr(prior, name) for name in names])
    start[~is_mean] = np.log(start[~is_mean])
    options = {"eps": 1e-4, "maxiter": 20}
    found = with_values(
        minimize(
            lambda x: surprise(with_values(x), cases), start, method="L-BFGS-B", options=options
        ).x
    )
    print(len(cases), "curves:", {name: float(f"{getattr(found, name):.3g}") for name in names})
    return found


def fit():
    risks = np.vstack([lcdb_curves("accuracy", 0), lcdb_curves("logloss", 0)[::3]])
    cases = [
        (check_points(SIZES, each[:-1], None), SIZES[-1], TARGET, 1 - each[-1] / each[-2])
        for each in risks[:: 1 + len(risks) // 500]
    ]
    # LCDB's points are means of 25 runs and have no errors, so it says nothing of these two.
    names = [name for name in vars(PRIOR) if name not in ("point_error", "inflation")]
    prior = refitted(PRIOR, names, cases)
    refitted(
        prior, ["share_mean", "gain_error", "inflation"], pickle.loads(TABLE_CURVES.read_bytes())
    )


def fitted_power_law(risks):
    sizes, risks = np.divide(SIZES, SIZES[-1]), risks / risks[-1]
    (floor, scale, power), _ = curve_fit(
        lambda n, floor, scale, power: floor + scale / n**power,
        sizes,
        risks,
        p0=(0.5, 0.5, 0.5),
        bounds=([0, 0, 0], [np.inf, np.inf, 5]),
        max_nfev=10_000,
    )
    return 1 - (floor + scale / (TARGET / SIZES[-1]) ** power) / (floor + scale)


def measure():
    for metric in ("accuracy", "logloss"):
        rows = []
        for *risks, later in lcdb_curves(metric, 2):
            found = rs.LearningCurve.from_points(SIZES, risks).forecast(TARGET)
            gain, (low, high) = 1 - later / risks[-1], found.gain_interval
            errors = abs(found.gain - gain), abs(fitted_power_law(np.array(risks)) - gain)
            rows.append([*errors, low <= gain <= high, high - low])
        names = "error", "a fitted power law's", "covered", "width"
        print(
            metric,
            len(rows),
            dict(zip(names, (100 * np.mean(rows, axis=0)).round(1).tolist(), strict=True)),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for job in sys.argv[1:] or ["measure"]:
        {"fit": fit, "measure": measure}[job]()
