"""The compiled losses, with their own exp and log, against mpmath."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from regscale._ext.newton import DenseColumns
from regscale.data.dataset import check_dataset
from regscale.models.table import FAMILIES

ETA = np.concatenate([np.linspace(-690, 690, 47), np.linspace(-40, 40, 203), [-1e-9, 0, 1e-9]])
EXACT = {
    "binomial": lambda y, eta: mpmath.log1p(mpmath.exp((1 - 2 * y) * eta)),
    "poisson": lambda y, eta: mpmath.exp(eta) - y - y * eta,
    "gamma": lambda y, eta: mpmath.exp(-eta) - 1 + eta,
}


@pytest.mark.parametrize(
    ("family", "y"),
    [("binomial", 0), ("binomial", 1), ("poisson", 0), ("poisson", 1), ("gamma", 1)],
)
def test_values_are_right_to_rounding(family, y):
    data = check_dataset(np.zeros((len(ETA), 1)), np.full(len(ETA), y))
    with mpmath.workdps(50):
        exact = [float(EXACT[family](y, mpmath.mpf(eta))) for eta in ETA]
    # A count's loss is a difference of terms of its own size.
    slack = 1e-15 * (family != "binomial" and y)
    assert_allclose(FAMILIES[family]().values(data, ETA[None])[0], exact, rtol=1e-15, atol=slack)


def test_more_rows_than_blas_can_count_are_refused():
    endless = np.broadcast_to(0.0, (2**31, 1))  # which takes no memory
    with pytest.raises(ValueError, match="2,147,483,648 rows or columns, and BLAS takes at most"):
        DenseColumns(endless, np.zeros(1), np.ones(1), False)
