"""Where the pickles of an earlier release look for this class."""

from regscale.study.outcome import Outcome  # noqa: F401
