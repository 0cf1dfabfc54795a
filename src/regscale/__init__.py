"""Which penalty to use for the rows you have or will have, and what more rows would buy."""

from importlib import import_module
from typing import TYPE_CHECKING

from regscale import theory
from regscale.data.summary import Summary
from regscale.data.warnings import (
    ConvergenceWarning,
    ForecastWarning,
    GridEdgeWarning,
    RegscaleWarning,
)
from regscale.scaling.forecasts import forecast
from regscale.scaling.sweeps import sweep
from regscale.selection.cross_validation import cv_path
from regscale.solvers.paths import enet_path, huber_path, lasso_path, ridge_path
from regscale.streaming.one_pass import summarize
from regscale.theory.units import convert_penalty

if TYPE_CHECKING:
    from regscale.estimators.search import ExtrapolatedSearchCV
    from regscale.tables.encoder import TableEncoder

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "ExtrapolatedSearchCV",
    "ForecastWarning",
    "GridEdgeWarning",
    "RegscaleWarning",
    "Summary",
    "TableEncoder",
    "convert_penalty",
    "cv_path",
    "enet_path",
    "forecast",
    "huber_path",
    "lasso_path",
    "ridge_path",
    "summarize",
    "sweep",
    "theory",
]

# These need scikit-learn or pandas, which are slow to import, so they load on first use.
_LAZY_MODULES: dict[str, str] = {
    "ExtrapolatedSearchCV": "regscale.estimators.search",
    "TableEncoder": "regscale.tables.encoder",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'regscale' has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
