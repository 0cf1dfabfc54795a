"""Several models, and the fit with no columns, on the same folds."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from regscale.data.base import Data
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.models.model import Model
from regscale.selection.cross_validation import CrossValidation, cross_validate, standard_error
from regscale.selection.learner import Validation
from regscale.selection.path_learner import PathLearner
from regscale.selection.stream_learner import path_learner

N_ALPHAS = 100
RULES = ("min", "1se")
_NEGLIGIBLE = 1e-3  # of the risk: solvers that agree to their tolerance can differ by less
_SIGN_TEST_FOLDS = 5  # so many folds all favour one side by chance once in 32 times


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's risk on each fold, at its chosen alpha. The fit with no columns has none."""

    alpha: float | None
    fold_risk: Floats

    @classmethod
    def of(cls, tested: CrossValidation, rule: str = "min") -> "Trial":
        """Take the alpha of least risk, or the most cautious within a standard error of it."""
        alpha = tested.alpha_1se if rule == "1se" else tested.alpha
        return cls(alpha, tested.fold_risk[:, np.argmax(tested.alphas == alpha)])

    @property
    def risk(self) -> float:
        """The mean over folds."""
        return float(self.fold_risk.mean())

    @property
    def risk_se(self) -> float:
        """The standard error of that mean."""
        return float(standard_error(self.fold_risk))

    def excess_over(self, other: "Trial") -> tuple[float, float]:
        """Return how much higher this risk is, and the standard error of the paired differences."""
        differences = self.fold_risk - other.fold_risk
        return float(differences.mean()), float(standard_error(differences - differences.min()))

    def is_clearly_worse(self, other: "Trial") -> bool:
        """Say whether the excess is over two standard errors, or shows in every fold.

        One fold with an outlier keeps any excess within about one standard error, however large.
        """
        excess, error = self.excess_over(other)
        always = np.count_nonzero(self.fold_risk > other.fold_risk) == len(self.fold_risk)
        is_consistent = always and len(self.fold_risk) >= _SIGN_TEST_FOLDS
        return bool(
            excess > _NEGLIGIBLE * other.risk and (is_consistent or not excess <= 2 * error)
        )


def null_trial(learner: PathLearner) -> Trial:
    """Score the training rows' mean, rate or class shares on the held-out ones."""
    return Trial(None, learner.null_risks())


def compare_models(
    data: Data, models: Sequence[Model], validation: Validation, rule: str = "min"
) -> tuple[list[Trial], Trial]:
    """Tune and score each model on the same folds. Also score the fit with no columns."""
    learners: dict[Loss, PathLearner] = {}
    trials = []
    for model in models:
        if model.loss not in learners:  # a copy of the generator deals the same folds again
            own = replace(validation, rng=deepcopy(validation.rng))
            learners[model.loss] = path_learner(data, model, own, N_ALPHAS)
        tested = cross_validate(learners[model.loss].with_model(model), N_ALPHAS)
        trials.append(Trial.of(tested, rule))
    return trials, null_trial(learners[models[0].loss])
