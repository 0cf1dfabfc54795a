"""A lasso path over all curves and pairs, by column generation.

At each falling alpha, the candidates whose gradient is beyond the penalty join the fit, and the
terms whose coefficient is zero leave it. So the terms grow as far as the rows support them.
"""

from dataclasses import replace

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices
from regscale.models.model import Model
from regscale.models.prediction import linear_predictors
from regscale.solvers.options import Fit, Start
from regscale.terms.candidates import Candidates
from regscale.terms.design import TermDesign
from regscale.terms.ramps import Terms, as_solved

STRIDE = 0.7  # of one alpha to the last
# A step admits a share of the terms so far, within limits: most of any more would leave again.
_GROWTH, _ADMITTED = 0.7, (30, 200)
_FEWEST_OF_A_KIND = 3
_TOL = 1e-3


def with_terms(rows: Dataset, terms: Terms) -> Dataset:
    """Return the rows with a column for each term after their own."""
    return replace(rows, X=terms.append_to(rows.X), columns=None)


def penalising(model: Model, n_columns: int, terms: Terms) -> Model:
    """Return the model for `with_terms`. A term's penalty is always per standard deviation.

    Every ramp rises, and some ramp spans each two neighbouring knots. So giving them the sign of
    their column allows exactly the curves that keep its direction.
    """
    weights = np.array([terms.weight, terms.weight**2])
    return model.with_options(
        penalty=model.penalty.extended(n_columns, weights, terms.columns[:, 0])
    )


class TermPath:
    """The last solution on some training rows: a `fit` to their columns and to ``terms``."""

    def __init__(
        self, data: Dataset, lasso: Model, sources: Indices, pairs: bool, most_terms: int
    ) -> None:
        self._data = replace(data, X=as_solved(data.X), columns=None)
        self._design = TermDesign(self._data, most_terms, lasso.loss.uses_moments)
        self._lasso, self._most = lasso.with_options(tol=_TOL), most_terms
        solver = lasso.solver(self._design.measured, 1)
        self.terms, self._chosen = Terms.none(), np.empty(0, np.intp)
        self._adopt(solver.fit(solver.grid(1)))
        self._candidates = Candidates(self._data, sources, self._gradient, pairs, lasso.penalty)
        self._levels: Floats | None = self._candidates.entry_levels(self._gradient)
        self.top = max(solver.entry_penalty, self._levels.max(initial=0)) or 1.0  # a term enters

    @property
    def fit(self) -> Fit:
        """The solution, for columns that are not centred."""
        centred = self._centred
        return replace(centred, intercepts=centred.intercepts - centred.coefs @ self._design.mean)

    @property
    def is_full(self) -> bool:
        """Whether there is no room for more terms."""
        return len(self.terms) >= 0.9 * self._most

    def step(self, alpha: float) -> None:
        """Move on to a smaller alpha."""
        p, entering, coefs = self._data.n_columns, self._entering(alpha), self._centred.coefs[0]
        self._design.add(self._candidates.terms[entering])
        chosen, zeros = (
            np.append(self._chosen, entering),
            np.zeros((*coefs.shape[:-1], len(entering))),
        )
        start = Start(np.append(coefs, zeros, axis=-1), self._centred.intercepts[0])
        model = penalising(self._lasso, p, terms := self._candidates.terms[chosen])
        fit = model.fit(self._design.measured, np.array([alpha]), start)
        order = self._design.keep(fit.used_columns()[p:])
        self._chosen, self.terms, self._levels = chosen[order], terms[order], None
        self._adopt(replace(fit, coefs=fit.coefs[..., np.r_[:p, p + order]]))

    def _entering(self, alpha: float) -> Indices:
        """Choose the strongest violators. Those of one pair of columns are much alike."""
        fewest, most = _ADMITTED
        room = min(fewest + int(_GROWTH * len(self.terms)), most, self._most - len(self.terms))
        levels = self._levels
        if levels is None:
            levels = self._candidates.entry_levels(self._gradient)
        levels[self._chosen] = 0
        best = np.flatnonzero(levels > alpha)
        if len(best) > 20 * room:
            best = best[np.argpartition(-levels[best], 20 * room)[: 20 * room]]
        best = best[np.argsort(-levels[best], kind="stable")]
        kinds = self._candidates.terms[best].columns @ np.array([self._data.n_columns, 1], np.int64)
        order, rank = np.argsort(kinds, kind="stable"), np.empty(len(best), np.intp)
        rank[order] = np.arange(len(best)) - np.searchsorted(kinds[order], kinds[order])
        share = room // max(len(np.unique(kinds)), 1)
        return np.asarray(best[rank < max(_FEWEST_OF_A_KIND, share)][:room])

    def _adopt(self, fit: Fit) -> None:
        """Keep a fit to the centred design, and the loss's gradient there."""
        rows = self._design.rows
        kernel = self._lasso.loss.kernel(rows)
        if fit.scales is not None:
            kernel.scale = fit.scales[0]
        eta = linear_predictors(rows.X, fit.coefs, fit.intercepts, rows.offset)[0]
        self._gradient: Floats = kernel.derivatives(np.atleast_2d(eta))[1] * rows.shares()
        self._centred = fit
