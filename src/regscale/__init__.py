"""Which penalty to use for the rows you have or will have, and what more rows would buy."""

import lazy_loader

__version__ = "0.1.0"

# SciPy, scikit-learn and pandas are slow to import, so the names in __init__.pyi load on use.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return globals().setdefault(name, _load(name))  # a small fit would notice a second lookup
