"""Where the pickles of an earlier release look for this class."""

from regscale.models.paths import Path  # noqa: F401
