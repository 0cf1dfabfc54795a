"""Where the pickles of an earlier release look for this class."""

from regscale.encoding.encoder import TableEncoder  # noqa: F401
