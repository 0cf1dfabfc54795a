"""Made-up tables, for the tests of the command line and of the manual."""

import numpy as np
import pandas as pd
from scipy.special import expit


def houses(n=300, seed=0):
    rng = np.random.default_rng(seed)
    town = rng.choice(["Leeds", "York", "Hull"], n)
    area, rooms = rng.uniform(30, 200, n).round(1), rng.integers(1, 7, n)
    price = 2 * area + 9 * rooms + 40 * (town == "York") + rng.normal(scale=40, size=n)
    return pd.DataFrame(
        {
            "id": [f"H{row:05}" for row in range(n)],
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "town": town,
            "agent": [f"agent {code}" for code in rng.integers(12, size=n)],
            "area": np.where(rng.random(n) < 0.03, np.nan, area),
            "rooms": rooms,
            "price": price.round(2),
        }
    )


def customers(n=300, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n)).round(3)
    years = rng.uniform(0.2, 3, n).round(2)
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "years": years,
            "w": rng.integers(1, 4, n),
            "left": np.where(rng.random(n) < expit(2 * a - 1), "yes", "no"),
            "grade": np.array(["low", "mid", "top"])[np.digitize(a + rng.normal(size=n), [-1, 1])],
            "claims": rng.poisson(years * np.exp(0.6 * a)),
            "cost": np.exp(8 + a + 0.5 * rng.normal(size=n)).round(2),
        }
    )
