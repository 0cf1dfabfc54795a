"""``regscale fit``: choose alpha, fit on every row and save the model."""

from argparse import Namespace
from collections.abc import Callable

import numpy as np

import regscale
from regscale import plots
from regscale.cli import describe
from regscale.cli.output import Report, figure, paragraph, table
from regscale.cli.training_set import TrainingSet, load_training_set
from regscale.data.types import Floats
from regscale.models import paths
from regscale.selection.cross_validation import CrossValidation, cv_path
from regscale.tables.model_file import TableModel, save_model
from regscale.tables.ties import break_ties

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
    data = load_training_set(arguments)
    tested = None
    if arguments.alpha is None or arguments.plot:
        tested = cv_path(data.X, data.y, **data.splits(), **data.options())
    chosen = tested if arguments.alpha is None else None
    alpha = arguments.alpha if chosen is None else chosen.alpha
    path = _solve(data, np.array([alpha]))
    coefs, intercept = path.coefs[0], float(path.intercepts[0])
    if data.l1_ratio == 1:
        coefs = break_ties(data.recipe.columns, coefs, data.audit.signatures)
    names = [name for column in data.recipe.columns for name in column.outputs()]
    if tested and arguments.plot:
        _draw(data, tested, alpha, names)

    training = {
        "version": regscale.__version__,
        "rows": data.n_rows,
        "model": arguments.model,
        "alpha": alpha,
        "l1_ratio": data.l1_ratio,
        "standardize": arguments.standardize,
    }
    recipe = data.recipe
    save_model(
        TableModel(recipe.target.name, recipe.columns, coefs, intercept, training), arguments.out
    )

    risk = None if chosen is None else float(chosen.risk.min())
    same_fields, same_lines = describe.equivalents(data, alpha, data.n_rows)
    fields = {"alpha": alpha, "risk": risk, "intercept": intercept, "names": names, "coefs": coefs}
    lines = paragraph(f"Saved {arguments.out} with {describe.alpha_phrase(data, alpha)}.")
    if risk is not None:
        lines += paragraph(
            f"Tested {describe.testing(data)}, that alpha has the least mean squared error: "
            f"{figure(risk, 4)}. Its root is {figure(risk**0.5)}, against a standard deviation of "
            f"{figure(data.spreads[-1])} for {recipe.target.name}."
        )
    lines += ["", *same_lines, "", *_largest(data, coefs, names)]
    return describe.finish(data, fields | same_fields, lines)


def _solve(data: TrainingSet, alphas: Floats) -> paths.Path:
    options = data.options()
    shared = {name: options[name] for name in ("l1_ratio", "standardize") if name in options}
    return _PATHS[options["model"]](data.X, data.y, alphas=alphas, tol=_TOL, **shared)


def _largest(data: TrainingSet, coefs: Floats, names: list[str]) -> list[str]:
    effects = coefs * data.spreads[:-1]
    used = np.count_nonzero(coefs)
    if used == 0:
        return ["Every coefficient is zero, so the model predicts a constant."]
    rows = [["column", "per unit", "per standard deviation"]]
    for j in np.argsort(-np.abs(effects), kind="stable")[: min(used, _SHOWN)]:
        rows.append([names[j][:50], figure(coefs[j]), figure(effects[j])])
    title = f"{used:,} of {len(coefs):,} coefficients are not zero. The largest:"
    return [title, *table(rows, "<>>")]


def _draw(data: TrainingSet, tested: CrossValidation, alpha: float, names: list[str]) -> None:
    picture, (by_alpha, coefficients) = plots.new_figure(2)
    tested.plot(by_alpha)
    path = _solve(data, tested.alphas)
    plots.draw_paths(path.alphas, path.coefs * data.spreads[:-1], names=names, ax=coefficients)
    plots.set_title(by_alpha, f"Error in predicting {data.recipe.target.name}")
    plots.set_title(coefficients, "Coefficients, per standard deviation")
    for ax in by_alpha, coefficients:
        ax.axvline(alpha, color="0.3", ls="--", lw=1)
    plots.save_figure(picture, data.arguments.plot)
