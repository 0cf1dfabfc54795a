"""``regscale sweep``: cross-validation at several training sizes."""

from argparse import Namespace

import numpy as np

from regscale.cli import describe
from regscale.cli.loading import load_training_set
from regscale.cli.output import Report, common_format, figure, paragraph, table
from regscale.cli.pictures import draw_sizes
from regscale.cli.training_set import TrainingSet
from regscale.data.dataset import Dataset
from regscale.runtime.warnings import warn
from regscale.scaling.sweeps import Sweep, sweep
from regscale.selection.folds import make_folds, union

_FIELDS = ("sizes", "alphas", "risk", "risk_se", "best_alpha", "exponent", "exponent_interval")


def run(arguments: Namespace) -> Report:
    """Measure the best alpha at each size."""
    data = load_training_set(arguments)
    sizes, splits = arguments.sizes, data.splits()
    if sizes and data.recipe.split:  # which may leave fewer rows to train on than plain folds
        sizes = _within_reach(data, sizes)
    result = sweep(
        data.X, data.y, sizes=sizes, repeats=arguments.repeats, **splits, **data.options()
    )
    if arguments.plot:
        draw_sizes(data, result)
    wording, metric = data.wording, data.metric
    unit, shown = common_format(result.risk.min())
    tuned = "size" if data.model.penalty.counts_columns else "alpha"
    restated = wording.label != metric.label
    rows = [["training rows", f"best {tuned}", wording.label * restated, metric.label + unit]]
    rows[0].append("standard error")
    for rows_at, alpha, risk, error in zip(
        result.sizes, result.best_alpha, result.risk, result.risk_se, strict=True
    ):
        best = risk.argmin()
        spread = "" if np.isnan(error[best]) else shown(error[best])
        cells = [wording.figure(risk[best]) * restated, shown(risk[best]), spread]
        rows.append([f"{rows_at:,}", figure(alpha), *cells])
    headline = paragraph(
        f"Predicting {data.modelled} from {result.sizes[-1]:,} training rows, tested "
        f"{describe.testing(data)}: {wording.phrase(result.risk[-1].min())}."
        f"{describe.base_rate(data)} The best there is "
        f"{describe.alpha_phrase(data, result.best_alpha[-1])}.{_trend(data, result)}"
    )
    fields = {name: getattr(result, name) for name in _FIELDS}
    lines = describe.sections(headline, table(rows, ">>>>>"))
    return describe.finish(
        data, fields, lines, describe.penalty_doubts(data, result.best_alpha[-1])
    )


def _within_reach(data: TrainingSet, sizes: list[int]) -> list[int]:
    validation = data.validation()
    assert isinstance(data.source, Dataset)
    folds = make_folds(
        data.source, validation.cv, validation.groups, validation.rng, data.arguments.repeats
    )
    most = min(folds.size(union(split.stripes)) for split in folds.splits)
    if not most < max(sizes) <= data.n_rows:
        return sizes
    warn(f"tested {describe.testing(data)}, the largest size is {most:,}; --shuffle allows more")
    return [min(size, most) for size in sizes]


def _trend(data: TrainingSet, result: Sweep) -> str:
    if not np.isfinite(result.exponent_interval).all():
        return ""
    low, high = result.exponent_interval
    return (
        f" It moves about as rows^{result.exponent:.2f} (90% interval {low:.2f} to {high:.2f})."
        + " For a size beyond these, use regscale forecast."
        * (not data.model.penalty.counts_columns)
    )
