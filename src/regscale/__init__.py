"""Which penalty to use for the rows you have or will have, and what more rows would buy."""

from regscale.runtime import interrupts as _interrupts  # noqa: F401

# isort: split
from importlib import import_module
from typing import TYPE_CHECKING

from regscale import _absent, _released  # noqa: F401
from regscale.runtime.warnings import (
    ConvergenceWarning,
    ForecastWarning,
    GridEdgeWarning,
    RegscaleWarning,
)

if TYPE_CHECKING:
    from regscale import theory
    from regscale.data.summary import Summary
    from regscale.estimators.bayesian import BayesianLinearRegression
    from regscale.estimators.early_stopping import EarlyStoppingRegressor
    from regscale.estimators.elastic_net import ElasticNet, Lasso
    from regscale.estimators.elastic_net_cv import ElasticNetCV, LassoCV
    from regscale.estimators.log_link import GammaRegressor, PoissonRegressor, PoissonRegressorCV
    from regscale.estimators.logistic import LogisticRegression
    from regscale.estimators.logistic_cv import LogisticRegressionCV
    from regscale.estimators.ridge import Ridge
    from regscale.estimators.ridge_cv import RidgeCV
    from regscale.estimators.robust import Huber, HuberCV, LaplaceRegressor
    from regscale.estimators.search.estimator import ExtrapolatedSearchCV
    from regscale.estimators.subset import BestSubset, BestSubsetCV
    from regscale.models.paths import enet_path, huber_path, lasso_path, ridge_path
    from regscale.models.subsets import subset_path
    from regscale.models.units import convert_penalty
    from regscale.scaling.forecast.api import forecast
    from regscale.scaling.plan.api import plan
    from regscale.scaling.sweeps import sweep
    from regscale.selection.cross_validation import cv_path
    from regscale.streaming.one_pass import summarize
    from regscale.tables.encoder import TableEncoder
    from regscale.tables.saved_model import load_model

__version__ = "0.1.0"

__all__ = [
    "BayesianLinearRegression",
    "BestSubset",
    "BestSubsetCV",
    "ConvergenceWarning",
    "EarlyStoppingRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "ExtrapolatedSearchCV",
    "ForecastWarning",
    "GammaRegressor",
    "GridEdgeWarning",
    "Huber",
    "HuberCV",
    "LaplaceRegressor",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "RegscaleWarning",
    "Ridge",
    "RidgeCV",
    "Summary",
    "TableEncoder",
    "convert_penalty",
    "cv_path",
    "enet_path",
    "forecast",
    "huber_path",
    "lasso_path",
    "load_model",
    "plan",
    "ridge_path",
    "subset_path",
    "summarize",
    "sweep",
    "theory",
]

# SciPy, scikit-learn and pandas are slow to import, so these load on first use.
_LAZY_MODULES: dict[str, str] = {
    "BayesianLinearRegression": "regscale.estimators.bayesian",
    "BestSubset": "regscale.estimators.subset",
    "BestSubsetCV": "regscale.estimators.subset",
    "EarlyStoppingRegressor": "regscale.estimators.early_stopping",
    "ElasticNet": "regscale.estimators.elastic_net",
    "ElasticNetCV": "regscale.estimators.elastic_net_cv",
    "ExtrapolatedSearchCV": "regscale.estimators.search.estimator",
    "GammaRegressor": "regscale.estimators.log_link",
    "Huber": "regscale.estimators.robust",
    "HuberCV": "regscale.estimators.robust",
    "LaplaceRegressor": "regscale.estimators.robust",
    "Lasso": "regscale.estimators.elastic_net",
    "LassoCV": "regscale.estimators.elastic_net_cv",
    "LogisticRegression": "regscale.estimators.logistic",
    "LogisticRegressionCV": "regscale.estimators.logistic_cv",
    "PoissonRegressor": "regscale.estimators.log_link",
    "PoissonRegressorCV": "regscale.estimators.log_link",
    "Ridge": "regscale.estimators.ridge",
    "RidgeCV": "regscale.estimators.ridge_cv",
    "Summary": "regscale.data.summary",
    "TableEncoder": "regscale.tables.encoder",
    "convert_penalty": "regscale.models.units",
    "cv_path": "regscale.selection.cross_validation",
    "enet_path": "regscale.models.paths",
    "forecast": "regscale.scaling.forecast.api",
    "huber_path": "regscale.models.paths",
    "lasso_path": "regscale.models.paths",
    "load_model": "regscale.tables.saved_model",
    "plan": "regscale.scaling.plan.api",
    "ridge_path": "regscale.models.paths",
    "subset_path": "regscale.models.subsets",
    "summarize": "regscale.streaming.one_pass",
    "sweep": "regscale.scaling.sweeps",
}


def __getattr__(name: str) -> object:
    if name == "theory":
        return import_module("regscale.theory")
    if name not in _LAZY_MODULES:
        raise AttributeError(_absent.describe_absence(name))
    return globals().setdefault(name, getattr(import_module(_LAZY_MODULES[name]), name))


def __dir__() -> list[str]:
    return list(__all__)
