"""``regscale theory``: the best prior strength for one coefficient, at each sample size."""

import math
from argparse import Namespace

import numpy as np

from regscale import plots, theory
from regscale.cli.output import Report, paragraph, table
from regscale.data.types import Floats
from regscale.study.outputs import check_outputs


def run(arguments: Namespace) -> Report:
    """Tabulate the best L2 and L1 strengths and their errors."""
    check_outputs({"--plot": arguments.plot})
    curves = _curves(arguments, np.array(arguments.n, dtype=np.float64))
    if arguments.plot:
        _draw(arguments)
    rows = [["n", "no penalty: error", "L2: strength", "error", "L1: strength", "error"]]
    for place, n in enumerate(arguments.n):
        at = {name: float(curve[place]) for name, curve in curves.items()}
        ordinary = ("unpenalised_risk", "l2_optimal_strength", "l2_optimal_risk")
        rows.append(
            [
                f"{n:,}",
                *(f"{at[name]:.4g}" for name in ordinary),
                _from_log(at["l1_log_strength"]),
                f"{at['l1_optimal_risk']:.4g}",
            ]
        )
    lines = paragraph(
        f"The best prior strength for a true coefficient of {arguments.theta:g}, estimated from n "
        f"observations with noise {arguments.sigma:g}, and the estimate's mean squared error. The "
        "L2 strength does not depend on n. The L1 strength falls exponentially once the "
        "coefficient stands clear of the noise."
        + (" The L1 estimate is clipped at zero." if arguments.positive else "")
    )
    given = {name: getattr(arguments, name) for name in ("theta", "sigma", "positive", "n")}
    return Report(given | curves, [*lines, "", *table(rows, ">>>>>>")])


def _curves(arguments: Namespace, n: Floats) -> dict[str, Floats]:
    theta, sigma, positive = arguments.theta, arguments.sigma, arguments.positive
    with np.errstate(over="ignore"):
        unpenalised = np.square(sigma) / n
    return {
        "unpenalised_risk": unpenalised,
        "l2_optimal_strength": np.full(len(n), theory.l2_optimal_strength(theta)),
        "l2_optimal_risk": theory.l2_optimal_risk(theta, sigma, n=n),
        "l1_optimal_strength": theory.l1_optimal_strength(theta, sigma, n=n, positive=positive),
        "l1_log_strength": theory.l1_optimal_strength(
            theta, sigma, n=n, positive=positive, log=True
        ),
        "l1_optimal_risk": theory.l1_optimal_risk(theta, sigma, n=n, positive=positive),
        "l1_asymptotic_strength": theory.l1_asymptotic_strength(
            theta, sigma, n=n, positive=positive
        ),
    }


def _from_log(logarithm: float) -> str:
    """Show a number that may be too small for a float."""
    if abs(logarithm) < 700 or math.isinf(logarithm):
        return f"{math.exp(logarithm):.4g}"
    power, fraction = divmod(logarithm / math.log(10), 1)
    return f"{10**fraction:.4g}e{power:+.0f}" if abs(power) < 1e9 else f"10^{power:.4g}"


def _draw(arguments: Namespace) -> None:
    low, high = min(arguments.n), max(arguments.n)
    n = np.geomspace(low, high, 200) if low < high else np.geomspace(1, 10 * high, 200)
    curves = _curves(arguments, n)
    figure, (left, right) = plots.new_figure(2)
    strengths = {kind: curves[f"{kind.lower()}_optimal_strength"] for kind in ("L2", "L1")}
    plain = curves["unpenalised_risk"]
    shares = {kind: curves[f"{kind.lower()}_optimal_risk"] / plain for kind in strengths}
    plots.draw_theory(n, strengths, ax=left)
    plots.draw_theory(n, shares, ylabel="error, relative to no penalty", ax=right)
    right.set_yscale("linear")
    plots.set_title(
        left, f"Best strength at theta = {arguments.theta:g}, sigma = {arguments.sigma:g}"
    )
    plots.set_title(right, "Error at the best strength")
    plots.save_figure(figure, arguments.plot)
