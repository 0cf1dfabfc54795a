"""Class labels of any type, as codes from zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscale.data.types import Floats
from regscale.data.validation import require_finite


def encode_labels(y: object, n_rows: int) -> tuple[Floats, NDArray[Any]]:
    """Return each row's place among the sorted labels, and those labels."""
    if y is None:
        raise TypeError("y is required, got None")
    if np.ma.is_masked(y):
        raise ValueError("y has masked values; fill or drop them")
    # NumPy would spell a NaN in a list of text as a label.
    labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"y must have one label for each row of X ({n_rows}), got {labels.shape}")
    try:
        classes, codes = np.unique(labels.ravel(), return_inverse=True)
    except TypeError:
        raise ValueError("y must hold labels of one type, none missing") from None
    if classes.dtype == object and (typed := np.array(classes.tolist())).dtype.kind in "biuf":
        classes = typed
    if classes.dtype.kind == "f":
        require_finite(labels.astype(np.float64), "y")
        if (fractions := classes[classes % 1 != 0]).size:
            raise ValueError(
                f"y is continuous (it holds {fractions[0]:g}), but this family needs class labels"
            )
    if any(label is None or label != label for label in classes):
        raise ValueError("y must hold labels of one type, none missing")
    return codes.astype(np.float64), classes
