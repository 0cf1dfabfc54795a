"""Warning classes for doubtful results."""

import os
import sys
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class RegscaleWarning(UserWarning):
    """Base of every warning that regscale gives about a result."""


class GridEdgeWarning(RegscaleWarning):
    """The best value lies at an end of the grid, so a better one may lie beyond it."""


class ForecastWarning(RegscaleWarning):
    """A forecast failed its self-check, or reaches beyond what has been validated."""


def warn(message: str, category: type[RegscaleWarning] = RegscaleWarning) -> None:
    """Warn at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unconverged(message: str) -> None:
    """Give a `ConvergenceWarning`, whose base class is too slow to import before it is needed."""
    from regscale.runtime.convergence import ConvergenceWarning

    warn(message, ConvergenceWarning)
