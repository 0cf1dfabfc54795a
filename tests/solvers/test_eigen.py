import numpy as np
import pytest
from scipy.linalg import LinAlgError, eigh
from sklearn.linear_model import Ridge

import regscale as rs
from regscale.solvers import eigen


def test_ridge_survives_a_failure_of_divide_and_conquer(monkeypatch):
    drivers = []

    def failing(matrix, driver, **options):
        drivers.append(driver)
        if driver == "evd":
            raise LinAlgError("did not converge")
        return eigh(matrix, driver=driver, **options)

    monkeypatch.setattr(eigen, "eigh", failing)
    rng = np.random.default_rng(0)
    X, y, alphas = rng.normal(size=(60, 8)), rng.normal(size=60), np.geomspace(100, 0.1, 20)
    expected = np.array([Ridge(alpha).fit(X, y).coef_ for alpha in alphas])
    assert rs.ridge_path(X, y, alphas=alphas).coefs == pytest.approx(expected, abs=1e-10)
    assert "evd" in drivers
