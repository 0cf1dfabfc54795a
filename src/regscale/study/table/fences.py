"""Fences for a table's target, its rows' sizes, and what a model of it predicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regscale.data.types import Floats, Mask
from regscale.encoding.columns import Column
from regscale.encoding.doubts import Tally
from regscale.encoding.fence import FEWEST_FENCED, Fence, learn_fences
from regscale.encoding.values import read_values, within_fence
from regscale.readers.cells import Cells
from regscale.selection.assessment import Predicted
from regscale.study.outcome import Outcome

_FAR_BEYOND = 5  # times as far from the median as any other target


@dataclass(frozen=True)
class SizeFence:
    """Holds a training row's exposure or weight, which alone could outweigh all the other rows."""

    column: Column
    largest_target: float  # a row beyond this is as large as it says

    @classmethod
    def learn(cls, role: str, column: Column, sizes: Floats, y: Floats) -> "SizeFence | None":
        """Return none for whole weights, since one pattern may well stand for most of the rows."""
        if len(sizes) < FEWEST_FENCED or (role == "weight" and not (sizes % 1).any()):
            return None
        median, largest = np.median(sizes), int(sizes.argmax())

        def reach(edge: float) -> float:  # farther for a heavy tail
            return edge * max(_FAR_BEYOND, edge / float(median))

        edge, second = float(sizes[largest]), float(np.delete(sizes, largest).max())
        edge = second if edge > reach(second) else edge
        usual = float(np.delete(y, largest).max()) if role == "exposure" else np.inf
        return cls(replace(column, fence=Fence(0, 0, edge, reach(edge))), usual)

    def hold(self, cells: Cells, sizes: Floats, y: Floats, tally: Tally) -> Floats:
        """Pull back the sizes that are beyond the fence."""
        return hold_unless(y > self.largest_target, self.column, cells, sizes, tally)

    def excludes(self, sizes: Floats) -> Mask:
        """Mark the sizes beyond the fence. After `hold`, those are the real ones."""
        assert self.column.fence
        return self.column.fence.excludes(sizes)


def hold_unless(
    is_real: Mask | bool, column: Column, cells: Cells, values: Floats, tally: Tally
) -> Floats:
    """Pull back the values beyond a column's fence, but for those known to be real."""
    held = within_fence(column, cells, np.where(is_real, np.nan, values), tally)
    return np.where(is_real, values, held)


def fence_target(outcome: Outcome, y: Floats, exposure: Floats | None) -> Fence | None:
    """Return a fence, on the scale of ``y``, that only a lone value far beyond all others crosses.

    A count is not lone if its exposure explains it.
    """
    fence = _lone_fence(y)
    if outcome.log_target:  # too many digits stand out in the amounts, too few in their logarithms
        amounts = _lone_fence(np.exp(y))
        fence = fence._replace(highest=min(fence.highest, float(np.log(amounts.highest))))
    if exposure is not None:
        rates = y / exposure
        if not (fence.excludes(y) & _lone_fence(rates).excludes(rates)).any():
            return None
    return fence


def _lone_fence(values: Floats) -> Fence:
    _, fence = learn_fences(values, lone=True)
    median = np.median(values)
    return fence.widened(*(median + _FAR_BEYOND * (np.array([fence.low, fence.high]) - median)))


def admit_real_extremes(
    target: Column, columns: Sequence[Column], cells: Mapping[str, Cells], y: Floats
) -> tuple[Column, list[Column]]:
    """Widen the fences to hold each row whose target and some other cell both stand out.

    A slip of the finger spoils one cell. A mansion is large and dear at once.
    """
    standing_out = learn_fences(y)[0].excludes(y)
    if not standing_out.any():
        return target, list(columns)
    real, widened = np.zeros(len(y), dtype=bool), []
    for column in columns:
        if column.fence:
            x = read_values(column, cells[column.name], Tally())
            if (known := ~np.isnan(x)).any():
                both = standing_out & _stands_out(x, x[known])
                column, real = _admitting(column, x[both]), real | both
        widened.append(column)
    return _admitting(target, y[real]), widened


def _stands_out(x: Floats, known: Floats) -> Mask:
    """Mark the values far from the bulk, or the one that keeps its column from being constant."""
    unusual = np.abs(x - np.median(known)) > 0
    return unusual if unusual.sum() == 1 else learn_fences(known)[0].excludes(x)


def _admitting(column: Column, values: Floats) -> Column:
    if column.fence is None or not len(values):
        return column
    return replace(column, fence=column.fence.widened(values.min(), values.max()))


def smearing_factor(held_out: Predicted) -> float:
    """Return what turns ``exp`` of a predicted logarithm into a mean: Duan's smearing estimate.

    It is a mean of ``exp`` of the residuals, which one wild row could multiply. So a lone residual
    is held, and so is one of a prediction below every target.
    """
    residuals = held_out.rows.y - held_out.eta
    fence = learn_fences(residuals, lone=True)[0]
    is_wild = held_out.eta < held_out.rows.y.min()
    residuals = np.where(is_wild, np.minimum(residuals, fence.high), fence.hold(residuals))
    return float(np.exp(residuals) @ held_out.rows.shares())


def with_ceiling(outcome: Outcome, y: Floats, exposure: Floats | None) -> Outcome:
    """Give a model that predicts ``exp(eta)`` a ceiling far above every training target.

    Such a model turns a cell that is merely unusual into a prediction of any size at all.
    """
    if not outcome.is_exponential:
        return outcome
    amounts = np.exp(y) if outcome.log_target else y if exposure is None else y / exposure
    fence = _lone_fence(amounts)
    if fence.high <= 0:
        return outcome
    return replace(outcome, ceiling=(float(np.log(fence.high)), float(np.log(fence.highest))))
