"""What to write in place of the scikit-learn names that regscale does not have."""

import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from types import ModuleType

ADVICE = {
    "HuberRegressor": (
        "write regscale.Huber() in its place. Its delta is in the units of y, and estimated by "
        "default, and its loss is a mean: a fitted HuberRegressor is "
        "Huber(alpha * scale_ / n_rows, delta=epsilon * scale_)"
    ),
}


def describe_absence(name: str) -> str:
    """Say that the package has no such name, and what to write if that is known."""
    advice = f"; {ADVICE[name]}" if name in ADVICE else ""
    return f"module 'regscale' has no attribute {name!r}{advice}"


class _Adviser(MetaPathFinder):
    """``from regscale import name`` drops an AttributeError's message, and looks for a module."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        package, _, last = name.rpartition(".")
        if package == "regscale" and last in ADVICE:
            raise ImportError(describe_absence(last))


sys.meta_path.append(_Adviser())
