"""The best L2 strength ignores the sample size, and the best L1 strength decays exponentially.

Lines are the theory of Jonathan Landy, "Hyperparameter sample-size dependence". Dots are the best
of a grid of strengths, found by fitting simulated tables of one column.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import regscale as rs

THETA, SIGMA = 0.5, 2.0
SIZES = np.array([8, 16, 36, 64, 100, 144])
STRENGTHS = np.geomspace(4, 0.01, 200)
# Only the noise along x moves the slope. Spreading that part evenly over the draws, and weighting
# them by its density, does the work of millions of plain draws.
ALONG_X = np.linspace(-5, 5, 200)


def best_strength(model, n):
    rng = np.random.default_rng(n)
    x = np.resize([-1.0, 1.0], n)
    path, prior = (rs.lasso_path, "l1") if model == "lasso" else (rs.ridge_path, "l2")
    penalty = {f"{prior}_strength": STRENGTHS}
    alphas = rs.convert_penalty("prior", model, n=n, noise_variance=SIGMA**2, **penalty)["alpha"]
    errors = []
    for along_x in ALONG_X:
        noise = rng.normal(size=n)
        noise += x * (along_x / np.sqrt(n) - x @ noise / n)
        errors.append(path(x[:, None], THETA * x + SIGMA * noise, alphas=alphas).coefs - THETA)
    return STRENGTHS[np.average(np.square(errors), 0, stats.norm.pdf(ALONG_X)).argmin()]


n = np.linspace(SIZES[0], SIZES[-1])
laws = {
    "ridge": np.full_like(n, rs.theory.l2_optimal_strength(THETA)),
    "lasso": rs.theory.l1_optimal_strength(THETA, SIGMA, n=n),
}
for model, law in laws.items():
    simulated = [best_strength(model, size) for size in SIZES]
    print(f"{model}: best strengths {np.round(simulated, 3)} at n = {SIZES}")
    (line,) = plt.semilogy(n, law, label=model)
    plt.plot(SIZES, simulated, "o", color=line.get_color())
plt.plot(n, rs.theory.l1_asymptotic_strength(THETA, SIGMA, n=n), "k:", label="lasso, at large n")
plt.xlabel("rows")
plt.ylabel("best prior strength")
plt.legend()
plt.show()
