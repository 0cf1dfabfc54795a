"""Running a command, and turning whatever stops it into one line and an exit status."""

import atexit
import errno
import gc
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from regscale.cli.interrupts import finish_starting
from regscale.cli.output import Report, printable, to_json
from regscale.runtime.spelling import spelled_as_flags

BAD_INPUT = 2
INTERRUPTED = 130  # as a shell reports SIGINT
CLOSED_PIPE = 141  # and SIGPIPE
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``regscale`` with the given arguments, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _cleaning_up_if_terminated(), _collecting_seldom():
            _run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        if isinstance(error, OSError):
            _abandon_stuck_output()
        if _is_closed_pipe(error):
            return CLOSED_PIPE
        _tell("error", _explain(error))
        return BAD_INPUT
    return 0


@contextmanager
def _cleaning_up_if_terminated() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exit that removes temporary files on its way."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    for number in numbers:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Spare the searches of imported modules for garbage, which take a tenth of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _without_logs() -> Iterator[None]:
    """Keep Dask from logging, with tracebacks, the faults that the command reports in one line."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument, with no file's name."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return is_invalid or isinstance(error, BrokenPipeError)


def _abandon_stuck_output() -> None:
    """Python flushes standard output as it exits, and would complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(argv: Sequence[str] | None) -> None:
    arguments = import_module("regscale.cli.arguments").build_parser().parse_args(argv)
    # Commands load on demand, because what they need is slow to import.
    name = "points" if vars(arguments).get("points") else arguments.command
    command = import_module(f"regscale.cli.{name}")
    finish_starting()
    with warnings.catch_warnings(record=True) as caught, spelled_as_flags(), _without_logs():
        warnings.simplefilter("always", UserWarning)
        report: Report = command.run(arguments)
    doubts = list(dict.fromkeys(str(entry.message) for entry in caught))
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
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"standard output or the temporary folder: {error.strerror}"
    if isinstance(error, MemoryError):
        details = f" ({error})" if str(error) else ""
        return f"out of memory{details}; lower --memory, or use --stream or --drop"
    return str(error)


def _tell(kind: str, message: str) -> None:
    print(f"regscale: {kind}: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
