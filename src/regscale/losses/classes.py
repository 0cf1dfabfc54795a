"""The log loss of classes: the binomial and multinomial families."""

from dataclasses import replace

import numpy as np
import scipy  # whose subpackages load on first use

from regscale._ext.loss import LossKernel
from regscale._ext.losses import binomial, multinomial
from regscale.data.base import Data
from regscale.data.dataset import Dataset
from regscale.data.inputs import Inputs
from regscale.data.types import Floats
from regscale.losses.base import Loss
from regscale.losses.noise.classes import BinomialNoise, MultinomialNoise


class ClassLoss(Loss):
    """Minus the log of the probability of the class that occurred."""

    metrics = ("log_loss", "brier", "error_rate", "auc", "deviance")
    has_classes = True

    def check_target(self, data: Dataset) -> None:
        """Raise unless there are several classes, each with some weight."""
        assert data.classes is not None
        labels = data.classes.tolist()
        if len(labels) == 1:
            raise ValueError(f"y has only one class, {labels[0]!r}; a fit needs at least two")
        for code in self.missing_outcomes(data):
            raise ValueError(f"sample_weight is zero for every row of class {labels[int(code)]!r}")

    def missing_outcomes(self, data: Dataset) -> Floats:
        """List the classes that have no weight."""
        return np.flatnonzero(class_weights(data) == 0).astype(np.float64)


class BinomialLoss(ClassLoss):
    """Two classes. ``eta`` is the log odds of the last."""

    label, ratio = "binomial", "odds ratio"
    noise = BinomialNoise

    def read(self, inputs: Inputs) -> Data:
        """Take labels, or else the share of each row's trials that succeeded."""
        y = np.asarray(inputs.y)
        if y.dtype.kind != "f" or not (((y > 0) & (y < 1)).any() and 0 <= y.min() <= y.max() <= 1):
            return super().read(inputs)
        return replace(inputs.check().rows(""), classes=np.array([0, 1]))

    def check_target(self, data: Dataset) -> None:
        """Raise unless there are two classes, each with some weight."""
        if data.classes is not None and len(data.classes) > 2:
            raise ValueError(
                f"y has {len(data.classes):,} classes, and the binomial family takes two; "
                "use family='multinomial'"
            )
        super().check_target(data)

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        kernel: LossKernel = binomial.BinomialKernel(data.y)
        return kernel

    def null_intercept(self, data: Dataset) -> float:
        """Return the log odds of the classes' weights, less the mean offset."""
        first, last = class_weights(data)
        return float(np.log(last / first) - _mean_offset(data))

    def mean(self, eta: Floats) -> Floats:
        """Return the probability of the last class."""
        return np.asarray(scipy.special.expit(eta))


class MultinomialLoss(ClassLoss):
    """Any number of classes, whose probabilities are the softmax of an ``eta`` for each."""

    label = "multinomial"
    noise = MultinomialNoise

    def outputs(self, data: Dataset) -> tuple[int, ...]:
        """Return the number of classes."""
        return np.shape(data.classes)  # type: ignore[arg-type]

    def kernel(self, data: Dataset) -> LossKernel:
        """Return the compiled loss of these rows."""
        kernel: LossKernel = multinomial.MultinomialKernel(data.y, *self.outputs(data))
        return kernel

    def null_intercept(self, data: Dataset) -> Floats:
        """Return the centred logs of the classes' weights, less the mean offsets."""
        logs = np.log(class_weights(data)) - _mean_offset(data)
        return np.asarray(logs - logs.mean())

    def mean(self, eta: Floats) -> Floats:
        """Return the probability of each class."""
        return np.asarray(scipy.special.softmax(eta, axis=-2))


def class_weights(data: Dataset) -> Floats:
    """Return the total weight of each class."""
    assert data.classes is not None
    if len(data.classes) == 2:
        sides = np.array([1 - data.y, data.y])
        return np.asarray(sides.sum(axis=1) if data.weights is None else sides @ data.weights)
    totals = np.bincount(data.y.astype(np.intp), data.weights, len(data.classes))
    return totals.astype(np.float64)


def _mean_offset(data: Dataset) -> Floats | float:
    return 0.0 if data.offset is None else data.offset @ data.shares()
