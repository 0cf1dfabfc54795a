"""``regscale fit``: choose alpha, fit on every row and save the model."""

from argparse import Namespace
from collections.abc import Callable

import numpy as np

import regscale
from regscale import plots
from regscale.cli import describe
from regscale.cli.output import Report, figure, paragraph, table
from regscale.cli.problem import Problem, load_problem
from regscale.data.types import Floats
from regscale.models import paths
from regscale.selection.cross_validation import CrossValidation, cv_path
from regscale.tables.model_file import TableModel, save_model

_PATHS: dict[str, Callable[..., paths.Path]] = {
    "lasso": paths.lasso_path,
    "ridge": paths.ridge_path,
    "elastic_net": paths.enet_path,
    "huber": paths.huber_path,
}
_SHOWN = 10
_TOL = 1e-8  # tighter than choosing alpha needs, since these coefficients are kept


def run(arguments: Namespace) -> Report:
    """Fit at --alpha, or at the alpha that cross-validation prefers."""
    problem = load_problem(arguments)
    tested = None
    if arguments.alpha is None or arguments.plot:
        tested = cv_path(problem.X, problem.y, **problem.splits(), **problem.options())
    chosen = tested if arguments.alpha is None else None
    alpha = arguments.alpha if chosen is None else chosen.alpha
    path = _solve(problem, np.array([alpha]))
    coefs, intercept = path.coefs[0], float(path.intercepts[0])
    names = [name for column in problem.plan.columns for name in column.outputs()]
    if tested and arguments.plot:
        _draw(problem, tested, alpha, names)

    training = {
        "version": regscale.__version__,
        "rows": problem.n_rows,
        "model": arguments.model,
        "alpha": alpha,
        "l1_ratio": problem.l1_ratio,
        "standardize": arguments.standardize,
    }
    plan = problem.plan
    save_model(
        TableModel(plan.target.name, plan.columns, coefs, intercept, training), arguments.out
    )

    risk = None if chosen is None else float(chosen.risk.min())
    same_fields, same_lines = describe.equivalents(problem, alpha, problem.n_rows)
    fields = {"alpha": alpha, "risk": risk, "intercept": intercept, "names": names, "coefs": coefs}
    lines = paragraph(f"Saved {arguments.out} with {describe.alpha_phrase(problem, alpha)}.")
    if risk is not None:
        lines += paragraph(
            f"Tested {describe.testing(problem)}, that alpha has the least mean squared error: "
            f"{figure(risk, 4)}. Its root is {figure(risk**0.5)}, against a standard deviation of "
            f"{figure(problem.spreads()[-1])} for {plan.target.name}."
        )
    lines += ["", *same_lines, "", *_largest(problem, coefs, names)]
    return describe.finish(problem, fields | same_fields, lines)


def _solve(problem: Problem, alphas: Floats) -> paths.Path:
    options = problem.options()
    shared = {name: options[name] for name in ("l1_ratio", "standardize") if name in options}
    return _PATHS[options["model"]](problem.X, problem.y, alphas=alphas, tol=_TOL, **shared)


def _largest(problem: Problem, coefs: Floats, names: list[str]) -> list[str]:
    effects = coefs * problem.spreads()[:-1]
    used = np.count_nonzero(coefs)
    if used == 0:
        return ["Every coefficient is zero, so the model predicts a constant."]
    rows = [["column", "per unit", "per standard deviation"]]
    for j in np.argsort(-np.abs(effects), kind="stable")[: min(used, _SHOWN)]:
        rows.append([names[j][:50], figure(coefs[j]), figure(effects[j])])
    title = f"{used:,} of {len(coefs):,} coefficients are not zero. The largest:"
    return [title, *table(rows, "<>>")]


def _draw(problem: Problem, tested: CrossValidation, alpha: float, names: list[str]) -> None:
    picture, (by_alpha, coefficients) = plots.new_figure(2)
    tested.plot(by_alpha)
    path = _solve(problem, tested.alphas)
    plots.draw_paths(path.alphas, path.coefs * problem.spreads()[:-1], names=names, ax=coefficients)
    plots.set_title(by_alpha, f"Error in predicting {problem.plan.target.name}")
    plots.set_title(coefficients, "Coefficients, per standard deviation")
    for ax in by_alpha, coefficients:
        ax.axvline(alpha, color="0.3", ls="--", lw=1)
    plots.save_figure(picture, problem.arguments.plot)
