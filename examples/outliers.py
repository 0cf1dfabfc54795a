"""A few wild values of y tilt the least-squares line, but not the Huber or Laplace line."""

import numpy as np

import regscale as rs

rng = np.random.default_rng(0)
x = np.linspace(0, 10, 60)[:, None]
y = 1 + 2 * x[:, 0] + 0.5 * rng.normal(size=60)
y[-12::2] -= 30

print(f"{'loss':9}{'intercept':>10}{'slope':>8}")
print(f"{'(truth)':9}{1:10.2f}{2:8.2f}")
for name, model in {
    "squared": rs.Ridge(0),
    "Huber": rs.Huber(),
    "Laplace": rs.LaplaceRegressor(),
}.items():
    model.fit(x, y)
    print(f"{name:9}{model.intercept_:10.2f}{model.coef_[0]:8.2f}")
