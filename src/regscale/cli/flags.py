"""From parsed flags to the keywords of the same names."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from inspect import signature
from typing import Any

from regscale.cli.arguments import command_parser
from regscale.cli.files import check_outputs
from regscale.study.api import Study


def keywords(receiver: Callable[..., Any], arguments: Namespace) -> dict[str, Any]:
    """Pick the flags that a function takes. Bars show if someone watches standard error."""
    given = vars(arguments) | {"progress": sys.stderr.isatty()}
    return {name: given[name] for name in signature(receiver).parameters if name in given}


def study_of(arguments: Namespace) -> Study:
    """Make the study, once its outputs are known to be safe to write."""
    if arguments.data is None and arguments.example is None:
        raise ValueError(
            "give either --example diabetes or a table to read; put it before --drop, --keep and "
            "--categorical"
        )
    study = Study(**keywords(Study, arguments))
    outputs = {f"--{name}": vars(arguments).get(name) for name in ("out", "plot")}
    check_outputs(outputs, [arguments.data])
    return study


def command_line(command: str, arguments: Namespace, **changes: Any) -> str:
    """Spell a command with each flag that it shares with these and that is not at its default."""
    parser = command_parser(command)
    words, given = ["regscale", command], vars(arguments) | changes
    for action in parser._actions:
        value = given.get(action.dest, action.default)
        if value == action.default or action.dest in ("plot", "json", "verbose"):
            continue
        values = [] if action.nargs == 0 else value if isinstance(value, list) else [value]
        words += [*action.option_strings[:1], *map(str, values)]
    return shlex.join(words)
