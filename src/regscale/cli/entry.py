"""Running a command, and turning whatever stops it into one line and an exit status."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from regscale.cli.arguments import build_parser
from regscale.cli.output import Report, printable, to_json

BAD_INPUT = 2
INTERRUPTED = 130  # as a shell reports SIGINT
CLOSED_PIPE = 141  # and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``regscale`` with the given arguments, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output as it exits, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _tell("error", _explain(error))
        return BAD_INPUT
    return 0


def _run(argv: Sequence[str] | None) -> None:
    arguments = build_parser().parse_args(argv)
    # Commands load on demand, because pandas is slow to import.
    command = import_module(f"regscale.cli.{arguments.command}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        report: Report = command.run(arguments)
    doubts = list(dict.fromkeys([*report.warnings, *(str(entry.message) for entry in caught)]))
    if arguments.json:
        print(to_json({"format": 1, **report.fields, "warnings": doubts}))
    else:
        for line in report.lines:
            print(printable(line))
    sys.stdout.flush()
    for doubt in doubts:
        _tell("warning", doubt)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory ({error or 'no details'}); lower --memory, or use --stream or --drop"
    remedy = getattr(error, "flag", None)
    return f"{error}; give {remedy}" if remedy else str(error)


def _tell(kind: str, message: str) -> None:
    print(f"regscale: {kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
