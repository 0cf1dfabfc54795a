"""From parsed flags to the keywords of the same names."""

import sys
from argparse import Namespace
from collections.abc import Callable
from inspect import signature
from typing import Any

from regscale.study.api import Study
from regscale.study.outputs import check_outputs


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
