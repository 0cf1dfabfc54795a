"""``regscale sweep``: cross-validation at several training sizes."""

from argparse import Namespace

import numpy as np

from regscale import plots
from regscale.cli import describe
from regscale.cli.flags import study_of
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import common_format, figure
from regscale.study.pictures import plan_figure, sizes_figure
from regscale.study.sizes import TableSweep

_FIELDS = ("sizes", "alphas", "risk", "risk_se", "best_alpha", "exponent", "exponent_interval")


def run(arguments: Namespace) -> Report:
    """Measure the best alpha at each size."""
    result = study_of(arguments).sweep(sizes=arguments.sizes, repeats=arguments.repeats)
    if arguments.plot:
        draw = plan_figure if result.facts.estimator else sizes_figure
        plots.save_figure(draw(result), arguments.plot)
    data = result.facts
    wording, metric = data.wording, data.metric
    unit, shown = common_format(result.risk.min())
    tuned = "size" if data.model.penalty.counts_columns else "alpha"
    has_alpha = not data.estimator
    restated = wording.label != metric.label
    rows = [
        [
            "training rows",
            f"best {tuned}" * has_alpha,
            wording.label * restated,
            metric.label + unit,
        ]
    ]
    rows[0].append("standard error")
    for rows_at, alpha, risk, error in zip(
        result.sizes, result.best_alpha, result.risk, result.risk_se, strict=True
    ):
        best = risk.argmin()
        spread = "" if np.isnan(error[best]) else shown(error[best])
        cells = [wording.figure(risk[best]) * restated, shown(risk[best]), spread]
        rows.append([f"{rows_at:,}", figure(alpha) if has_alpha else "", *cells])
    best_there = f"The best there is {data.alpha_phrase(result.best_alpha[-1])}.{_trend(result)}"
    best_there = best_there if has_alpha else f"That is for {data.estimator}."
    headline = paragraph(
        f"Predicting {data.modelled} from {result.sizes[-1]:,} training rows, tested "
        f"{data.testing}: {wording.phrase(result.risk[-1].min())}."
        f"{describe.base_rate(data)} {best_there}"
    )
    fields = {name: getattr(result, name) for name in _FIELDS}
    lines = describe.sections(headline, table(rows, ">>>>>"))
    return describe.finish(data, fields, lines, arguments.verbose)


def _trend(result: TableSweep) -> str:
    if not np.isfinite(result.exponent_interval).all():
        return ""
    low, high = result.exponent_interval
    return (
        f" It moves about as rows^{result.exponent:.2f} (90% interval {low:.2f} to {high:.2f})."
        + " For a size beyond these, use regscale forecast."
        * (not result.facts.model.penalty.counts_columns)
    )
