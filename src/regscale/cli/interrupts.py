"""Ctrl-C while the command starts. It is imported first, so it must load quickly."""

import os
import signal
import sys


def _is_command() -> bool:
    """Tell ``regscale`` and ``python -m regscale`` from a program that imports the library."""
    place = len(sys.orig_argv) - len(sys.argv)  # of the script or module, after Python's options
    program = sys.orig_argv[place] if 0 < place < len(sys.orig_argv) else ""
    return os.path.basename(program) in ("regscale", "regscale.exe", "-mregscale")


def _exit_at_once(number: int, frame: object) -> None:
    # An import can swallow KeyboardInterrupt, print it, or turn it into another error. There is
    # nothing to clean up yet.
    os._exit(128 + number)


def finish_starting() -> None:
    """Have Ctrl-C raise KeyboardInterrupt again, so that the work can clean up after itself."""
    if signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit_at_once)
