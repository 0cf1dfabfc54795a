"""Where the pickles of an earlier release look for this class."""

from regscale.scaling.forecast.result import Forecast  # noqa: F401
