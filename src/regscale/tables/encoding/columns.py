"""Where the pickles of an earlier release look for this class."""

from regscale.encoding.columns import Column  # noqa: F401
