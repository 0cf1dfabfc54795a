"""Exact risk and optimal strength for one coefficient.

An estimate ``theta0`` is normal about the true ``theta``, with variance ``sigma**2 / n``. The prior
is ``exp(-strength * theta**2)`` (L2) or ``exp(-strength * abs(theta))`` (L1), and risk is the mean
squared error of the posterior mode. Equation numbers are those of Jonathan Landy, "Hyperparameter
sample-size dependence". Arguments broadcast, as those of a ufunc do.
"""

from regscale.theory.coin import bernoulli_map
from regscale.theory.l1 import (
    l1_asymptotic_strength,
    l1_map,
    l1_optimal_risk,
    l1_optimal_strength,
    l1_risk,
)
from regscale.theory.l2 import l2_map, l2_optimal_risk, l2_optimal_strength, l2_risk
from regscale.theory.shared import l1_shared_strength

__all__ = [
    "bernoulli_map",
    "l1_asymptotic_strength",
    "l1_map",
    "l1_optimal_risk",
    "l1_optimal_strength",
    "l1_risk",
    "l1_shared_strength",
    "l2_map",
    "l2_optimal_risk",
    "l2_optimal_strength",
    "l2_risk",
]
