"""From cells to columns of numbers."""

from regscale import readers  # noqa: F401 (first, since it explains a pyarrow that cannot load)
