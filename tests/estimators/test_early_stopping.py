import numpy as np
import pytest
from elastic_net_oracle import regression
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_diabetes

from regscale import ConvergenceWarning, EarlyStoppingRegressor


@pytest.mark.parametrize("p", [25, 150])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_curves_and_best_iterate_match_plain_gradient_descent(p, form, standardize):
    X, y = regression(0, 70, p, shared=0.7, noise=2)
    X *= np.linspace(1, 2, p)
    counts = np.arange(70) % 3
    ours = EarlyStoppingRegressor(learning_rate=0.9, standardize=standardize).fit(
        form(X[:40]),
        y[:40],
        counts[:40],
        X_val=form(X[40:]),
        y_val=y[40:],
        sample_weight_val=counts[40:],
    )
    X, y, n = X.repeat(counts, axis=0), y.repeat(counts), counts[:40].sum()
    scale = X[:n].std(axis=0) if standardize else 1
    Z, target = (X - X[:n].mean(axis=0)) / scale, y - y[:n].mean()
    step = 0.9 / np.linalg.norm(Z[:n], 2) ** 2
    coefs = [np.zeros(p)]
    for _ in range(ours.n_iter_):
        coefs.append(coefs[-1] - step * Z[:n].T @ (Z[:n] @ coefs[-1] - target[:n]))
    squares = (np.array(coefs) @ Z.T - target) ** 2
    assert_allclose(ours.train_loss_, squares[:, :n].mean(axis=1), rtol=1e-6)
    assert_allclose(ours.validation_loss_, squares[:, n:].mean(axis=1), rtol=1e-6)
    assert_allclose(ours.coef_ * scale, coefs[squares[:, n:].mean(axis=1).argmin()], atol=1e-6)
    assert 0 < ours.best_iteration_ < ours.n_iter_ <= ours.best_iteration_ + 20


def test_its_own_split_is_seeded_and_beats_least_squares():
    X, y = regression(1, 1070, 50, noise=3)
    first, second = (EarlyStoppingRegressor(random_state=0).fit(X[:70], y[:70]) for _ in range(2))
    assert (first.coef_ == second.coef_).all()
    Z = np.column_stack([X, np.ones(len(y))])
    least_squares = Z @ np.linalg.lstsq(Z[:70], y[:70], rcond=None)[0]
    assert np.mean((first.predict(X) - y)[70:] ** 2) < np.mean((least_squares - y)[70:] ** 2) / 2


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        fitted = EarlyStoppingRegressor(max_iter=3).fit(*regression(0, 50, 3))
    assert fitted.n_iter_ == 3


def test_a_bad_validation_set_is_refused_by_name():
    X, y = regression(0, 20, 3)
    for bad in ({"X_val": X}, {"X_val": X[:, :2], "y_val": y}, {"X_val": X, "y_val": y[1:]}):
        with pytest.raises(ValueError, match="X_val"):
            EarlyStoppingRegressor().fit(X, y, **bad)


def test_one_column_in_other_units_costs_nothing():
    X, y = load_diabetes(return_X_y=True)
    X[:, 0] *= 1000
    assert EarlyStoppingRegressor(random_state=0).fit(X, y).score(X, y) > 0.48


@pytest.mark.parametrize("intercept", [True, False])
def test_the_default_does_not_depend_on_units(intercept):
    X, y = regression(0, 80, 6)
    X[:, -1], scales = 1, np.geomspace(1e-6, 1e6, 6)
    model = EarlyStoppingRegressor(fit_intercept=intercept, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X * scales, y * 1e-9).predict(X * scales), expected * 1e-9)
