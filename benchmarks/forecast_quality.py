"""Measure the forecast's regret and interval coverage against the fixed rules.

    python benchmarks/forecast_quality.py [--products raw] [--sweep] [--tables tuning synthetic]

The true risk curve at a size is the test error on the rest of the table, averaged over training
draws. It comes from the public path solvers and a plain quadratic form, and is cached.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables

import regscale as rs

CACHE = Path(__file__).parent / ".cache"
GROUPS = {
    "tuning": real_tables.TUNING,
    "held-out": real_tables.HELD_OUT,
    "synthetic": real_tables.SYNTHETIC,
}
JUMPS = ((500, 8000), (150, 1200))
RULES = {"keep": 0.0, "1/sqrt(n)": 0.5, "1/n": 1.0}
PILOTS = 6
CASE = ["model", "rows", "group"]


def penalties(model, size):
    """Per-row penalties, ten to a decade. The tables are standardised, so one grid serves all."""
    if model == "ridge":
        return np.logspace(2, -7, 91)
    grid = np.logspace(0, -6, 61)
    return grid[grid > 0.03 / size]


def alpha_per_penalty(model, size):
    return size if model == "ridge" else 1


def true_curve(key, X, y, model, size):
    file = CACHE / f"risk-{key}-{model}-{size}.npy"
    if file.exists():
        return np.load(file)
    fit = rs.ridge_path if model == "ridge" else rs.lasso_path
    alphas = penalties(model, size) * alpha_per_penalty(model, size)
    table = np.column_stack([X, np.ones(len(y)), y])
    everything, rng, curves = table.T @ table, np.random.default_rng(size), []
    for _ in range(20 if size > 2000 else 40):
        train = table[rng.choice(len(y), size, replace=False)]
        path = fit(train[:, :-2], train[:, -1], alphas=alphas)
        residual = np.column_stack([path.coefs, path.intercepts, -np.ones(len(alphas))])
        squares = np.sum(residual @ (everything - train.T @ train) * residual, axis=1)
        curves.append(squares / (len(y) - size))
    CACHE.mkdir(exist_ok=True)
    np.save(file, np.mean(curves, axis=0))
    return np.mean(curves, axis=0)


def measure(key, X, y, model, rows, target, cv):
    """Yield one record for each pilot. Regrets, coverage and widths are in percent."""
    curve = true_curve(key, X, y, model, target)
    risk, gain = curve.min(), 1 - curve.min() / true_curve(key, X, y, model, rows).min()

    def regret(penalty):
        at = np.interp(-np.log(penalty), -np.log(penalties(model, target)), curve)
        return 100 * (at / risk - 1)

    for seed in range(PILOTS):
        pilot = np.random.default_rng([rows, seed]).choice(len(y), rows, replace=False)
        scale = alpha_per_penalty(model, 0.8 * rows)
        alphas = penalties(model, rows) * scale
        tuned = rs.cv_path(X[pilot], y[pilot], model=model, alphas=alphas, random_state=seed).alpha
        found = rs.forecast(X[pilot], y[pilot], n=target, model=model, cv=cv, random_state=seed)
        yield {
            "forecast": regret(found.alpha / alpha_per_penalty(model, target)),
            **{rule: regret(tuned / scale * (rows / target) ** p) for rule, p in RULES.items()},
            "risk covered": 100 * (found.risk_interval[0] <= risk <= found.risk_interval[1]),
            "risk width": 100 * np.ptp(found.risk_interval) / risk,
            "gain covered": 100 * (found.gain_interval[0] <= gain <= found.gain_interval[1]),
            "gain width": 100 * np.ptp(found.gain_interval),
            "true gain": 100 * gain,
            "warned": 100 * (not found.reliable),
        }


def run(groups, products, cv):
    records = []
    for group in groups:
        for name in GROUPS[group]:
            X, y = real_tables.load(name, products=products)
            for model in ("lasso", "ridge"):
                for rows, target in JUMPS:
                    case = {"model": model, "rows": rows, "group": group, "table": name}
                    found = measure(f"{name}-{products}", X, y, model, rows, target, cv)
                    records += [case | record for record in found]
    return pd.DataFrame(records)


def report(records):
    tables = records.groupby([*CASE, "table"]).mean()
    rules = tables[list(RULES)]
    tables["winner"] = rules.idxmin(axis=1).where(rules.min(axis=1) < tables["forecast"], "")
    numbers = tables.drop(columns="winner")
    medians = ["forecast", *RULES, "risk width", "gain width"]
    sections = {
        "By table, with the rule that wins, if one does": tables,
        "Mean over tables": numbers.groupby(CASE).mean(),
        "Median over tables": numbers.groupby(CASE).median()[medians],
        "Mean over all tables": numbers.groupby(CASE[:2]).mean(),
    }
    for title, frame in sections.items():
        print(f"\n{title}\n{frame.to_string(float_format='{:.2f}'.format)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--products", choices=real_tables.PRODUCTS, default="standardised")
    parser.add_argument("--sweep", action="store_true", help="measure the sweep method instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rs.RegscaleWarning)
    report(run(arguments.tables, arguments.products, 5 if arguments.sweep else None))
