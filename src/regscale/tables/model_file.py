"""Where the pickles of an earlier release look for this class."""

from regscale.study.model_file import TableModel  # noqa: F401
