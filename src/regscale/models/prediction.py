"""Applying solutions to rows."""

import numpy as np

from regscale.data.types import Floats, Matrix


def linear_predictors(
    X: Matrix, coefs: Floats, intercepts: Floats, offset: Floats | None = None
) -> Floats:
    """Return ``eta``, with the axes of ``intercepts`` and then one of rows."""
    flat = coefs.reshape(intercepts.size, X.shape[1])
    eta = np.ascontiguousarray(flat @ X.T).reshape(*intercepts.shape, X.shape[0])
    eta += intercepts[..., None]
    if offset is not None:
        eta += offset
    return eta
