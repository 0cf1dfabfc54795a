"""The table of models. No other code knows a model or a loss by its name."""

from dataclasses import dataclass
from typing import TypeAlias

from regscale.data.validation import check_choice
from regscale.losses import Loss
from regscale.losses.classes import BinomialLoss, MultinomialLoss
from regscale.losses.cox import CoxLoss
from regscale.losses.gamma import GammaLoss
from regscale.losses.huber import HuberLoss
from regscale.losses.negative_binomial import NegativeBinomial
from regscale.losses.poisson import PoissonLoss
from regscale.losses.squared import SquaredLoss
from regscale.losses.tweedie import Tweedie
from regscale.penalties import Penalty, SizeLimit
from regscale.solvers.base import Solver
from regscale.solvers.least_squares import LeastSquaresSolver
from regscale.solvers.newton.solver import NewtonSolver
from regscale.solvers.subset.solver import SubsetSolver


@dataclass(frozen=True)
class ModelKind:
    """What the name of a model stands for."""

    label: str  # for reports
    estimator: str  # the class that fits it to a numeric target
    l1_ratio: float
    mixes: bool = False  # whether the user may change l1_ratio
    summed: bool = False  # see `Penalty`
    loss: type[Loss] | None = None  # without one, the family chooses
    convention: str | None = None  # what `convert_penalty` calls its alpha
    penalty: type[Penalty] = Penalty
    solver: type[Solver] | None = None  # without one, the loss chooses
    relax: float = 0.0  # unless another is given
    needs_blocks: bool = False


MODELS = {
    "lasso": ModelKind("lasso", "Lasso", 1.0, convention="lasso"),
    "ridge": ModelKind("ridge", "Ridge", 0.0, summed=True, convention="ridge"),
    "elastic_net": ModelKind("elastic net", "ElasticNet", 0.5, True, convention="elastic_net"),
    "huber": ModelKind("Huber", "Huber", 0.0, mixes=True, loss=HuberLoss),
    "relaxed_lasso": ModelKind("relaxed lasso", "Lasso", 1.0, relax=1.0),
    "group_lasso": ModelKind("group lasso", "Lasso", 1.0, needs_blocks=True),
    "subset": ModelKind(
        "best subset", "BestSubset", 1.0, loss=SquaredLoss, penalty=SizeLimit, solver=SubsetSolver
    ),
}

BOOSTING = "boosting"  # the yardstick, which can be measured and forecast like any estimator

DEFAULT_FAMILY, TWO_CLASSES, SURVIVAL = "gaussian", "binomial", "cox"
FAMILIES: dict[str, type[Loss]] = {
    "gaussian": SquaredLoss,
    "binomial": BinomialLoss,
    "multinomial": MultinomialLoss,
    "poisson": PoissonLoss,
    "gamma": GammaLoss,
    "tweedie": Tweedie,
    "negative_binomial": NegativeBinomial,
    "cox": CoxLoss,
}
Family: TypeAlias = str | Loss  # a name, or a loss that holds its parameter


def loss_of(family: Family) -> Loss:
    """Look up a family."""
    if isinstance(family, Loss):
        return family
    check_choice(family, "family", tuple(FAMILIES))
    return FAMILIES[family]()


def name_of(family: Family) -> str:
    """Name a family, without its parameter."""
    return next(name for name, kind in FAMILIES.items() if kind is type(loss_of(family)))


def solver_for(loss: Loss) -> type[Solver]:
    """Choose the solver that a loss allows."""
    return LeastSquaresSolver if loss.uses_moments else NewtonSolver
