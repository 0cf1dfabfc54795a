"""Gradient descent keeps lowering the training error, but the validation error turns upwards."""

import numpy as np
from sklearn.metrics import mean_squared_error

import regscale as rs

rng = np.random.default_rng(0)
X = rng.normal(size=(2200, 80))
y = X @ rng.normal(scale=0.3, size=80) + 2 * rng.normal(size=2200)
train, validation, test = slice(100), slice(100, 200), slice(200, None)

stopped = rs.EarlyStoppingRegressor(n_iter_no_change=300)
stopped.fit(X[train], y[train], X_val=X[validation], y_val=y[validation])

print("step  train MSE  validation MSE")
for step in sorted({0, 5, stopped.best_iteration_, 150, stopped.n_iter_}):
    mark = "  <- kept" if step == stopped.best_iteration_ else ""
    print(f"{step:4}{stopped.train_loss_[step]:11.2f}{stopped.validation_loss_[step]:16.2f}{mark}")

converged = rs.Ridge(0).fit(X[train], y[train])
for name, model in {"stopped early": stopped, "run to convergence": converged}.items():
    print(f"test MSE, {name}: {mean_squared_error(y[test], model.predict(X[test])):.2f}")
