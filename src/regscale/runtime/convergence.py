"""The warning of a solver that stopped short."""

from sklearn import exceptions

from regscale.runtime.warnings import RegscaleWarning


class ConvergenceWarning(RegscaleWarning, exceptions.ConvergenceWarning):  # type: ignore[misc]
    """A solver stopped before it reached ``tol``.

    A filter on scikit-learn's class of this name catches it too.
    """
