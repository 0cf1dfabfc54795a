"""Feed mutated cells to every reader of cells, and report any traceback or slow column.

usage: python benchmarks/fuzz_cells.py [SECONDS]
"""

import random
import sys
import time
import traceback
import warnings

import pandas as pd

import regscale as rs

SEEDS = [
    *("1,234.5", "(12,5 €)", "1.2k", "-999", "<4", "12.2 p", "10.8*", "45%", "1e308", ".a", "007"),
    *("20240131", "45321.5", "16FEB2024:01:37:09", "2024-W05", "Q1 2024", "31/01/24 9:05 PM EST"),
    *("20240131T101500Z", "Mon Jan 29 10:00:00 UTC 2024", "2024-01-01/2024-01-07", "9999-12-31"),
    *("1 days 03:10:00", "-1 days +23:00:00", "P1DT3H10M", "2h 30m", "59:30", "b'york'", "true"),
]
MARKS = "0123456789 .,:;-+/()[]<>%*'\"eETZQWdhms€\u2212²\u0663\uff11\u00a0\0\n"


def mutated(rng, text):
    for _ in range(rng.randrange(3)):
        at, piece = rng.randrange(len(text) + 1), rng.choice([*MARKS, "", rng.choice(SEEDS)])
        text = text[:at] + piece * rng.choice([1, 1, 1, 4, 3000]) + text[at + rng.randrange(2) :]
    return text


def main(seconds):
    rs.TableEncoder().fit(pd.DataFrame({"x": SEEDS}))  # which imports what is needed
    end, seed, faults = time.monotonic() + seconds, 0, 0
    while (start := time.monotonic()) < end:
        rng = random.Random(seed := seed + 1)
        text, name = rng.choice(SEEDS), rng.choice(["x", "date"])
        known = [
            text.replace("1", str(rng.randrange(10)), 1).replace("3", rng.choice("012"), 1)
            for _ in range(60)
        ]
        new = pd.DataFrame({name: [mutated(rng, text) for _ in range(40)]})
        try:
            rs.TableEncoder().fit(pd.DataFrame({name: known})).transform(new)
            rs.TableEncoder().fit_transform(new)
        except Exception as error:
            if type(error) is not ValueError or "column" not in str(error):
                faults += 1
                print(f"seed {seed}: {traceback.format_exc(-2)[-600:]}")
        if time.monotonic() - start > 2:
            faults += 1
            print(f"seed {seed} is slow, on {text!r}")
    print(f"{80 * seed:,} cells, {faults} faults")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
