"""Measure forecasts and plans against what more rows really bring, and against fixed rules.

    python benchmarks/forecast_quality.py [CASE ...] [--tuning] [--pilots 4]

The true risk curve at a size is the test risk on the rest of the table, averaged over training
draws. It comes from the public paths and the formulas here, and is cached.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables
from scipy.optimize import curve_fit
from scipy.special import log_softmax, xlogy

import regscale as rs

CACHE = Path(__file__).parent / ".cache"
RULES = {"keep": 0.0, "1/sqrt(n)": 0.5, "1/n": 1.0}
PLANNED = 4  # times the pilot's rows


@dataclass(frozen=True)
class Case:
    tuning: str
    held_out: str
    family: str = "gaussian"
    columns: int = 100
    models: tuple[str, ...] = ("lasso", "ridge")
    rows: int = 400
    target: int = 4000
    plans: bool = False


CASES = {
    "squared": Case(
        "hotel_rates HI CPS1988 movies storms check_times deliveries nlswork nycflights baseball "
        "weather loans Birthdays contagious covid_testing gapminder injury Chicago",
        "kids Computers wages k401k twoyear catholic flchain txhousing STAR MedExp cps91 districts",
        columns=200,
        plans=True,
    ),
    "logistic": Case(
        "default tip dear_room dear_stone union whi",
        "Caravan churn insured e401k death monica VerbAgg remote dear_computer",
        "binomial",
        plans=True,
    ),
    "poisson": Case("docvis DoctorContacts baseball", "visits hhsize siblings", "poisson", 60),
    "multinomial": Case("region cut", "contract poverty response", "multinomial", 40),
    "wide": Case(
        "hotel_rates loans decaying Chicago",
        "household grants STAR sparse dense",
        columns=2000,
        models=("lasso",),
        rows=300,
        target=2400,
    ),
}


@cache
def load(case, name):
    rows = 8000 if case.columns > 1000 else 20_000
    return real_tables.load(name, columns=case.columns, family=case.family, rows=rows)


def penalties(case, model, size):
    """Per-row penalties, six to a decade. The tables are standardised, so one grid serves all."""
    if model == "ridge":
        return np.logspace(2, -6, 49)
    grid = np.logspace(0.5, -6, 40)
    return grid[grid > (3 if case.columns > 1000 else 0.05) / size]


def alpha_per_penalty(model, size):
    return size if model == "ridge" else 1


def risks(family, path, X, y):
    eta = path.coefs @ X.T + path.intercepts[..., None]
    if family == "binomial":
        return np.mean(np.logaddexp(0, eta) - y * eta, axis=1)
    if family == "multinomial":
        return -log_softmax(eta, axis=1)[:, y, np.arange(len(y))].mean(axis=1)
    if family == "poisson":
        return 2 * np.mean(np.exp(eta.clip(max=300)) - y * eta + xlogy(y, y) - y, axis=1)
    return np.mean((eta - y) ** 2, axis=1)


def true_curve(case, name, model, size):
    file = CACHE / f"{name}-{case.family}-{case.columns}-{model}-{size}.npy"
    if not file.exists():
        (X, y), rng, curves = load(case, name), np.random.default_rng(size), []
        fit = rs.ridge_path if model == "ridge" else rs.lasso_path
        alphas = penalties(case, model, size) * alpha_per_penalty(model, size)
        options = {} if case.family == "gaussian" else {"family": case.family}
        for _ in range(4 if case.columns > 1000 and size > 1000 else 16):
            train, test = np.split(rng.permutation(len(y))[: size + 8000], [size])
            path = fit(X[train], y[train], alphas=alphas, **options)
            curves.append(risks(case.family, path, X[test], y[test]))
        CACHE.mkdir(exist_ok=True)
        np.save(file, np.mean(curves, axis=0))
    return np.load(file)


def pilot(case, name, seed):
    X, y = load(case, name)
    rows = np.random.default_rng([case.rows, seed]).choice(len(y), case.rows, replace=False)
    return X[rows], y[rows]


def regret(case, name, model, penalty):
    curve, grid = true_curve(case, name, model, case.target), penalties(case, model, case.target)
    return 100 * (np.interp(-np.log(penalty), -np.log(grid), curve) / curve.min() - 1)


def true_gain(case, name, model, size):
    today, later = (true_curve(case, name, model, each).min() for each in (case.rows, size))
    return 1 - later / today


def within(interval, value):
    return 100.0 * (interval[0] <= value <= interval[1])


def measure_forecast(case, name, model, seed):
    """Regrets, coverage and widths are in percent."""
    X, y = pilot(case, name, seed)
    options = {"model": model, "family": case.family, "random_state": seed}
    scale, growth = alpha_per_penalty(model, 0.8 * case.rows), case.target / case.rows
    tuned = rs.cv_path(X, y, alphas=penalties(case, model, case.rows) * scale, **options).alpha
    found = rs.forecast(X, y, n=case.target, **options)
    gain, per_row = true_gain(case, name, model, case.target), alpha_per_penalty(model, case.target)
    return {
        "forecast": regret(case, name, model, found.alpha / per_row),
        **{r: regret(case, name, model, tuned / scale / growth**p) for r, p in RULES.items()},
        "true gain": 100 * gain,
        "gain error": 100 * abs(found.gain - gain),
        "gain covered": within(found.gain_interval, gain),
        "gain width": 100 * np.ptp(found.gain_interval),
        "risk covered": within(
            found.risk_interval, true_curve(case, name, model, case.target).min()
        ),
        "warned": 100.0 * (not found.reliable),
    }


def inverse_power_law(X, y, gain, options):
    """Fit ``floor + scale / n**power`` to a sweep's least risks and invert it, as is usual."""
    sweep = rs.sweep(X, y, repeats=1, alphas=20, **options)
    sizes, least = sweep.sizes / len(y), sweep.risk.min(axis=1) / sweep.risk[-1].min()
    (floor, scale, power), _ = curve_fit(
        lambda n, floor, scale, power: floor + scale / n**power,
        sizes,
        least,
        p0=(0.7, 0.3, 0.5),
        sigma=least / np.sqrt(sizes),
        bounds=([0, 1e-9, 0.01], [2, 10, 3]),
        max_nfev=10_000,
    )
    left = (1 - gain) * (floor + scale) - floor
    return len(y) * (scale / left) ** (1 / power) if left > 0 else np.inf


