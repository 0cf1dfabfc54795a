"""A raw table and the user's choices: every decision that the command makes."""

from regscale import readers  # noqa: F401 (first, since it explains a pyarrow that cannot load)
