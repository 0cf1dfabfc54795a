"""Race the lasso path against its peers at equal accuracy, on one thread.

``--race`` chooses the loss or the penalty. ``--write`` replaces that race's
table in docs/performance.md.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from glm_solvers import GLM_SOLVERS, glm_objectives
from path_solvers import SOLVERS
from scipy import sparse
from workloads import (
    BLOCK_WORKLOADS,
    COX_WORKLOADS,
    EVERY_WORKLOAD,
    GLM_WORKLOADS,
    TWEEDIE_WORKLOADS,
    WORKLOADS,
    load,
)

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
PRODUCT, PRODUCT_ALLOWANCE = "X.T @ X", 1.3
PEERS = [name for name in SOLVERS | GLM_SOLVERS if name not in ("regscale", PRODUCT)]
RACES = {
    "lasso": (SOLVERS, WORKLOADS),
    "families": (GLM_SOLVERS, GLM_WORKLOADS),
    "blocks": (("regscale", "adelie"), BLOCK_WORKLOADS),
    "cox": (("regscale", "glmnet", "adelie"), COX_WORKLOADS),
    "tweedie": (("regscale", "glum"), TWEEDIE_WORKLOADS),
}


def applies(solver, workload):
    X, (n, p) = workload.X, workload.X.shape
    if (
        workload.family == "multinomial" and not workload.width
    ):  # adelie has only the grouped penalty
        return solver in ("regscale", "glmnet")
    if solver == PRODUCT:
        return n >= 100 * p
    if solver == "adelie, Gram":
        return n >= p and not sparse.issparse(X)
    return solver != "lars_path" or not sparse.issparse(X)


def save(workload, folder):
    X, y, alphas = workload.X, workload.y, workload.alphas
    family, offset, width = workload.family, workload.offset, workload.width
    solutions = GLM_SOLVERS["regscale"][0](X, y, alphas, 1e-8, family, offset, width)
    best = glm_objectives(X, y, alphas, solutions, family, offset, width)
    arrays = {"X": None if sparse.issparse(X) else X, "offset": offset}
    arrays = {name: array for name, array in arrays.items() if array is not None}
    np.savez(
        folder / "arrays.npz", y=y, alphas=alphas, best=best, family=family, width=width, **arrays
    )
    if sparse.issparse(X):
        sparse.save_npz(folder / "X.npz", X, compressed=False)


def time_solver(python, solver, folder, limit):
    command = [python, HERE / "path_solvers.py", solver, folder, str(limit)]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode and "Timeout (" not in done.stderr:
        print(done.stderr, file=sys.stderr)
        return {"status": "failed"}
    return json.loads(re.findall(r'\{"status.*\}', done.stdout)[-1])


def race(name, solvers, pythons):
    workload, results = load(name), {}
    with tempfile.TemporaryDirectory() as folder:
        save(workload, Path(folder))
        for solver in (solver for solver in solvers if applies(solver, workload)):
            # A run far slower than the best peer so far cannot change the ratio, so it is cut off.
            times = [results[p]["seconds"] for p in PEERS if "tol" in results.get(p, {})]
            limit = float(f"{np.clip(4 * min(times, default=np.inf), 0.5, 20):.1g}")
            results[solver] = time_solver(pythons(solver), solver, folder, limit)
            print(name, solver, results[solver], file=sys.stderr)
    return results


def mark(results):
    """Return the name and the time of what we are compared with."""
    timed = {name: one["seconds"] for name, one in results.items() if one["status"] == "timed"}
    marks = [(seconds, name) for name, seconds in timed.items() if name in PEERS]
    if PRODUCT in timed:
        marks = [(PRODUCT_ALLOWANCE * timed[PRODUCT], f"{PRODUCT_ALLOWANCE} x `{PRODUCT}`")]
    # A peer that was cut off took at least that long, so the ratio is then a lower bound.
    cut = [
        (one["seconds"], f"> {name}")
        for name, one in results.items()
        if one["status"] == "over" and name in PEERS
    ]
    if not marks + cut:
        raise SystemExit("no peer gave a time; install them with the bench extra")
    return min(marks or cut)[::-1]


def cell(result):
    if result is None:
        return "n/a"
    if "seconds" not in result:
        return result["status"]
    milliseconds = float(f"{1000 * result['seconds']:.3g}")
    return ("> " if result["status"] == "over" else "") + f"{milliseconds:g}"


def table(races, ratios, solvers):
    rows = [["Workload", *solvers, "Mark", "Speed-up"], ["---"] + ["--:"] * (len(solvers) + 2)]
    for name, results in races.items():
        label, seconds = mark(results)
        label += f" = {1000 * seconds:.3g}" if PRODUCT in label else ""
        rows.append([name, *(cell(results.get(s)) for s in solvers), label, f"{ratios[name]:.1f}x"])
    versions = {
        f"{(SOLVERS | GLM_SOLVERS)[solver][1]} {result['version']}"
        for results in races.values()
        for solver, result in results.items()
        if solver in PEERS and result.get("version")
    }
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in rows)
        + f"\n\nGeometric mean of the speed-ups: **{geometric_mean(ratios.values()):.1f}x**."
        + f" Peers: {', '.join(sorted(versions))}.\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--race", choices=RACES, default="lasso")
    parser.add_argument("--workloads", nargs="+", choices=EVERY_WORKLOAD)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--peer-python", default=sys.executable, help="interpreter for the peers")
    parser.add_argument("--adelie-python", help="interpreter for adelie, which needs NumPy 1")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    def pythons(solver):
        if solver.startswith("adelie") and arguments.adelie_python:
            return arguments.adelie_python
        return arguments.peer_python if solver in PEERS else sys.executable

    offered, workloads = RACES[arguments.race]
    solvers = [name for name in ("regscale", PRODUCT, *arguments.peers) if name in offered]
    races = {name: race(name, solvers, pythons) for name in arguments.workloads or workloads}
    ratios = {name: mark(one)[1] / one["regscale"]["seconds"] for name, one in races.items()}
    text = table(races, ratios, [name for name in solvers if name != PRODUCT])
    print(text)
    if arguments.write:
        tag = f"{arguments.race} race"
        block = re.compile(f"(?<=<!-- {tag} -->\n).*(?=<!-- /{tag} -->)", re.DOTALL)
        PAGE.write_text(block.sub(lambda _: text, PAGE.read_text()))


if __name__ == "__main__":
    main()
