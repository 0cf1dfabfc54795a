"""``regscale sweep``: cross-validation at several training sizes."""

from argparse import Namespace

import numpy as np

from regscale.cli import describe
from regscale.cli.output import Report, common_format, figure, paragraph, table
from regscale.cli.pictures import draw_sizes
from regscale.cli.training_set import load_training_set
from regscale.scaling.sweeps import Sweep, sweep

_FIELDS = ("sizes", "alphas", "risk", "risk_se", "best_alpha", "exponent", "exponent_interval")


def run(arguments: Namespace) -> Report:
    """Measure the best alpha at each size."""
    data = load_training_set(arguments)
    result = sweep(
        data.X,
        data.y,
        sizes=arguments.sizes,
        repeats=arguments.repeats,
        **data.splits(),
        **data.options(),
    )
    if arguments.plot:
        draw_sizes(data, result)
    unit, shown = common_format(result.risk.min())
    rows = [["training rows", "best alpha", f"mean squared error{unit}", "standard error"]]
    for rows_at, alpha, risk, error in zip(
        result.sizes, result.best_alpha, result.risk, result.risk_se, strict=True
    ):
        best = risk.argmin()
        spread = "" if np.isnan(error[best]) else shown(error[best])
        rows.append([f"{rows_at:,}", figure(alpha), shown(risk[best]), spread])
    lines = [
        *paragraph(
            f"The best for {result.sizes[-1]:,} training rows is "
            f"{describe.alpha_phrase(data, result.best_alpha[-1])}, tested "
            f"{describe.testing(data)}.{_trend(result)}"
        ),
        "",
        *table(rows, ">>>>"),
    ]
    return describe.finish(data, {name: getattr(result, name) for name in _FIELDS}, lines)


def _trend(result: Sweep) -> str:
    if not np.isfinite(result.exponent_interval).all():
        return ""
    low, high = result.exponent_interval
    return (
        f" It moves about as rows^{result.exponent:.2f} (90% interval {low:.2f} to {high:.2f}). "
        "For a size beyond these, use regscale forecast."
    )
