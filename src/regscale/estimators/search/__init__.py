"""A search over any estimator's parameter, extrapolated from subsamples."""

from regscale.estimators.search.estimator import ExtrapolatedSearchCV

__all__ = ["ExtrapolatedSearchCV"]
