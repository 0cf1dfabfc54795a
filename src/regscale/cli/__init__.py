"""The command line: flags in, text out."""

from regscale.cli import interrupts  # noqa: F401
from regscale.cli.entry import main

__all__ = ["main"]
