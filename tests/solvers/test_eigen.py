import numpy as np
import pytest
from scipy.linalg import LinAlgError
from sklearn.linear_model import Ridge

import regscale as rs
from regscale.solvers import eigen


def break_driver(monkeypatch, routine, keyword, broken):
    """Make one LAPACK driver of a routine fail, and return the list of drivers asked for."""
    original, drivers = getattr(eigen, routine), []

    def failing(matrix, **options):
        drivers.append(options[keyword])
        if options[keyword] == broken:
            raise LinAlgError("did not converge")
        return original(matrix, **options)

    monkeypatch.setattr(eigen, routine, failing)
    return drivers


def test_ridge_survives_a_failure_of_divide_and_conquer(monkeypatch):
    drivers = break_driver(monkeypatch, "eigh", "driver", "evd")
    rng = np.random.default_rng(0)
    X, y, alphas = rng.normal(size=(60, 8)), rng.normal(size=60), np.geomspace(100, 0.1, 20)
    expected = np.array([Ridge(alpha).fit(X, y).coef_ for alpha in alphas])
    assert rs.ridge_path(X, y, alphas=alphas).coefs == pytest.approx(expected, abs=1e-10)
    assert "evd" in drivers


def test_ridge_on_dependent_columns_survives_the_same_failure_in_the_svd(monkeypatch):
    drivers = break_driver(monkeypatch, "svd", "lapack_driver", "gesdd")
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 8)), rng.normal(size=60)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert rs.ridge_path(X, y, alphas=[0.0]).coefs[0] == pytest.approx(expected, abs=1e-10)
    assert drivers == ["gesdd", "gesvd"] * 2
