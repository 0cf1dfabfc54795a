"""A made-up table of house sales, for the tests of the command line and of the manual."""

import numpy as np
import pandas as pd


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
