"""Time one path solver on one saved workload: ``path_solvers.py SOLVER FOLDER SECONDS``.

Runs in a process of its own, possibly in another environment, so it imports nothing of ours
unless we are the solver. Prints a line of JSON after each run; the last line is the verdict.
"""

import faulthandler
import json
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
from glm_solvers import GLM_SOLVERS, MANY, glm_objectives
from scipy import sparse

ACCURACY = 1e-6  # of the objective at w = 0
LOOSEST, TIGHTEST = 0.1, 1e-14


def regscale(X, y, alphas, tol):
    from regscale import lasso_path

    return lasso_path(X, y, alphas=alphas, tol=tol).coefs


def glmnet(X, y, alphas, tol):
    from glmnet import GaussNet
    from glmnet.paths.fastnet import FastNetControl

    control = FastNetControl(thresh=tol, fdev=0, devmax=1, maxit=MANY)
    return GaussNet(lambda_values=alphas, standardize=False, control=control).fit(X, y).coefs_


def adelie(X, y, alphas, tol):
    import adelie as ad

    X = ad.matrix.sparse(X, method="naive") if sparse.issparse(X) else X
    options = {"early_exit": False, "max_iters": MANY, "progress_bar": False}
    return ad.grpnet(X, ad.glm.gaussian(y), lmda_path=alphas, tol=tol, **options).betas


def adelie_gram(X, y, alphas, tol):
    import adelie as ad

    gram, target = np.asfortranarray(X.T @ X / len(y)), X.T @ (y - y.mean()) / len(y)
    options = {"early_exit": False, "max_iters": MANY, "progress_bar": False}
    return ad.gaussian_cov(gram, target, lmda_path=alphas, tol=tol, **options).betas


def sklearn(X, y, alphas, tol):
    from sklearn.linear_model import lasso_path

    centring = {}
    if sparse.issparse(X):
        centring = {"X_offset": np.ravel(X.mean(axis=0)), "X_scale": np.ones(X.shape[1])}
    return lasso_path(X, y - y.mean(), alphas=alphas, tol=tol, max_iter=MANY, **centring)[1].T


def lars(X, y, alphas, tol):
    from sklearn.linear_model import lars_path

    knots, _, coefs = lars_path(
        X, y - y.mean(), Gram="auto", method="lasso", alpha_min=alphas[-1], max_iter=20_000
    )
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    before = np.minimum(place.astype(int), len(knots) - 2)
    return (coefs[:, before] * (before + 1 - place) + coefs[:, before + 1] * (place - before)).T


def celer(X, y, alphas, tol):
    from celer import celer_path

    centring = {}
    if sparse.issparse(X):
        centring = {"X_offset": np.ravel(X.mean(axis=0)), "X_scale": np.ones(X.shape[1])}
    options = {"tol": tol, "max_iter": 1000, "max_epochs": 10**6, **centring}
    return celer_path(X, y - y.mean(), "lasso", alphas=alphas, **options)[1].T


def skglm(X, y, alphas, tol):
    from skglm import Lasso

    model = Lasso(alphas[0], tol=tol, max_iter=1000, fit_intercept=sparse.issparse(X))
    return model.path(X, y - y.mean(), alphas)[1][: X.shape[1]].T


def gram_product(X, y, alphas, tol):
    """Not a solver: the product that any of them needs on tall data."""
    X.T @ X


# Each solver, its distribution, and the tolerance at which the search for the loosest begins.
SOLVERS = {
    "regscale": (regscale, "regscale", 1e-3),
    "glmnet": (glmnet, "glmstar", 1e-7),
    "adelie": (adelie, "adelie", 1e-7),
    "adelie, Gram": (adelie_gram, "adelie", 1e-7),
    "lars_path": (lars, "scikit-learn", None),
    "scikit-learn": (sklearn, "scikit-learn", 1e-3),
    "celer": (celer, "celer", 1e-4),
    "skglm": (skglm, "skglm", 1e-3),
    "X.T @ X": (gram_product, "numpy", None),
}


def objectives(X, y, alphas, coefs):
    """Evaluate each row of coefficients with its best intercept."""
    coefs = coefs.toarray() if sparse.issparse(coefs) else np.asarray(coefs)
    if len(coefs) != len(alphas):
        return np.full(len(alphas), np.inf)
    return (y[:, None] - X @ coefs.T).var(axis=0) / 2 + alphas * np.abs(coefs).sum(axis=1)


def report(**fields):
    print(json.dumps(fields), flush=True)


def main(name, folder, limit):
    saved = np.load(folder / "arrays.npz")
    X = saved["X"] if "X" in saved else sparse.load_npz(folder / "X.npz")
    y, alphas, best = saved["y"], saved["alphas"], saved["best"]
    family, offset = str(saved["family"]), saved["offset"] if "offset" in saved.files else None
    width = int(saved["width"])
    gaussian = family == "gaussian" and not width
    solver, distribution, tol = (SOLVERS if gaussian else GLM_SOLVERS)[name]
    evaluate, rest = (objectives, ()) if gaussian else (glm_objectives, (family, offset, width))
    try:  # imports and compiles
        corner = X[:, :10].copy() if sparse.issparse(X) else np.asfortranarray(X[:, :10])
        solver(corner, y.copy(), alphas[:3].copy(), 1e-3, *rest)
    except ModuleNotFoundError:
        return report(status="absent")
    release = "" if name == "regscale" else version(distribution)

    def run(tol):
        report(status="over", seconds=limit, version=release)
        faulthandler.dump_traceback_later(limit, exit=True)  # ends native code too
        start = time.perf_counter()
        coefs = solver(X, y, alphas, tol, *rest)
        seconds = time.perf_counter() - start
        faulthandler.cancel_dump_traceback_later()
        excess = 0 if coefs is None else (evaluate(X, y, alphas, coefs, *rest) - best) / best[0]
        if np.min(excess) < -ACCURACY / 100:
            raise RuntimeError(f"{name} beat the reference objective")
        return seconds, np.max(excess) <= ACCURACY

    seconds, accurate = run(tol)
    if tol is not None:
        while accurate and 10 * tol <= 1.01 * LOOSEST and run(10 * tol)[1]:
            tol *= 10
        while not accurate and tol > 1.01 * TIGHTEST:
            tol /= 10
            seconds, accurate = run(tol)
        if accurate and run(3 * tol)[1]:
            tol *= 3
    if not accurate:
        return report(status="inaccurate", version=release)
    times = [run(tol)[0] for _ in range(int(np.clip(1.5 / seconds, 3, 30)))]
    report(status="timed", seconds=min(times), tol=tol, version=release)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
