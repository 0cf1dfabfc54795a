"""Three heads in three tosses do not prove that a coin never lands tails.

The example is from Tristan Bereau, "Lecture 8: Regularization". The prior matters most for few
tosses, and fades by itself as they add up.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from regscale.theory import bernoulli_map

CHANCE = 0.6
TOSSES = np.arange(1, 101)
HEADS = np.arange(TOSSES[-1] + 1)[:, None]

probability = stats.binom.pmf(HEADS, TOSSES, CHANCE)
for label, a in {"maximum likelihood": 1, "Beta(2, 2) prior": 2}.items():
    print(f"{label}: after three heads, the chance of heads is {bernoulli_map(3, 0, a, a):g}")
    estimates = bernoulli_map(HEADS, np.maximum(TOSSES - HEADS, 0), a, a)
    plt.loglog(TOSSES, np.sum(probability * (estimates - CHANCE) ** 2, axis=0), label=label)
plt.xlabel("tosses")
plt.ylabel(f"mean squared error, for a true chance of {CHANCE}")
plt.legend()
plt.show()
