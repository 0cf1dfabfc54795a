"""Pickles name each class by its module, so the paths of released classes stay importable."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# Where a release kept a class, and where it is now.
MOVED = {
    "regscale.data.warnings": {
        "ConvergenceWarning": "regscale.runtime.warnings.ConvergenceWarning",
        "ForecastWarning": "regscale.runtime.warnings.ForecastWarning",
        "GridEdgeWarning": "regscale.runtime.warnings.GridEdgeWarning",
        "RegscaleWarning": "regscale.runtime.warnings.RegscaleWarning",
    },
    "regscale.estimators.search_sweep": {
        "FailedFitWarning": "regscale.estimators.search.sweep.FailedFitWarning",
        "SearchSweep": "regscale.estimators.search.sweep.SearchSweep",
    },
    "regscale.scaling.result": {"Forecast": "regscale.scaling.forecast.result.Forecast"},
    "regscale.tables.columns": {"Column": "regscale.tables.encoding.columns.Column"},
    "regscale.solvers.paths": {"Path": "regscale.models.paths.Path"},
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for name, place in MOVED[module.__name__].items():
            home, _, attribute = place.rpartition(".")
            setattr(module, name, getattr(import_module(home), attribute))


sys.meta_path.append(_MovedModules())
