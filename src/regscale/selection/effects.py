"""How much each column matters to a fit, and how surely."""

from dataclasses import replace

import numpy as np

from regscale.data.centring import column_statistics, weighted_mean
from regscale.data.source import Source
from regscale.data.stream import RowStream
from regscale.data.summary import Summary, total_moments
from regscale.data.types import Floats
from regscale.models.model import Model
from regscale.models.streams import stream_solver
from regscale.selection.scoring import Scorer, Validation

HALF_SAMPLES = 20
_FAINT = 0.05  # of the noise in a correlation: a threshold that stops one idle column in 25
_LOPSIDED = 100


def standard_deviations(source: Source | RowStream) -> Floats:
    """Return that of each column, and last that of y."""
    if isinstance(source, RowStream):
        return np.asarray(np.sqrt([*source.variance, source.target_variance]))
    if isinstance(source, Summary):
        return np.sqrt(total_moments(source).second_moments(centred=True).diagonal())
    shares = source.shares()
    target = shares @ (source.y - weighted_mean(source.y, shares)) ** 2
    return np.sqrt(np.append(column_statistics(source).variance, target))


def selection_frequencies(
    source: Source | RowStream, model: Model, alpha: float, validation: Validation
) -> Floats:
    """Return the share of random halves of the rows on which each column has a coefficient.

    Halves vary about the whole sample as much as bootstrap samples do, so alpha stays as it is.
    """
    if isinstance(source, RowStream):
        dealt = [validation.rng.permutation(source.n_cells) for _ in range(HALF_SAMPLES // 2)]
        halves = [tuple(half) for cells in dealt for half in cells.reshape(2, -1).tolist()]
        fits = stream_solver(source, model).fit_splits(halves, np.array([alpha]))
    else:
        scorer = Scorer(source, model.loss, replace(validation, cv=2), 1, HALF_SAMPLES // 2)
        fits = [fit for _, fit in scorer.fold_fits(model, np.array([alpha]))]
    used = [fit.coefs.reshape(-1, source.n_columns).any(axis=0) for fit in fits]
    return np.asarray(np.mean(used, axis=0))


def is_ridge_in_effect(model: Model, alpha: float, n_rows: int, deviations: Floats) -> bool:
    """Say whether the units of y leave the L1 part of a mixed penalty with nothing to do.

    That part is set against correlations, which grow with y's units. The L2 part is not.
    """
    ratio, target = model.penalty.l1_ratio, deviations[-1]
    if not (0 < ratio < 1 and alpha > 0 and model.loss.is_of_residuals):
        return False
    column = 1.0 if model.penalty.standardize else np.median(deviations[:-1])
    is_faint = alpha * ratio < _FAINT * column * target / np.sqrt(n_rows)
    return bool(is_faint and (1 - ratio) * target > _LOPSIDED * ratio * column)
