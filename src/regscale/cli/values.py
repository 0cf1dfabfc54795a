"""Reading the values of flags."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def explained(read: Callable[[str], Value]) -> Callable[[str], Value]:
    """Have argparse show a reader's own message."""

    def reader(text: str) -> Value:
        try:
            return read(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return reader


def share(text: str) -> float:
    """Read ``10%`` or ``0.1``."""
    try:
        amount = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        amount = math.nan
    if not 0 < amount < 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 100%; write it as 10% or 0.1")
    return amount


def checked(
    convert: Callable[[str], float], holds: Callable[[float], bool], wanted: str
) -> Callable[[str], float]:
    """Make a reader of finite numbers that meet a condition."""

    def read(text: str) -> float:
        try:
            if math.isfinite(value := convert(text)) and holds(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise ArgumentTypeError(f"{text!r} is not {wanted}")

    return read
