"""The learning curve of a model whose curves and pairs grow with the rows."""

from collections.abc import Callable, Iterator

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.scaling.forecast.by_sweep import SIZES, MeasuredValley, power_laws, repeats_for
from regscale.scaling.forecast.curves import TINY
from regscale.scaling.forecast.source import SCENARIOS, Source, Valley, normal_errors
from regscale.scaling.sweeps import searches_by_size
from regscale.selection.comparison import null_trial
from regscale.selection.term_search import CLEAR_GAIN, TermSearch, Tuned
from regscale.terms import AUTO, KINDS

# Where a line is as good today, terms pay later in about half of the tuning tables, and hardly
# ever if the line explains less than this share of the risk.
_CLEAR_SIGNAL = 0.2
_PROMISING = 0.3  # standard errors by which pairs lead today, for twice the rows to choose them


class GrowingTerms(Source):
    """A power law through a sweep, mixed with the straight line's own curve.

    A simulation would freeze the terms at the pilot's, and a power law overrates a model that is
    right already. So the power law has as large a share of the scenarios as terms are likely to
    matter. ``line`` makes the line's curve, if that is needed and there is one.
    """

    def __init__(
        self, search: TermSearch, wanted: str, line: Callable[[], Source] | None, today: int
    ) -> None:
        chosen, straight = search.choose(wanted), search.tune(KINDS[0])
        kind = KINDS[-1] if wanted == AUTO else wanted
        richest = search.tune(kind) if chosen.words is None else chosen
        lead = richest.held_out.gain_over(straight.held_out)
        explained = 1 - straight.trial.risk / (null_trial(search.line).risk + TINY)
        prior = np.clip(explained / _CLEAR_SIGNAL, 0, 1) / 2
        self.share = float(np.interp(lead, [0, CLEAR_GAIN], [prior, 1])) if line else 1.0

        sizes, fold_risk = _measure(search, richest, wanted == AUTO)
        n_rows = search.data.n_rows
        self.laws = power_laws(sizes, fold_risk, n_rows, repeats_for(n_rows), today)
        self._line = line() if line and self.share < 1 else self.laws
        self._from_laws = normal_errors(3).argsort().argsort() < self.share * SCENARIOS
        main = self.laws if not chosen.is_line or self.share > 0.5 else self._line
        level = self._line if chosen.is_line else self.laws
        self.n_today, self.method, self.measured = today, main.method, level.measured
        self.risk_today, self.error = level.risk_today, level.error

        grows = not chosen.is_line or lead > _PROMISING
        self._now, self._later = chosen, search.tune(kind) if grows else chosen
        self._search, self.is_line = search, chosen.is_line  # today

    def changes(self, size: float) -> Floats:
        """Return the log of the best risk over today's: the estimate, and then each scenario's."""
        laws, line = self.laws.changes(size), self._line.changes(size)
        estimate = self.share * laws[0] + (1 - self.share) * line[0]
        return np.append(estimate, np.where(self._from_laws, laws[1:], line[1:]))

    def valley(self, size: float) -> Valley | None:
        """Return the risk against alpha, for the terms that suit so many rows."""
        tuned = self._later if size >= 2 * self.n_today else self._now
        if tuned.is_line and (found := self._line.valley(size)):
            return found
        assert tuned.path is not None
        penalty, rows = self._search.model.penalty, self.measured[0, -1]
        path = MeasuredValley(
            rows, tuned.path.alphas, tuned.path.risk, penalty, penalty.size_exponent
        )
        return path.moved(self, size)._replace(terms=tuned.label)

    def doubts(self) -> Iterator[str]:
        """Give each reason not to rely on the curve."""
        return self._line.doubts() if self.is_line else iter(())

    def warn_of_fits(self) -> None:
        """Warn of the fits made since the last call that did not converge."""
        self._line.warn_of_fits()


def _measure(search: TermSearch, richest: Tuned, may_be_line: bool) -> tuple[Indices, Floats]:
    """Return halving sizes, and the risks of shape (split, size) of the best kind at each."""
    sizes, searches = searches_by_size(search, None, repeats_for(search.data.n_rows), SIZES)
    risks = []
    for each in searches:
        tuned = each.tune(richest.kind)
        rivals = [each.with_words(tuned) if richest.words else tuned]
        rivals += [each.tune(KINDS[0])] * may_be_line
        risks.append(min(rivals, key=lambda rival: rival.trial.risk).trial.fold_risk)
    return sizes, np.transpose(risks)
