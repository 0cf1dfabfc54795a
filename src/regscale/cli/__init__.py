"""The command line: arguments and reports."""

from regscale.cli.entry import main

__all__ = ["main"]
