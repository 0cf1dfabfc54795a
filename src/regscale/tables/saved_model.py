"""Where the pickles of an earlier release look for this class."""

from regscale.study.model import SavedModel  # noqa: F401