def measure_plan(case, name, model, seed):
    """Ask for the gain that more rows really bring, and compare the answer with those rows."""
    (X, y), truth = pilot(case, name, seed), PLANNED * case.rows
    options = {"model": model, "family": case.family, "random_state": seed}
    gain = max(true_gain(case, name, model, truth), 1e-4)
    found = rs.plan(X, y, gain=gain, **options)
    record = {
        "covered": within(found.n_interval, truth),
        "assured": 100.0 * (found.n_assured >= truth),
    }
    for method, n in (("plan", found.n), ("power law", inverse_power_law(X, y, gain, options))):
        factor = max(n / truth, truth / n)
        record |= {f"{method} factor": factor, f"{method} within 2": 100.0 * (factor <= 2)}
    return record


def report(title, measure, case, names, models, pilots):
    records = pd.DataFrame(
        {"model": model, "table": name, **measure(case, name, model, seed)}
        for name in names
        for model in models
        for seed in range(pilots)
    )
    how = {name: "median" if "factor" in name else "mean" for name in records.columns[2:]}
    tables = records.groupby(["model", "table"]).agg(how)
    print(f"\n{title}")
    for frame in (tables, records.groupby("model").agg(how)):
        print(frame.to_string(float_format="{:.2f}".format), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--tuning", action="store_true", help="use the tuning tables")
    parser.add_argument("--pilots", type=int, default=6)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rs.RegscaleWarning)
    for title in arguments.cases:
        case = CASES[title]
        names = (case.tuning if arguments.tuning else case.held_out).split()
        report(f"Forecasts: {title}", measure_forecast, case, names, case.models, arguments.pilots)
        if case.plans:
            report(f"Plans: {title}", measure_plan, case, names, ["lasso"], arguments.pilots)
