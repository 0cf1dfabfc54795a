"""A degree-14 polynomial overfits 21 points, and ridge tames it.

After Tristan Bereau, "Lecture 8: Regularization".
"""

import numpy as np
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import regscale as rs

rng = np.random.default_rng(0)
x, x_test = np.linspace(-1, 1, 21)[:, None], rng.uniform(-1, 1, (2000, 1))
y, y_test = (np.sin(3 * u[:, 0]) + 0.3 * rng.normal(size=len(u)) for u in (x, x_test))

print(f"{'':22}{'alpha':>8}{'train MSE':>11}{'test MSE':>10}{'largest |w|':>13}")
for name, ridge in {
    "least squares": rs.Ridge(0),
    "alpha by leave-one-out": rs.RidgeCV(),
    "too much penalty": rs.Ridge(100),
}.items():
    model = make_pipeline(PolynomialFeatures(14, include_bias=False), ridge).fit(x, y)
    alpha = ridge.alpha_ if isinstance(ridge, rs.RidgeCV) else ridge.alpha
    train = mean_squared_error(y, model.predict(x))
    test = mean_squared_error(y_test, model.predict(x_test))
    print(f"{name:22}{alpha:8.2g}{train:11.3f}{test:10.3f}{np.abs(ridge.coef_).max():13.1f}")
