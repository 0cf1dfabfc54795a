"""Naming an option in a message: as a keyword in Python, and as a flag in the command."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

_AS_FLAGS = ContextVar("as_flags", default=False)


def option(name: str, value: object = None) -> str:
    """Write ``family='poisson'`` or ``--family poisson``. A list is one of columns."""
    if not _AS_FLAGS.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    values = [] if value is None or value is True else value if isinstance(value, list) else [value]
    return " ".join([f"--{name.replace('_', '-')}", *(shlex.quote(str(each)) for each in values)])


@contextmanager
def spelled_as_flags(as_flags: bool = True) -> Iterator[None]:
    """Have the messages of a block name flags."""
    token = _AS_FLAGS.set(as_flags)
    try:
        yield
    finally:
        _AS_FLAGS.reset(token)


def with_spelling(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it spells options as here, in another thread or process."""
    return partial(_call, _AS_FLAGS.get(), function)


def _call(as_flags: bool, function: Callable[..., Any], *arguments: Any) -> Any:
    with spelled_as_flags(as_flags):
        return function(*arguments)
