"""Warning classes for doubtful results."""

import os
import sys
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class RegscaleWarning(UserWarning):
    """Base of every warning that regscale gives about a result."""


class ConvergenceWarning(RegscaleWarning):
    """A solver stopped before it reached ``tol``.

    A filter on scikit-learn's class of this name catches it too.
    """


class GridEdgeWarning(RegscaleWarning):
    """The best value lies at an end of the grid, so a better one may lie beyond it."""


class ForecastWarning(RegscaleWarning):
    """A forecast failed its self-check, or reaches beyond what has been validated."""


def warn(message: str, category: type[RegscaleWarning] = RegscaleWarning) -> None:
    """Warn at the first caller outside this package."""
    _inherit_from_scikit_learn()
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _inherit_from_scikit_learn() -> None:
    """Make our class one of scikit-learn's, if that is loaded.

    It is too slow to import for this alone, and until it is loaded no filter can name its class.
    """
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "ConvergenceWarning", None)
    if theirs is not None and not issubclass(ConvergenceWarning, theirs):
        ConvergenceWarning.__bases__ = (RegscaleWarning, theirs)
