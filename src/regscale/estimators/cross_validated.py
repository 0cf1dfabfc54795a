"""What the cross-validated estimators share: folds, metadata routing, the rule and the refit."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from regscale.data.base import Data
from regscale.data.summary import Summary
from regscale.data.types import Floats
from regscale.data.validation import check_choice, check_count, finite_array
from regscale.estimators.base import LinearEstimator
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.selection.learner import Validation
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner
from regscale.solvers.options import Fit, warn_of_doubts

SINGLE_FIT_TOL = 1e-8  # Newton's method needs only a step or two for the extra digits
_TIE = 1e-12  # risks as close as this, relatively, differ by the rounding of their sums


class CrossValidated(LinearEstimator):
    """An estimator with the parameters ``cv`` and ``rule``."""

    # Routed groups come only if the splitter asks for them, as in scikit-learn.
    __metadata_request__fit: ClassVar = {"groups": False}

    def get_metadata_routing(self) -> Any:
        """Say that ``fit`` passes on to ``cv`` the metadata that it requests."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(splitter=self.cv, method_mapping=mapping)

    def _validation(
        self,
        source: Data,
        loss: Loss,
        metric: str | Metric | None,
        groups: ArrayLike | None,
        params: dict[str, Any],
    ) -> Validation:
        """Validate the parameters of cross-validation, and the metadata given to ``fit``."""
        check_choice(self.rule, "rule", ("min", "1se"))
        cv, seed = self._splitter(source, groups), vars(self).get("random_state")
        if routed := self._routed(source, params):
            data = source.rows("metadata describes rows")
            grouped = {} if groups is None else {"groups": groups}
            cv = list(cv.split(data.X, data.y, **(grouped | routed)))
        # Only a summary's folds are random. They too are reproducible by default.
        seed, progress = 0 if seed is None else seed, bool(vars(self).get("verbose"))
        return Validation.of(loss, cv, groups, metric, seed, self.n_jobs, progress)

    def _store_risks(self, metric: Metric, risks: Floats) -> None:
        """Keep the folds' risks under their metric's name, in place of an earlier fit's."""
        for earlier in [name for name in vars(self) if name.endswith("_path_")]:
            delattr(self, earlier)
        setattr(self, f"{metric.name}_path_", risks)

    def _splitter(self, source: Data, groups: ArrayLike | None) -> Any:
        """Read a count as scikit-learn does: unshuffled folds, with equal shares of each class."""
        cv = 5 if self.cv is None else self.cv
        if not isinstance(cv, Integral) or isinstance(source, Summary):
            return cv
        if is_classifier(self):
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        else:
            kind = KFold if groups is None else GroupKFold
        return kind(check_count(cv, "cv", 2))

    def _routed(self, source: Data, params: dict[str, Any]) -> dict[str, Any]:
        """Return the metadata that the splitter has requested, apart from ``groups``."""
        if get_config()["enable_metadata_routing"]:
            weights = getattr(source, "weights", None)
            given = params if weights is None else params | {"sample_weight": weights}
            return dict(process_routing(self, "fit", **given).splitter.split)
        if params:
            raise UnroutedError(
                f"{type(self).__name__}.fit got {sorted(params)}: passing metadata on to cv "
                "is only supported if enable_metadata_routing=True"
            )
        return {}


class UnroutedError(TypeError, ValueError):
    """An unknown argument of ``fit``: a TypeError to Python, and a ValueError to scikit-learn."""


def check_ratios(l1_ratio: ArrayLike, name: str) -> Floats:
    """Return one ratio, or a list of them, as an array."""
    values = np.atleast_1d(finite_array(l1_ratio, name))
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"{name} must be a number or a list of them, got {l1_ratio!r}")
    return values.copy()


def first_least(risk: Floats) -> int:
    """Return the place of the least risk. A tie goes to the first."""
    return int(np.argmax(np.isclose(risk, risk.min(), rtol=_TIE, atol=0)))


def choose(alphas: Floats, risk: Floats, risk_se: Floats, rule: str) -> int:
    """Return the place of the alpha that "min" or "1se" picks."""
    best = first_least(risk)
    if rule == "min":
        return best
    if np.isnan(risk_se).all():
        raise ValueError("rule='1se' needs a standard error, so cv must have several splits")
    return int(np.argmax(np.where(risk <= risk[best] + risk_se[best], alphas, -1)))


def tightened(model: Model) -> Model:
    """Return the model with a ``tol`` that suits a last fit by Newton's method."""
    return model.with_options(tol=min(model.options.tol, SINGLE_FIT_TOL))


def refit(model: Model, learner: PathLearner, alpha: float) -> Fit:
    """Fit one alpha to all the rows of a scorer."""
    everything, source = learner.everything(), learner.data
    fit = model.fit(everything, np.array([alpha]))
    if not (fit.converged[0] or everything is source or isinstance(source, Summary)):
        fit = model.fit(source.whole(), np.array([alpha]))  # too ill-conditioned for moments
    warn_of_doubts([fit], model.options)
    return fit
