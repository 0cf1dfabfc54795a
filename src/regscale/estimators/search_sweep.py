"""Where the pickles of an earlier release look for this class."""

from regscale.estimators.search.sweep import SearchSweep  # noqa: F401
