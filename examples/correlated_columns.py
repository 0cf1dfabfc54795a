"""Three near-copies of one signal, beside 27 useless columns.

The lasso favours some copies over others, ridge keeps every column, and the elastic net shares the
weight among the copies while it drops most of the rest.
"""

import numpy as np

import regscale as rs

rng = np.random.default_rng(0)
signal = rng.normal(size=100)
X = rng.normal(size=(100, 30))
X[:, :3] = signal[:, None] + 0.02 * X[:, :3]
y = 3 * signal + rng.normal(size=100)

print(f"{'':13}{'weights on the copies':>21}{'useless columns kept':>24}")
for name, model in {
    "lasso": rs.LassoCV(rule="1se"),
    "ridge": rs.RidgeCV(rule="1se"),
    "elastic net": rs.ElasticNetCV(l1_ratio=0.8, rule="1se"),
}.items():
    coef = model.fit(X, y).coef_
    copies = "".join(f"{weight:7.2f}" for weight in coef[:3])
    print(f"{name:13}{copies}{np.count_nonzero(coef[3:]):24}")
